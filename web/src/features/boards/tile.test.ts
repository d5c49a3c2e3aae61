import { expect, test } from 'vitest';
import { shownRuns } from './tile';

test.each([
  [['RUNNING', 'CANCELLED', 'FAILED'], 'RUNNING', 'RUNNING'],
  [['SUCCESS', 'FAILED'], 'FAILED', 'FAILED'],
  [['QUEUED', 'RUNNING', 'BLOCKED'], 'QUEUED', 'BLOCKED'],
  [['SKIPPED'], null, 'SKIPPED'],
  [[], null, undefined],
])('after %j, with the last run %s, a tile shows %s', (states, last, shown) => {
  const job = { recentRuns: states.map((state) => ({ state })), lastRun: last && { state: last } };
  expect(shownRuns(job).current?.state).toBe(shown);
});
