import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseExactly } from '../definition/numbers';
import { parseInPieces } from './long-json';

const outcome = async (parse) => {
  try {
    return JSON.stringify(await parse());
  } catch (error) {
    return error.name;
  }
};

test('in pieces of any size, JSON is read or refused just as it is in one', () => {
  const written = fc
    .tuple(fc.jsonValue({ maxDepth: 3 }), fc.nat(1))
    .map(([value, gap]) => JSON.stringify(value, null, gap));
  const awkward = fc.constantFrom(
    '{"__proto__":{"a":[1,2]},"b":1,"b":["\\\\","\\""]}',
    '[[12345678901234567890,1],[ ],{ }]',
  );
  const mistake = fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ...',:[]{}"\\ 1'));
  return fc.assert(
    fc.asyncProperty(
      fc.oneof(written, awkward),
      fc.option(mistake, { freq: 2 }),
      fc.nat(12),
      async (whole, edit, size) => {
        const [place, removed, added] = edit ?? [0, 0, ''];
        const at = place % whole.length;
        const text = whole.slice(0, at) + added + whole.slice(at + removed);
        expect(await outcome(() => parseInPieces(text, async () => {}, size + 1))).toBe(
          await outcome(() => parseExactly(text)),
        );
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test('no piece is much longer than its size, and endless nesting is refused', async () => {
  const parse = vi.spyOn(JSON, 'parse');
  const text = JSON.stringify({ a: [Array(5000).fill({})], b: { ...Array(5000).fill(1) } });
  expect(JSON.stringify(await parseInPieces(text, async () => {}, 1000))).toBe(text);
  expect(Math.max(...parse.mock.calls.map(([piece]) => piece.length))).toBeLessThan(1100);
  parse.mockRestore();
  await expect(parseInPieces('['.repeat(30_000), async () => {})).rejects.toThrow('nested too deeply');
});
