import { expect, test } from 'vitest';
import { RUN_MEMORY, TASK_MEMORY } from './shapes';

const counts = { generation: 1, total: 3, next: 2, going: 1, held: 0, succeeded: 0, failed: 1, stopwatch: { from: 5 } };

test.each([
  [
    RUN_MEMORY,
    { paused: 'Paused.', round: 2, turn: 3, unresumed: ['load'], failure: 'toldOfTimeout' },
    { paused: 'Paused.', repairs: 2, parentAttempt: 3, awaitingResume: ['load'], failure: 'reportedTimeout' },
  ],
  [RUN_MEMORY, { failure: 'told' }, { failure: 'reported' }],
  [
    TASK_MEMORY,
    { failures: 1, round: 2, overruledAfter: 0, children: { ...counts, orders: 2, obeyed: 1, told: true } },
    {
      failures: 1,
      repairsAtStart: 2,
      repairsAtOverride: 0,
      children: { ...counts, controlsRequested: 2, controlsSent: 1, failureReported: true },
    },
  ],
])('memory of version 1 is upgraded once (%#)', (shape, stored, current) => {
  expect(shape.decode(stored)).toEqual(current);
  expect(shape.decode(JSON.parse(JSON.stringify(shape.encode(current))))).toEqual(current);
});
