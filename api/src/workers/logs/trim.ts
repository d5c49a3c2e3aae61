const MB = 1024 * 1024;
/** The head, the tail and the notices between them add up to at most 100 MB. */
const LIMITS = { head: 98 * MB - 1024, tail: 2 * MB };
const LONGEST_CHUNK = 64 * 1024;

/** The first `length` code units of the text, or one less where that would split a character. */
export const leading = (text: string, length: number) =>
  text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length);

export interface Chunk {
  start: number;
  size: number;
  text: string;
}

/**
 * Cuts a log into chunks and keeps it within its limit. The head is returned as it is written. The tail stays in memory
 * until the end, so that a flood of output costs the database nothing and stored offsets never change. It is shorter
 * if `mayKeep` refuses its size.
 */
export function trimmer(stored: number, mayKeep: (bytes: number) => boolean, limits = LIMITS) {
  let end = stored;
  let full = false;
  const tail: { text: string; size: number }[] = [];
  let tailSize = 0;
  let dropped = 0;

  function nextChunk(text: string, size = Buffer.byteLength(text)): Chunk {
    end += size;
    return { start: end - size, size, text };
  }

  function keepInTail(text: string, size: number): Chunk[] {
    const before = dropped;
    tail.push({ text, size });
    tailSize += size;
    while (tailSize > limits.tail || !mayKeep(tailSize)) {
      const oldest = tail.shift()?.size ?? 0;
      tailSize -= oldest;
      dropped += oldest;
    }
    return before === 0 && dropped > 0
      ? [nextChunk('\n[The log is over 100 MB. Its tail follows when the attempt ends.]')]
      : [];
  }

  return {
    write(text: string): Chunk[] {
      const chunks: Chunk[] = [];
      // PostgreSQL refuses NUL.
      for (let rest = text.replaceAll('\0', '\uFFFD'); rest; ) {
        const piece = leading(rest, LONGEST_CHUNK);
        const size = Buffer.byteLength(piece);
        rest = rest.slice(piece.length);
        full ||= end + size > limits.head;
        chunks.push(...(full ? keepInTail(piece, size) : [nextChunk(piece, size)]));
      }
      return chunks;
    },
    /** Counts as dropped the part of the tail that was lost when another server stopped. */
    lose(size: number) {
      full = true;
      dropped += size;
    },
    end(): Chunk[] {
      const notice = dropped > 0 ? [nextChunk(`\n[${dropped} bytes were dropped.]\n`)] : [];
      return [...notice, ...tail.splice(0).map(({ text, size }) => nextChunk(text, size))];
    },
  };
}
