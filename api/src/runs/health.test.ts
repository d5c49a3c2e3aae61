import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isAtOrAfter, latestOf, withCountsUntil } from './health';

/** Runs in the order of their creation, each on time, for an earlier period, or not counting. */
const history = fc
  .array(fc.record({ gap: fc.nat(3), left: fc.option(fc.integer({ min: -9, max: 9 })) }), {
    minLength: 1,
    maxLength: 8,
  })
  .map((steps) => {
    let createdAt = 100;
    return steps.map(({ gap, left }, index) => {
      createdAt += gap;
      return { id: `${index}`, scheduledFor: null, createdAt, countsUntil: left === null ? null : createdAt + left };
    });
  });

test('any runs are in one order, whichever way they are met', () => {
  fc.assert(
    fc.property(history, (runs) => {
      const sorted = runs.toSorted((one, other) => (isAtOrAfter(one, other) ? 1 : -1));
      for (const [i, one] of sorted.entries())
        expect(sorted.map((other) => isAtOrAfter(one, other))).toEqual(sorted.map((_, j) => i >= j));
      expect([latestOf(runs), latestOf(runs.toReversed())]).toEqual([sorted.at(-1), sorted.at(-1)]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a run from a time when the clock was ahead does not outrank the runs since', () => {
  const ahead = { id: '1', scheduledFor: 9000, createdAt: 9000, countsUntil: 9099 };
  const since = { id: '2', scheduledFor: 100, createdAt: 100, countsUntil: 199 };
  expect([isAtOrAfter(since, ahead), isAtOrAfter(ahead, since)]).toEqual([true, false]);
});

test('stored runs without a period count for their creation, unless they are tests or in a backfill', () => {
  const run = (trigger) => ({ trigger, scheduledFor: null, createdAt: 5 });
  const stored = { createdAt: 1, order: run(undefined), causes: [run('MANUAL'), run('TEST')] };
  expect(withCountsUntil(stored)).toMatchObject({
    order: { countsUntil: 5 },
    causes: [{ countsUntil: 5 }, { countsUntil: null }],
  });
  expect(withCountsUntil(stored, false).order.countsUntil).toBeNull();
  expect(withCountsUntil(stored)).not.toHaveProperty('countsUntil');
});
