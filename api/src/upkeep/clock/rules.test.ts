import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../definition/duration';
import { firstIdAt, runIdAt } from '../../runs/run-id';
import { afterJump, afterLeap, timeAtStart, trustedTime } from './rules';

const T = Date.UTC(2027, 2, 1);
const YEAR = 365 * DAY;
const NONE = { skew: 0, repeatFrom: null, repeatUntil: null, trustedAt: null, distrustUntil: null };

test.each([
  ['a week of downtime', T + 7 * DAY, T + 7 * DAY, { time: T + 7 * DAY, jump: 0 }],
  ['only the machine a year ahead', T + YEAR, T + MINUTE, { time: T + MINUTE, jump: 0 }],
  ['only the machine a year behind', T - YEAR, T + MINUTE, { time: T + MINUTE, jump: 0 }],
  ['only the database a year ahead', T + MINUTE, T + YEAR, { time: T + MINUTE, jump: 0 }],
  ['both a year behind', T - YEAR, T - YEAR, { time: T, jump: -YEAR }],
])('the time at a start, with %s', (_, wall, database, expected) => {
  expect(timeAtStart({ wall, database, confirmedAt: T, databaseAt: T })).toEqual(expected);
});

test('a leap stays distrusted through a further restart or jump', () => {
  const leapt = afterLeap(NONE, T, T + YEAR);
  const later = T + YEAR + 2 * HOUR;
  expect(trustedTime(afterLeap(leapt, T + YEAR, later), later)).toBe(T);
  expect(trustedTime(afterJump(leapt, later, later + YEAR), later + YEAR)).toBe(T);
  expect(trustedTime(leapt, T + YEAR + 7 * DAY)).toBe(T + YEAR + 7 * DAY);
});

test('a machine that is off every night and weekend still comes to trust its time', () => {
  let jumps = afterLeap(NONE, T, T);
  for (let day = 1; day < 60; day++) {
    if (day % 7 > 4) continue;
    const start = T + day * DAY;
    jumps = afterLeap(jumps, start - (day % 7 === 0 ? 3 : 1) * DAY + 8 * HOUR, start);
    expect(start - trustedTime(jumps, start)).toBeLessThan(7 * DAY);
  }
});

test('run ids rise, and are found by their time, however the clock jumps', () => {
  const size = fc.oneof(fc.integer({ min: 20_000, max: DAY }), fc.integer({ min: DAY, max: 5 * YEAR }));
  const steps = fc.array(fc.tuple(size, fc.boolean(), fc.integer({ min: MINUTE, max: 2 * DAY })), { maxLength: 8 });
  const property = fc.property(steps, (all) => {
    let [now, jumps, last] = [T, afterLeap(NONE, T, T), ''];
    function create() {
      const id = runIdAt(now, jumps);
      expect([last < id, firstIdAt(now, jumps) <= id, id < firstIdAt(now + 1, jumps)]).toEqual([true, true, true]);
      last = id;
    }
    for (const [size, back, passes] of all) {
      create();
      const to = back ? now - size : now + size;
      jumps = afterJump(jumps, now, to);
      now = to;
      create();
      create();
      now += passes;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
