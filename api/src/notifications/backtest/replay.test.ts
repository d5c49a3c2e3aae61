import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../definition/duration';
import { ENDED, FAILED, timeline } from '../decide/timeline.fixture';
import type { Occurrence } from '../decide/types';
import { replayer } from './replay';

test('a replay can be interrupted while a month passes in which only timers fire', () => {
  const t = timeline({}, { type: 'UNCOMPLETED', dueBy: '06:00' });
  const jobs = new Map(['load', 'report'].map((id) => [id, { ...t.job, id, name: id }]));
  const failed: Occurrence = { type: 'run', run: t.run({ state: 'FAILED' }), notices: [FAILED, ENDED] };
  const late: Occurrence = { type: 'late', ruleIds: ['rule-1'], why: 'deadline', run: null, detail: 'It is late.' };
  const statuses: string[] = [];
  const past = [
    { at: t.now(), jobId: 'load', occurrence: failed },
    { at: t.now(), jobId: 'report', occurrence: late },
  ];
  const replay = replayer(t.snapshot, jobs, new Map(), ({ decision }) => statuses.push(decision.status));
  const steps = [...replay(past, t.now() + 30 * DAY)];
  expect(statuses).toEqual(['PENDING', 'GROUPED']);
  expect(steps.length).toBeGreaterThan((30 * DAY) / (5 * MINUTE));
});
