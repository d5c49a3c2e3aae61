import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { missingUpgrades } from './compare';
import { describeShapes } from './describe';

const STORED = `{ size: number; hold?: 'gate' | 'forced'; notes: ({ type: 'a'; text: string } | { type: 'b' })[] }`;

/** What is changed, into what, and the problem that this is. */
const CHANGES = [
  ['size', 'bytes', '$.size is gone'],
  ['hold', 'held', '$.hold is gone'],
  ['size: number', 'size: string', '$.size no longer takes number'],
  ['hold?', 'hold', '$.hold no longer takes undefined'],
  ["'gate'", "'approval'", "$.hold no longer takes 'gate'"],
  ['text', 'words', "$.notes[](type='a').text is gone"],
  ["'b'", "'b'; at: number", "$.notes[](type='b').at is new, and not optional"],
  ['size', 'limit?: { most: number }; size', undefined],
  ["'gate'", "'gate' | 'failure'", undefined],
  ['size: number', 'size: number | number[] | { most: number }', undefined],
  ["{ type: 'b' }", "{ type: 'b' } | { type: 'c'; at: number }", undefined],
];

const folder = mkdtempSync(join(tmpdir(), 'belfry-shapes-'));
const file = join(folder, 'shapes.ts');
const calls = CHANGES.map(([from, to], index) => `storedShape<${STORED.replace(from, to)}>('${index}');`);
writeFileSync(file, `storedShape<${STORED}>('before'); storedShape<{}>('upgraded', () => ({})); ${calls.join('')}`);
const shapes = describeShapes([file]);
rmSync(folder, { recursive: true });

test.each(CHANGES.map((change, index) => [...change, index]))('from %s to %s: %s', (_from, _to, problem, index) => {
  const [first] = missingUpgrades({ memory: shapes.before }, { memory: shapes[index] });
  expect(first).toBe(problem && `memory: ${problem}`);
});

test('an upgrade allows any change, and cannot be taken back', () => {
  expect(missingUpgrades({ memory: shapes.before }, { memory: shapes.upgraded })).toEqual([]);
  expect(missingUpgrades({ memory: shapes.upgraded }, { memory: shapes.before })).toEqual([
    'memory: version 2 is gone',
  ]);
});
