import type { IncomingHttpHeaders } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { parseExactly } from '../../definition/numbers';
import type { Json } from '../../definition/types';
import { LARGEST_OUTPUT } from '../../engine/results';
import type { AttemptResult } from '../../engine/types';
import { networkErrorText } from '../../outbound/network';
import { failure, type HttpWork, jsonSize } from '../orders';
import type { Executor, Surroundings } from './executor';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MOST_REDIRECTS = 10;
/** Any other header may hold a credential, which another site must not get. */
const HEADERS_FOR_ANY_SITE = new Set(['accept', 'content-type', 'user-agent']);
/** Leaves room for the rest of the output. */
const LARGEST_BODY = LARGEST_OUTPUT - 64;
/** JSON spends at most this many bytes on one byte of text. */
const LONGEST_ESCAPE = 6;
const ABANDONED = new Error('The request was abandoned.');

type Request = Pick<HttpWork, 'method' | 'headers' | 'body'> & { url: URL };

function webAddress(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new Error(`The ${base ? 'redirect leads to something that' : 'url'} is not an http:// or https:// address.`);
}

function redirected({ url: from, method, headers, body }: Request, status: number, location: string): Request {
  const url = webAddress(location, from);
  const becomesGet = status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST';
  const kept = Object.entries(headers)
    .filter(([name]) => url.origin === from.origin || HEADERS_FOR_ANY_SITE.has(name))
    .filter(([name]) => !(becomesGet && name.startsWith('content-')));
  return { url, headers: Object.fromEntries(kept), ...(becomesGet ? { method: 'GET' } : { method, body }) };
}

function headersOf({ url, headers }: Request) {
  if (!url.username && !url.password) return headers;
  const credentials = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  return { authorization: `Basic ${credentials}`, ...headers };
}

function parsed(text: string, contentType: string): Json {
  if (!contentType.includes('json') && !/^\s*[[{]/.test(text)) return text;
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

function cutToFit(text: string): string {
  let cut = text;
  for (let size = jsonSize(cut); size > LARGEST_BODY; size = jsonSize(cut)) {
    cut = cut.slice(0, Math.floor((cut.length * LARGEST_BODY) / size)).toWellFormed();
  }
  return cut;
}

const utf8 = new TextDecoder();

/** One task's call, through all its redirects. It is undici's handler itself, which spares a stream for each call. */
class Call implements Dispatcher.DispatchHandler {
  private controller?: Dispatcher.DispatchController;
  private over = false;
  private redirects = 0;
  private status = 0;
  private headers: IncomingHttpHeaders = {};
  private chunks: Buffer[] = [];
  private size = 0;

  constructor(
    private request: Request,
    private readonly listed: number[] | undefined,
    private readonly surroundings: Surroundings,
  ) {}

  send() {
    const { url, method, body } = this.request;
    this.surroundings.network.dispatcher.dispatch(
      { origin: url.origin, path: url.pathname + url.search, method, headers: headersOf(this.request), body },
      this,
    );
  }

  abandon(result: AttemptResult) {
    if (this.over) return;
    this.over = true;
    this.controller?.abort(ABANDONED);
    queueMicrotask(() => this.surroundings.finish(result));
  }

  onRequestStart(controller: Dispatcher.DispatchController) {
    this.controller = controller;
    if (this.over) controller.abort(ABANDONED);
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders) {
    this.status = status;
    this.headers = headers;
  }

  onResponseData(_: unknown, chunk: Buffer) {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size > LARGEST_OUTPUT && !this.over) this.abandon(this.result());
  }

  onResponseEnd() {
    if (this.over) return;
    const { location } = this.headers;
    try {
      if (location && REDIRECTS.has(this.status) && !this.listed?.includes(this.status)) return this.follow(location);
      const result = this.result();
      this.over = true;
      this.surroundings.finish(result);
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
    this.chunks = [];
    this.size = 0;
    this.send();
  }

  /** Without the path, which is often a secret. */
  private name() {
    return `${this.request.method} ${this.request.url.host}`;
  }

  private result(): AttemptResult {
    const { status, size } = this;
    const text = size === 0 ? '' : utf8.decode(Buffer.concat(this.chunks, size));
    const body = size > LARGEST_BODY ? text : parsed(text, String(this.headers['content-type']));
    const fits = size * LONGEST_ESCAPE <= LARGEST_BODY || jsonSize(body) <= LARGEST_BODY;
    const output: Json = fits ? { status, body } : { status, body: cutToFit(text), truncated: true };
    if ((status >= 200 && status < 300) || this.listed?.includes(status)) return { ok: true, output };
    const reason = `${this.name()} answered with status ${status}.`;
    this.surroundings.log(`${reason}\n${text}`);
    return { ok: false, reason, output };
  }
}

export const executeHttp: Executor<HttpWork> = ({ url, method, headers, body, status }, surroundings) => {
  const call = new Call({ url: webAddress(url), method, headers, body }, status, surroundings);
  call.send();
  return () => call.abandon(failure(ABANDONED.message));
};
