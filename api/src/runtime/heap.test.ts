import { expect, test } from 'vitest';
import { growthPercent } from './heap';

test.each([
  ['a small heap at most doubles', 32, 100],
  ['a middling heap grows by 128 MB', 256, 50],
  ['a large heap still grows by a quarter', 2048, 25],
])('between full collections, %s', (_, usedMb, percent) => {
  expect(growthPercent(usedMb * 1024 * 1024)).toBe(percent);
});
