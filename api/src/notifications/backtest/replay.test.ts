import { expect, test } from 'vitest';
import { DAY } from '../../definition/duration';
import { ENDED, FAILED, timeline } from '../decide/timeline.fixture';
import type { Occurrence } from '../decide/types';
import { replayer } from './replay';

test('other work gets its turns while a month passes in which only timers fire', async () => {
  const t = timeline({}, { type: 'UNCOMPLETED', dueBy: '06:00' });
  const jobs = new Map(['load', 'report'].map((id) => [id, { ...t.job, id, name: id }]));
  const failed: Occurrence = { type: 'run', run: t.run({ state: 'FAILED' }), notices: [FAILED, ENDED] };
  const late: Occurrence = { type: 'late', ruleIds: ['rule-1'], why: 'deadline', run: null, detail: 'It is late.' };
  let turns = 0;
  const takeTurn = () => {
    turns++;
    next = setImmediate(takeTurn);
  };
  let next = setImmediate(takeTurn);
  const statuses: string[] = [];
  const past = [
    { at: t.now(), jobId: 'load', occurrence: failed },
    { at: t.now(), jobId: 'report', occurrence: late },
  ];
  await replayer(t.snapshot, jobs, new Map(), ({ decision }) => statuses.push(decision.status))(
    past,
    t.now() + 30 * DAY,
  );
  clearImmediate(next);
  expect(statuses).toEqual(['PENDING', 'GROUPED']);
  expect(turns).toBeGreaterThan(5);
});
