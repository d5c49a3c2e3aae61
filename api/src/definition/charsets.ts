import { isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { ExpressionError } from './expressions/evaluate';
import { wellFormed } from './expressions/templates';

// Node's own TextDecoder cannot encode, and in Node 20 it reads windows-1252 as ISO-8859-1.

const utf8 = new TextDecoder();

/** The charset that a content type declares, unless that is UTF-8. */
const otherCharset = (contentType = '') => /;\s*charset=["']?(?!utf-?8)([\w.:-]{1,40})/i.exec(contentType)?.[1];

/** The text that the bytes hold. With a `problem`, it is only good enough to show to a person. */
export function decodeText(bytes: Buffer, contentType?: string): { text: string; problem?: string } {
  const charset = otherCharset(contentType);
  if (!charset) return { text: utf8.decode(bytes), problem: isUtf8(bytes) ? undefined : 'It is not UTF-8 text.' };
  if (!iconv.encodingExists(charset)) return { text: '', problem: `Its charset, ${charset}, is not known.` };
  const text = iconv.decode(bytes, charset);
  return {
    text,
    problem: text.includes('\uFFFD') ? `It is not ${charset} text, as its content type says.` : undefined,
  };
}

/** Throws if the content type's charset cannot hold the text. */
export function encodeText(text: string, contentType?: string): Buffer {
  const charset = otherCharset(contentType);
  if (!charset) return Buffer.from(wellFormed(text, 'The body'));
  if (!iconv.encodingExists(charset)) throw new ExpressionError(`The body's charset, ${charset}, is not known.`);
  const bytes = iconv.encode(text, charset);
  if (iconv.decode(bytes, charset) === text) return bytes;
  throw new ExpressionError(`The body holds a character that its charset, ${charset}, does not have.`);
}
