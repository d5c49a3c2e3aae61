import type { LookupAddress } from 'node:dns';
import type { ClientRequestArgs } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { Agent, buildConnector, type Dispatcher, ProxyAgent, setGlobalDispatcher } from 'undici';
import { messageOf } from '../runtime/errors';
import { withoutBrackets } from './addresses';
import { type FindAddresses, nameServerLookup, systemLookup } from './dns';
import { type ChooseProxy, type Destination, openTunnel, type ProxyServer, portOf, readProxies } from './proxies';

const CONNECT_TIMEOUT = 10_000;
const KEEP_ALIVE_DELAY = 60_000;
const NO_TIME_LIMITS = { headersTimeout: 0, bodyTimeout: 0 };
/** Those of Node's own `fetch`. */
const FETCH_TIME_LIMITS = { headersTimeout: 300_000, bodyTimeout: 300_000 };

/** The guard refused an address. Trying again will not help. */
export class RefusedAddress extends Error {
  readonly code = 'ADDRESS_REFUSED';

  constructor(host: string) {
    super(
      `${host} is a private or local address. This workspace may reach it only if the administrator allows its range.`,
    );
  }
}

export interface Network {
  /** Whether it refuses private addresses. Code that is given such a network must not open local sockets or files either. */
  guarded: boolean;
  /** For undici. It pools connections, uses the proxy, and follows no redirect. Only connecting has a time limit. */
  dispatcher: Dispatcher;
  /** A direct TCP connection, for protocols other than HTTP. The caller handles its errors and closes it. */
  connect(host: string, port: number): Promise<Socket>;
  /** A connection such as the dispatcher makes, with TLS for `https:`, for a WebSocket. */
  connectHttp: buildConnector.connector;
  /** Belfry's public address, whose host it gives as its own name to mail servers. */
  publicUrl?: string;
  close(): Promise<void>;
}

interface NetworkOptions extends Pick<Network, 'publicUrl'> {
  /** The guard, which is asked about each IP address. Without it, the network reaches whatever the machine can. */
  mayReach?: (address: string) => boolean;
  findAddresses?: FindAddresses;
  /** Where the proxy variables are read. */
  env?: NodeJS.ProcessEnv;
}

/** Sends requests for `http:` URLs to the proxy whole, since proxies commonly allow CONNECT only to port 443. */
function forwardingPlainHttp(agent: Dispatcher, chooseProxy: ChooseProxy) {
  let forwarder: ProxyAgent | undefined;
  const dispatcher = agent.compose((dispatch) => (options, handler) => {
    const url = new URL(options.origin ?? '');
    const proxy = url.protocol === 'http:' && chooseProxy(url);
    if (!proxy) return dispatch(options, handler);
    forwarder ??= new ProxyAgent({ uri: proxy.origin, token: proxy.authorization, proxyTunnel: false });
    return forwarder.dispatch({ ...NO_TIME_LIMITS, ...options }, handler);
  });
  return { dispatcher, close: async () => void (await Promise.all([agent.destroy(), forwarder?.destroy()])) };
}

export function openNetwork({
  mayReach,
  findAddresses = mayReach ? nameServerLookup() : systemLookup,
  env = process.env,
  publicUrl,
}: NetworkOptions = {}): Network {
  const chooseProxy = readProxies(env);

  /** Connections are made only to what this returns, so a name cannot change its address between check and use. */
  async function allowedAddresses(host: string): Promise<[LookupAddress, ...LookupAddress[]]> {
    const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await findAddresses(host);
    const [first, ...others] = found.filter(({ address }) => mayReach?.(address) ?? true);
    if (!first) throw new RefusedAddress(host);
    return [first, ...others];
  }

  const lookup: LookupFunction = (host, options, answer) =>
    allowedAddresses(host).then(
      (found) => (options.all ? answer(null, found) : answer(null, found[0].address, found[0].family)),
      (error) => answer(error, []),
    );
  const connector = buildConnector({ lookup, timeout: CONNECT_TIMEOUT });

  /** Node calls `lookup` only for names, so an IP address needs a check of its own. */
  function checkLiteralAddress(host: string) {
    if (mayReach && isIP(host) && !mayReach(host)) throw new RefusedAddress(host);
  }

  /** Under the guard, the proxy is given the checked address. Given the name, it could find a private one. */
  async function tunnelTo(destination: Destination, proxy: ProxyServer) {
    const host = mayReach ? (await allowedAddresses(destination.hostname))[0].address : destination.hostname;
    return openTunnel(proxy, host, portOf(destination), CONNECT_TIMEOUT);
  }

  async function openHttpSocket(options: buildConnector.Options): Promise<Socket> {
    checkLiteralAddress(options.hostname);
    const proxy = chooseProxy?.(options);
    const tunnel = proxy && (await tunnelTo(options, proxy));
    if (tunnel && options.protocol === 'http:') return tunnel;
    return new Promise((resolve, reject) =>
      connector({ ...options, httpSocket: tunnel }, (error, socket) => (error ? reject(error) : resolve(socket))),
    );
  }

  const connectHttp: Network['connectHttp'] = (options, opened) =>
    void openHttpSocket(options).then(
      (socket) => opened(null, socket),
      (error) => opened(error, null),
    );
  const agent = new Agent({ ...NO_TIME_LIMITS, connect: connectHttp });

  return {
    guarded: mayReach !== undefined,
    publicUrl,
    ...(chooseProxy && !mayReach
      ? forwardingPlainHttp(agent, chooseProxy)
      : { dispatcher: agent, close: () => agent.destroy() }),
    connectHttp,
    connect: (name, port) =>
      new Promise((resolve, reject) => {
        const host = withoutBrackets(name);
        checkLiteralAddress(host);
        const socket = connect({ host, port, lookup, noDelay: true, timeout: CONNECT_TIMEOUT });
        const giveUp = () => socket.destroy(new Error(`Connecting to ${host}:${port} timed out.`));
        socket.once('timeout', giveUp).once('error', reject);
        socket.once('connect', () =>
          resolve(socket.off('timeout', giveUp).setTimeout(0).setKeepAlive(true, KEEP_ALIVE_DELAY)),
        );
      }),
  };
}

/** Makes this process's `fetch`, which single sign-on and the command line call, use the proxy if one is set. */
export function routeFetchThroughProxy() {
  if (!readProxies(process.env)) return;
  const { dispatcher } = openNetwork();
  setGlobalDispatcher(
    dispatcher.compose((dispatch) => (options, handler) => dispatch({ ...options, ...FETCH_TIME_LIMITS }, handler)),
  );
}

/** The options with which `ws` connects to a `ws:` or `wss:` URL as the dispatcher would, through the proxy if there is one. */
export function webSocketOptions(address: string): Pick<ClientRequestArgs, 'createConnection'> {
  const { protocol, host, hostname, port } = new URL(address.replace(/^ws/i, 'http'));
  return {
    createConnection(_, opened) {
      const done = (error: Error | null, socket: Socket | null) => opened(error, socket as Socket);
      openNetwork().connectHttp({ protocol, host, hostname: withoutBrackets(hostname), port }, done);
      return undefined;
    },
  };
}

/** When every address of a name fails, Node's error has no message of its own. */
export const networkErrorText = (error: unknown): string =>
  error instanceof AggregateError && !error.message ? error.errors.map(messageOf).join('; ') : messageOf(error);
