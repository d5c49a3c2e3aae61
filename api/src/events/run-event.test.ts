import { expect, test } from 'vitest';
import { RUN_EVENT } from './run-event';

const numbered = (keys: string) => Object.fromEntries(keys.split(' ').map((key, index) => [key, index]));

test('every field of a run and of its tasks comes back under its own name', () => {
  const event = {
    run: numbered(
      'id version jobId jobVersion definitionId trigger state reason reasonCode scheduledFor countsUntil backfillId parentRunId createdAt startedAt endedAt',
    ),
    tasks: [numbered('names state reason attemptCount startedAt endedAt')],
    notices: [{ type: 'released', task: 'a' }],
  };
  expect(RUN_EVENT.decode(JSON.parse(JSON.stringify(RUN_EVENT.encode(event))))).toEqual(event);
});
