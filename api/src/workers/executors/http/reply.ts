import type { IncomingHttpHeaders } from 'node:http';
import { brotliDecompressSync, unzipSync } from 'node:zlib';
import { decodeText } from '../../../definition/charsets';
import type { Json, JsonObject } from '../../../definition/types';
import { LARGEST_OUTPUT } from '../../../engine/results';
import { messageOf } from '../../../runtime/errors';
import { jsonSize } from '../../orders';
import type { Slice } from '../executor';
import { parseInSlices } from '../json';

/** Leaves room for the rest of the output. */
const LARGEST_BODY = LARGEST_OUTPUT - 256;
/** JSON spends at most this many bytes on one byte of text. */
const LONGEST_ESCAPE = 6;

/** Throws a RangeError if the result would be over the limit. Like a browser, it ignores a coding that names none. */
function decompress(bytes: Buffer, contentEncoding: string): Buffer {
  const limit = { maxOutputLength: LARGEST_BODY };
  if (/^((x-)?gzip|deflate)$/i.test(contentEncoding)) return unzipSync(bytes, limit);
  if (/^br$/i.test(contentEncoding)) return brotliDecompressSync(bytes, limit);
  if (/zstd|compress|,/i.test(contentEncoding)) throw new Error('only one of gzip, deflate and br is understood');
  return bytes;
}

async function parseIfJson(text: string, contentType: string, slice: Slice): Promise<Json> {
  if (!/json/i.test(contentType) && !/^\s*[[{]/.test(text)) return text;
  return parseInSlices(text, slice).catch(() => text);
}

async function cutToFit(text: string, slice: Slice): Promise<string> {
  for (let cut = text; ; ) {
    await slice();
    const size = jsonSize(cut);
    if (size <= LARGEST_BODY) return cut;
    cut = cut.slice(0, Math.floor((cut.length * LARGEST_BODY) / size)).toWellFormed();
  }
}

/**
 * A task's output, and the body as text for its log. `received` may be the start of a body that is over the limit.
 * A body that is not whole fails whoever reads it (see definition/expressions/unreadable.ts), and not the request.
 */
export async function readReply(
  status: number,
  headers: IncomingHttpHeaders,
  received: Buffer,
  slice: Slice,
): Promise<{ text: string; output: Json }> {
  if (received.length === 0) return { text: '', output: { status, body: '' } };
  const partial = async (text: string, mark: JsonObject) => ({
    text,
    output: { status, body: await cutToFit(text, slice), ...mark },
  });
  const truncated = (text: string) => partial(text, { truncated: true });
  const unreadable = (text: string, why: string) => partial(text, { unreadable: why });

  await slice();
  let bytes = received;
  try {
    if (headers['content-encoding']) bytes = decompress(received, String(headers['content-encoding']));
  } catch (error) {
    if (error instanceof RangeError || received.length > LARGEST_BODY) return truncated('');
    return unreadable('', `It could not be decompressed: ${messageOf(error)}.`);
  }
  const contentType = String(headers['content-type']);
  const { text, problem } = decodeText(bytes, contentType);
  if (bytes.length > LARGEST_BODY) return truncated(text);
  if (problem) return unreadable(text, problem);
  await slice();
  const body = await parseIfJson(text, contentType, slice);
  await slice();
  const fits = bytes.length * LONGEST_ESCAPE <= LARGEST_BODY || jsonSize(body) <= LARGEST_BODY;
  return fits ? { text, output: { status, body } } : truncated(text);
}
