import { expect, test } from 'vitest';
import { MEGABYTE, NEVER_FULL, stateAt } from './levels';

/** Each step is the megabytes stored, and the quota if it is not 1,000. */
function levelsAlong(...steps: (number | [number, number])[]) {
  let state = NEVER_FULL;
  return steps.map((step) => {
    const [stored = 0, quota = 1000] = [step].flat();
    state = stateAt(state, stored * MEGABYTE, quota * MEGABYTE);
    return `${state.level} ${state.timesFull}`;
  });
}

test('a workspace that hovers around 80% stays nearly full until it has made real room', () => {
  expect(levelsAlong(799, 800, 790, 810, 699)).toEqual([
    'ROOM 0',
    'NEARLY_FULL 0',
    'NEARLY_FULL 0',
    'NEARLY_FULL 0',
    'ROOM 0',
  ]);
});

test('a spent reserve stays spent until the workspace is under its quota, and each filling counts', () => {
  expect(levelsAlong(1000, 1249, 1250, 1001, 999, 1000)).toEqual([
    'FULL 1',
    'FULL 1',
    'RESERVE_SPENT 1',
    'RESERVE_SPENT 1',
    'NEARLY_FULL 1',
    'FULL 2',
  ]);
});

test('a workspace that is found far over its quota still has its whole reserve', () => {
  expect(levelsAlong([5000, 1], [5099, 1], [5100, 1])).toEqual(['FULL 1', 'FULL 1', 'RESERVE_SPENT 1']);
});

test('a workspace that loses its quota has room', () => {
  expect(levelsAlong(1000, 2000, [2000, Infinity])).toEqual(['FULL 1', 'RESERVE_SPENT 1', 'ROOM 1']);
});
