/** JSON text. A long one is kept as UTF-8 in pieces, so that it is never copied or encoded in one go. */
export type Text = string | Buffer[];

const PIECE = 32 * 1024;

export function joined(open: string, parts: readonly Text[], close: string, separator = ','): Text {
  const pieces: Buffer[] = [];
  let rest = open;
  function cut() {
    if (rest) pieces.push(Buffer.from(rest));
    rest = '';
  }
  for (const [index, part] of parts.entries()) {
    if (index > 0) rest += separator;
    if (typeof part === 'string') {
      rest += part;
      if (rest.length > PIECE) cut();
    } else {
      cut();
      for (const piece of part) pieces.push(piece);
    }
  }
  rest += close;
  if (pieces.length === 0) return rest;
  cut();
  return pieces;
}

export const between = (open: string, text: Text, close: string): Text =>
  typeof text === 'string' ? open + text + close : joined(open, [text], close);

export const bytesOf = (text: Text) =>
  typeof text === 'string' ? Buffer.byteLength(text) : text.reduce((sum, piece) => sum + piece.length, 0);
