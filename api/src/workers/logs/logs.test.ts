import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pageOf } from './read';
import { search } from './search';
import { trimmer } from './trim';

const seeded = { seed: 7, numRuns: 200 };
const texts = (maxLength: number) =>
  fc.string({ unit: fc.constantFrom('a', 'b', 'é', '語', '🔔', '\n'), maxLength, size: 'max' });

function* pagesOf(text: string, limit: number) {
  const bytes = Buffer.from(text);
  for (let offset = 0; offset < bytes.length; ) {
    const page = pageOf(bytes, 0, offset, limit);
    yield { ...page, size: bytes.length };
    offset = page.nextOffset;
  }
}

test('pages of any size add up to the log', () => {
  const property = fc.property(texts(50), fc.integer({ min: 1, max: 9 }), (text, limit) => {
    expect([...pagesOf(text, limit)].map((page) => page.text).join('')).toBe(text);
  });
  fc.assert(property, seeded);
});

test('a search finds each line once, wherever the pages end', async () => {
  const property = fc.asyncProperty(texts(1500), fc.integer({ min: 1, max: 900 }), async (text, limit) => {
    const lines = text.split('\n');
    const expected = lines.flatMap((line, n) =>
      line.includes('é🔔') ? [{ line, offset: Buffer.byteLength(lines.slice(0, n).join('\n')) + Math.sign(n) }] : [],
    );
    const pages = (async function* () {
      yield* pagesOf(text, limit);
    })();
    expect(await search(pages, 'É🔔', 500)).toEqual(expected);
  });
  await fc.assert(property, seeded);
});

test('a trimmed log is a head and a tail without gaps in its offsets, and accounts for every byte', () => {
  const property = fc.property(fc.array(texts(5), { maxLength: 40, size: 'max' }), fc.nat(60), (pieces, room) => {
    const trim = trimmer(0, (bytes) => bytes <= room, { head: 60, tail: 40 });
    const chunks = [...pieces.flatMap(trim.write), ...trim.end()];
    const [whole, kept] = [pieces.join(''), chunks.map(({ text }) => text).join('')];
    for (const { start, size, text } of chunks)
      expect(Buffer.from(kept).toString('utf8', start, start + size)).toBe(text);
    const [head = '', dropped = '0', tail = ''] = kept.split(/\n\[The log.*\n\[(\d+) bytes were dropped.]\n/);
    expect([whole.startsWith(head), whole.endsWith(tail)]).toEqual([true, true]);
    expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(60 + Math.min(room, 40));
    expect(Buffer.byteLength(head + tail) + Number(dropped)).toBe(Buffer.byteLength(whole));
  });
  fc.assert(property, seeded);
});
