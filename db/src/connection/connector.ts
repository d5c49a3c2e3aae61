import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { openSession, type Session, type SessionSettings } from './session';
import { readTarget } from './target';

/** What a driver sends in place of a protocol version when it only wants to cancel a query. */
const CANCEL_REQUEST = 80_877_102;

function int32s(...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeInt32BE(value, 4 * index);
  return bytes;
}

const message = (type: string, body: Buffer) => Buffer.concat([Buffer.from(type), int32s(body.length + 4), body]);

/** A server's answer to a login that needs no password: AuthenticationOk, ParameterStatus, BackendKeyData, ReadyForQuery. */
const loginAnswer = ({ reported, cancelKey }: Session) =>
  Buffer.concat([
    message('R', int32s(0)),
    ...[...reported].map(([name, value]) => message('S', Buffer.from(`${name}\0${value}\0`))),
    message('K', int32s(...cancelKey)),
    message('Z', Buffer.from('I')),
  ]);

/** The socket that a driver is given. Its first message opens the real connection, and the rest pass through. */
class DriverSocket extends Duplex {
  private server?: Duplex;

  constructor(private readonly open: (first: Buffer) => Promise<{ server: Duplex; answer?: Buffer }>) {
    super();
  }

  // The next four are methods of a net.Socket that `pg` calls.
  connect() {
    queueMicrotask(() => this.emit('connect'));
  }

  setNoDelay() {}
  ref() {}
  unref() {}

  override _read() {
    this.server?.resume();
  }

  override _write(chunk: Buffer, _: unknown, written: (error?: Error) => void) {
    if (this.server) {
      this.server.write(chunk);
      return written();
    }
    this.open(chunk).then(({ server, answer }) => {
      this.server = server.on('error', (error) => this.destroy(error)).on('close', () => this.destroy());
      if (this.destroyed) return server.destroy();
      server.on('data', (data) => this.push(data) || server.pause());
      written();
      if (answer) this.push(answer);
    }, written);
  }

  override _final(ended: () => void) {
    this.server?.end();
    ended();
  }

  override _destroy(error: Error | null, destroyed: (error: Error | null) => void) {
    this.server?.destroy();
    destroyed(error);
  }
}

export type Connector = ReturnType<typeof createConnector>;

/**
 * Opens every connection to Belfry's database. The two drivers would each read a URL in their own way, and neither as
 * libpq does, so they never see it: each is given sockets on which the login has already been done.
 */
export function createConnector(url: string) {
  const target = readTarget(url);
  const sockets = new Set<DriverSocket>();
  let current: Session['server'] | undefined;

  async function logIn(settings: SessionSettings) {
    const session = await openSession(target, settings, current);
    current = session.server;
    // From here on the driver reads the answers, and the client that logged in is left unused.
    return { server: session.client.connection.stream.removeAllListeners('data'), answer: loginAnswer(session) };
  }

  /** A request to cancel travels on a connection of its own, with no login. */
  async function sendCancel(request: Buffer, { address, port }: Session['server']) {
    const server = connect(address.startsWith('/') ? { path: `${address}/.s.PGSQL.${port}` } : { host: address, port });
    server.write(request);
    return { server };
  }

  return {
    servers: target.servers,
    /** Long enough to try every server. */
    connectTimeoutMs: target.connectTimeoutMs * target.servers.length + 500,
    socket(settings: SessionSettings): Duplex {
      const socket = new DriverSocket((first) =>
        current && first.readInt32BE(4) === CANCEL_REQUEST ? sendCancel(first, current) : logIn(settings),
      );
      sockets.add(socket);
      return socket.on('close', () => sockets.delete(socket));
    },
    /**
     * Drivers call it when the server reports a setting. One that has turned read-only loses all its connections, so
     * that the pools look for a writable one.
     */
    settingChanged(name: string, value: string) {
      if (name === 'default_transaction_read_only' && value === 'on') for (const socket of sockets) socket.destroy();
    },
  };
}
