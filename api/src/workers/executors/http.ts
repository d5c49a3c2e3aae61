import type { IncomingHttpHeaders } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { encodeText } from '../../definition/charsets';
import type { HttpWork } from '../../definition/kinds/http';
import { LARGEST_OUTPUT } from '../../engine/results';
import type { AttemptResult } from '../../engine/types';
import { networkErrorText } from '../../outbound/network';
import { failure } from '../orders';
import type { ExecutionContext, Executor, Slice, UnreadResult } from './executor';
import { readReply } from './http/reply';
import type { Spool } from './spool';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MOST_REDIRECTS = 10;
/** The headers that are kept on a redirect to another origin. Any other may hold a credential. */
const HEADERS_FOR_ANY_SITE = new Set(['accept', 'content-type', 'user-agent']);
/** Once a task has received this much, it reads the rest in slices. */
const READ_AT_ONCE = 16 * 1024;
const NO_BYTES = Buffer.alloc(0);
const ABANDONED = new Error('The request was abandoned.');

type HttpRequest = Pick<HttpWork, 'method' | 'headers'> & { url: URL; body?: Buffer };

function parseHttpUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new Error(`The ${base ? 'redirect leads to something that' : 'url'} is not an http:// or https:// address.`);
}

/** A header's bytes arrive one to a character, which the URL parser would encode as UTF-8 a second time. */
const escapeBytes = (header: string) => header.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);

const resourceOf = ({ pathname, search }: URL) => pathname.replace(/\/$/, '') + search;

/**
 * Whether a redirect points to the result of a request that was carried out. Otherwise the request is sent again whole,
 * since a GET in its place would succeed with nothing delivered. A 302 can mean either: it is a move if it changes only
 * the scheme, the host or a final slash.
 */
function pointsToResult({ url: from, method }: HttpRequest, status: number, to: URL): boolean {
  if (status === 303) return method !== 'HEAD';
  const moved = resourceOf(from) === resourceOf(to) && (from.origin !== to.origin || from.pathname !== to.pathname);
  return status === 302 && method === 'POST' && !moved;
}

function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  const { url: from, method, headers, body } = request;
  const url = parseHttpUrl(escapeBytes(location), from);
  const becomesGet = pointsToResult(request, status, url);
  const kept = Object.entries(headers)
    .filter(([name]) => url.origin === from.origin || HEADERS_FOR_ANY_SITE.has(name))
    .filter(([name]) => !(becomesGet && name.startsWith('content-')));
  return { url, headers: Object.fromEntries(kept), ...(becomesGet ? { method: 'GET' } : { method, body }) };
}

function headersOf({ url, headers }: HttpRequest) {
  if (!url.username && !url.password) return headers;
  const credentials = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  return { authorization: `Basic ${credentials}`, ...headers };
}

/** One task's request, through all its redirects. It is a low-level undici handler, which saves creating a stream. */
class HttpCall implements Dispatcher.DispatchHandler {
  private controller?: Dispatcher.DispatchController;
  private over = false;
  private redirects = 0;
  private status = 0;
  private headers: IncomingHttpHeaders = {};
  /** Where the reply redirects to, if it is to be followed. */
  private location?: string;
  private body?: Spool;
  /** Of this reply's body, even if it is not kept. */
  private received = 0;

  constructor(
    private request: HttpRequest,
    private readonly acceptedStatuses: number[] | undefined,
    private readonly context: ExecutionContext,
  ) {}

  send() {
    const { url, method, body } = this.request;
    this.context.network.dispatcher.dispatch(
      { origin: url.origin, path: url.pathname + url.search, method, headers: headersOf(this.request), body },
      this,
    );
  }

  abandon(result: AttemptResult | UnreadResult) {
    if (this.over) return;
    this.over = true;
    this.controller?.abort(ABANDONED);
    queueMicrotask(() => this.context.finish(result));
  }

  onRequestStart(controller: Dispatcher.DispatchController) {
    this.controller = controller;
    if (this.over) controller.abort(ABANDONED);
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders) {
    this.status = status;
    this.headers = headers;
    this.received = 0;
    this.location =
      REDIRECTS.has(status) && !this.acceptedStatuses?.includes(status) ? [headers.location].flat()[0] : undefined;
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer) {
    if (this.over) return;
    this.received += chunk.length;
    let written: Promise<void> | undefined;
    if (!this.location) {
      this.body ??= this.context.spool();
      written = this.body.write(chunk);
      if (this.received > LARGEST_OUTPUT) return this.abandon(this.unread());
    }
    // Paused after its last byte, a reply would count as broken if the other side then hung up.
    if (this.received < READ_AT_ONCE || this.received === Number(this.headers['content-length'])) return;
    controller.pause();
    void Promise.resolve(written)
      .then(() => this.context.slice())
      .then(() => controller.resume());
  }

  onResponseEnd() {
    if (this.over) return;
    try {
      if (this.location) return this.follow(this.location);
      this.over = true;
      this.context.finish(this.unread());
    } catch (error) {
      this.onResponseError(undefined, error);
    }
  }

  onResponseError(_: unknown, error: unknown) {
    this.controller = undefined;
    this.abandon(failure(`${this.name()} failed: ${networkErrorText(error)}`));
  }

  private follow(location: string) {
    if (++this.redirects > MOST_REDIRECTS) throw new Error(`There were more than ${MOST_REDIRECTS} redirects.`);
    this.request = redirected(this.request, this.status, location);
    this.controller = undefined;
    this.send();
  }

  /** Names the request in messages. The path is left out, since it is often a secret. */
  private name() {
    return `${this.request.method} ${this.request.url.host}`;
  }

  private unread(): UnreadResult {
    const bytes = this.received > 0 && this.headers['content-encoding'] ? LARGEST_OUTPUT : this.received;
    return { bytes, read: (slice) => this.result(slice) };
  }

  private async result(slice: Slice): Promise<AttemptResult> {
    const { status, headers, body } = this;
    const { text, output } = await readReply(status, headers, body ? await body.read() : NO_BYTES, slice);
    if ((status >= 200 && status < 300) || this.acceptedStatuses?.includes(status)) return { ok: true, output };
    const reason = `${this.name()} answered with status ${status}.`;
    this.context.log(`${reason}\n${text}`);
    return { ok: false, reason, output };
  }
}

export const executeHttp: Executor<HttpWork> = ({ url, method, headers, body, status }, context) => {
  const bytes = body === undefined ? undefined : encodeText(body, headers['content-type']);
  const call = new HttpCall({ url: parseHttpUrl(url), method, headers, body: bytes }, status, context);
  call.send();
  return () => call.abandon(failure(ABANDONED.message));
};
