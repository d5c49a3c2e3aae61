import type { IncomingMessage } from 'node:http';
import { parseExactly } from '../definition/numbers';
import { isMapping } from '../definition/yaml';
import { badInput } from '../runtime/errors';
import { checkQueryLines, LARGEST_REQUEST, patienceMs, requestTooLarge } from './limits';
import { type Admitted, requestText, SHORT_REQUEST } from './long-requests';

/** Drops a client that is too slow with a body of this size. Returns the function that ends the wait. */
export function dropIfSlow({ socket }: IncomingMessage, bytes: number) {
  const timer = setTimeout(() => socket.destroy(), patienceMs(bytes)).unref();
  return () => clearTimeout(timer);
}

/**
 * Adds to `chunks` until the body ends or passes `most` bytes, and says which. The rest is left unread if `then` is "pause".
 * Otherwise it is discarded, so that the client receives the error.
 */
const readUpTo = (request: IncomingMessage, chunks: Buffer[], most: number, then: 'pause' | 'resume') =>
  new Promise<boolean>((resolve, reject) => {
    let size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    const cutOff = () => reject(badInput({ path: '', message: 'The request was cut off.' }));
    function take(chunk: Buffer) {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= most) return;
      request.off('data', take)[then]();
      resolve(false);
    }
    if (request.readableEnded) return resolve(true);
    if (request.destroyed) return cutOff();
    request.on('end', () => resolve(true)).on('error', cutOff);
    request.on('data', take).resume();
  });

const notJson = (error: unknown) =>
  error instanceof SyntaxError ? badInput({ path: '', message: `The request is not JSON: ${error.message}` }) : error;

/** The rest of a long body is read only once `admit` has resolved. `release` must be called when it has been answered. */
export async function readJson(
  request: IncomingMessage,
  admit: (mostBytes: number) => Promise<Admitted>,
): Promise<{ body?: unknown; release?: () => void }> {
  if (request.method !== 'POST' || !/^application\/json\b/i.test(request.headers['content-type'] ?? '')) return {};
  const chunks: Buffer[] = [];
  const declared = Number(request.headers['content-length'] ?? LARGEST_REQUEST);
  let admitted: Admitted | undefined;
  try {
    if (await readUpTo(request, chunks, SHORT_REQUEST, 'pause'))
      return { body: parseExactly(requestText(Buffer.concat(chunks))) };
    if (declared > LARGEST_REQUEST) throw requestTooLarge();
    admitted = await admit(declared);
    const isWhole = await readUpTo(request, chunks, LARGEST_REQUEST, 'resume').finally(dropIfSlow(request, declared));
    if (!isWhole) throw requestTooLarge();
    const body = await admitted.parse(Buffer.concat(chunks.splice(0)));
    if (isMapping(body) && typeof body.query === 'string') checkQueryLines(body.query);
    return { body, release: admitted.release };
  } catch (error) {
    admitted?.release();
    request.resume();
    throw notJson(error);
  }
}
