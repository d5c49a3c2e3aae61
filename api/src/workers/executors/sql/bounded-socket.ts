import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { LARGEST_OUTPUT } from '../../../engine/results';
import { type Network, RefusedAddress } from '../../../outbound/network';
import type { SqlTarget } from './target';

/** A row takes more room on the wire than in JSON, but not this much more. */
const MOST_BYTES = 4 * LARGEST_OUTPUT;

export const ROW_TOO_LARGE = 'A row is far over the limit of 1 MB for an output, so the connection was closed.';

/**
 * Drivers parse inside a stream's listeners, and throw on bad input. This makes such an error destroy the stream, where
 * it would otherwise crash the process.
 */
export function containErrors(stream: Duplex) {
  const emit = stream.emit.bind(stream);
  stream.emit = (event: string, ...values: unknown[]) => {
    try {
      return emit(event, ...values);
    } catch (error) {
      stream.destroy(error as Error);
      return true;
    }
  };
}

/** The socket that a driver is given. It closes once the driver has buffered too much, as for one huge value. */
export class BoundedSocket extends Duplex {
  /** Bytes received since the last `release` or `keep`. */
  private pending = 0;
  private lastChunk = 0;
  private kept = 0;

  constructor(private readonly socket: Socket) {
    super();
    containErrors(this);
    socket.on('data', (chunk) => {
      this.pending += chunk.length;
      this.lastChunk = chunk.length;
      if (this.kept + this.pending <= MOST_BYTES) this.push(chunk);
      else this.destroy(new Error(ROW_TOO_LARGE));
    });
    socket.on('error', (error) => this.destroy(error)).on('close', () => this.destroy());
  }

  /** The driver has handed over a row or a notice, and holds its bytes no longer. */
  release() {
    this.pending = 0;
  }

  /** The driver has read something that it holds until the query ends. */
  keep() {
    this.kept += Math.max(this.pending, this.lastChunk);
    this.pending = 0;
    this.lastChunk = 0;
  }

  /** Reads nothing more until the promise, if there is one, resolves. */
  holdUntil(ready?: Promise<void>) {
    if (!ready || this.socket.isPaused()) return;
    this.socket.pause();
    void ready.then(() => this.socket.resume());
  }

  /** `pg` calls this and `setNoDelay` on its socket, which here is connected already. */
  connect() {
    queueMicrotask(() => this.emit('connect'));
  }

  setNoDelay() {}

  override _read() {}

  override _write(chunk: Buffer, _: unknown, written: (error?: Error | null) => void) {
    this.socket.write(chunk, written);
  }

  override _final(ended: () => void) {
    this.socket.end(ended);
  }

  override _destroy(error: Error | null, destroyed: (error: Error | null) => void) {
    this.socket.destroy();
    // When TLS fails, it destroys this stream first and emits its error afterwards. The delay lets the driver see the
    // error.
    setImmediate(destroyed, error);
  }
}

export async function connectTo({ host, port, socketPath }: SqlTarget, network: Network): Promise<Socket> {
  if (!socketPath) return network.connect(host, port);
  if (network.guarded) throw new RefusedAddress(host);
  const socket = connect(socketPath);
  await once(socket, 'connect');
  return socket;
}
