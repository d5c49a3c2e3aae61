import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { atEnd } from '../harness/cleanup';

export interface Request {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  /** By the double's clock. */
  at: number;
}

export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface DoubleOptions {
  /** The server's clock, if a test moves it. */
  now?: () => number;
  /** Default: any that is free. */
  port?: number;
}

/** A list that a test can wait on. */
export function arrivals<T>() {
  const items: T[] = [];
  const changes = new EventEmitter().setMaxListeners(0);
  return {
    items,
    add(item: T) {
      items.push(item);
      changes.emit('added');
    },
    async until(count = 1, timeoutMs = 30_000): Promise<T[]> {
      const signal = AbortSignal.timeout(timeoutMs);
      while (items.length < count)
        await once(changes, 'added', { signal }).catch(() => {
          throw new Error(`Expected ${count} to arrive, and got ${items.length}.`);
        });
      return items;
    },
  };
}

/** Says whether a request at `at` is one too many, and counts it if not. */
export function rateLimit(count: number, perMs: number) {
  const taken: number[] = [];
  return (at: number) => {
    if (taken.filter((earlier) => earlier > at - perMs).length >= count) return true;
    taken.push(at);
    return false;
  };
}

/** The body, or an empty object if it is not JSON or is not declared as JSON. */
export function jsonOf({ body, headers }: Request) {
  try {
    return headers['content-type']?.includes('json') ? JSON.parse(body) : {};
  } catch {
    return {};
  }
}

/** A stand-in for an outside service on loopback. `service` answers as it would, and calls `accept` for what it takes. */
export async function startDouble<Message>(
  service: (request: Request, accept: (message: Message) => void) => Reply,
  { now = Date.now, port = 0 }: DoubleOptions = {},
) {
  const requests = arrivals<Request>();
  const messages = arrivals<Message>();
  const refused: Reply[] = [];
  let fault: { reply: Promise<Reply> | Reply | 'hang'; times: number } | undefined;

  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => null);
    if (body === null) return;
    const { method = '', headers } = incoming;
    const request = { method, headers, body, url: new URL(incoming.url ?? '', 'http://double'), at: now() };
    const staged = fault && fault.times-- > 0 ? fault.reply : undefined;
    const before = messages.items.length;
    const answer = staged ?? service(request, messages.add);
    const isRefused = !staged && messages.items.length === before;
    requests.add(request);
    const reply = await answer;
    if (reply === 'hang') return;
    if (isRefused) refused.push(reply);
    const json = typeof reply.body === 'object';
    response.writeHead(reply.status, { 'content-type': json ? 'application/json' : 'text/plain', ...reply.headers });
    response.end(json ? JSON.stringify(reply.body) : reply.body);
  });
  await once(server.listen({ host: '127.0.0.1', port, backlog: 4096 }), 'listening');

  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** What the service accepted. */
    messages: messages.items,
    /** Every request, accepted or not. */
    requests: requests.items,
    /** Its answers to requests that broke the service's rules. */
    refused,
    untilMessages: messages.until,
    untilRequests: requests.until,
    /** Gives this answer, or none, to the next requests. */
    fail(reply: Reply | 'hang', times = Infinity) {
      fault = { reply, times };
    },
    /** Keeps the next request waiting, until the function that it returns is given the answer. */
    answerLater() {
      let answer = (_: Reply) => {};
      fault = { reply: new Promise((resolve) => (answer = resolve)), times: 1 };
      return answer;
    },
    recover() {
      fault = undefined;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** Has a double closed when the test file is done. */
export async function closedAtEnd<Double extends { close(): Promise<void> }>(starting: Promise<Double>) {
  const double = await starting;
  atEnd(double.close);
  return double;
}
