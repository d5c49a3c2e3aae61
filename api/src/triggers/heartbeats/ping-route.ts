import type { Request, Response } from 'express';
import { isId } from '../../graphql/input';
import { isRefusal } from '../../runtime/errors';
import type { WorkersApp } from '../../workers/feature';
import { type Ping, pingReceiver } from './pings';

const BODY_LIMIT = 100_000;
const HEADERS = {
  'content-type': 'text/plain; charset=utf-8',
  'cache-control': 'no-store',
  'access-control-allow-origin': '*',
  'ping-body-limit': BODY_LIMIT,
};

/** Keeps the start of the body. The rest is read too, since a client that cannot finish sending reports an error. */
async function readBody(request: Request): Promise<string> {
  if (request.method === 'GET' || request.method === 'HEAD') return '';
  const kept: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    if (size < BODY_LIMIT) kept.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(kept).toString('utf8', 0, BODY_LIMIT);
}

function kindOf(suffix = '0'): Ping['kind'] | undefined {
  if (suffix === 'start' || suffix === 'log') return suffix;
  if (suffix === 'fail') return { ok: false, reason: 'A ping reported a failure.' };
  if (!/^\d+$/.test(suffix) || Number(suffix) > 255) return undefined;
  return Number(suffix) === 0
    ? { ok: true, output: null }
    : { ok: false, reason: `It exited with status ${Number(suffix)}.` };
}

/** Serves the ping URLs, which follow the protocol of Healthchecks. */
export function servePings(app: WorkersApp) {
  const receive = pingReceiver(app);

  async function answer(request: Request<{ key: string; suffix?: string }>): Promise<[status: number, text: string]> {
    const body = await readBody(request);
    const { suffix } = request.params;
    const key = request.params.key.toLowerCase();
    const kind = kindOf(suffix);
    const rid = request.query.rid === undefined ? undefined : String(request.query.rid).toLowerCase();
    if (!kind && /^\d+$/.test(suffix ?? '')) return [400, 'invalid url format: an exit status is from 0 to 255'];
    if (!kind || !isId(key)) return [404, 'not found'];
    if (rid !== undefined && !isId(rid)) return [400, 'invalid uuid format: rid must be a UUID'];
    try {
      await receive({ key, kind, rid, body });
      return [200, 'OK'];
    } catch (error) {
      if (isRefusal(error, 'SUSPENDED')) return [403, error.message];
      if (isRefusal(error, 'NOT_FOUND')) return [404, 'not found'];
      if (isRefusal(error, 'LIMIT_EXCEEDED')) return [429, error.message];
      app.log.warn({ err: error }, 'A ping could not be stored');
      return [503, 'The ping was not stored. Send it again.'];
    }
  }

  async function handle(request: Request<{ key: string; suffix?: string }>, response: Response) {
    const [status, text] = await answer(request);
    response.writeHead(status, { ...HEADERS, 'content-length': Buffer.byteLength(text) }).end(text);
  }

  app.routes.route('/ping/:key{/:suffix}').get(handle).post(handle).put(handle);
}
