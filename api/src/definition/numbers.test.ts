import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExactly } from './numbers';

test('a long whole number keeps its digits, and nothing else changes', () => {
  const others = fc.jsonValue().filter((value) => !/(?<![\d.])\d{16,}(?![\d.])/.test(JSON.stringify(value)));
  fc.assert(
    fc.property(others, fc.bigInt({ min: 2n ** 53n }), fc.string(), (other, id, words) => {
      const text = JSON.stringify(`${words}${id}`);
      const json = JSON.stringify(other);
      expect(parseExactly(`[${text}, ${id}, ${json}, -${id}, 9007199254740991, 0.12345678901234568]`)).toEqual([
        `${words}${id}`,
        `${id}`,
        JSON.parse(json),
        `-${id}`,
        Number.MAX_SAFE_INTEGER,
        0.12345678901234568,
      ]);
    }),
    { seed: 1 },
  );
});
