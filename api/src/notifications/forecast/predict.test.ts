import { expect, test } from 'vitest';
import { type ForecastJob, predictor, type TaskProgress, type UnfinishedRun } from './predict';

// Listed out of order: a → b (30) and c (5) → d.
const TASKS = [
  { name: 'd', needs: ['b', 'c'] },
  { name: 'a', needs: [] },
  { name: 'b', needs: ['a'] },
  { name: 'c', needs: ['a'] },
];
const TYPICAL = new Map(Object.entries({ a: 10, b: 30, c: 5, d: 2 }));
const NOW = 100;

const inProgress = (
  id: string,
  progress: Record<string, TaskProgress> = {},
  more?: Partial<UnfinishedRun>,
): UnfinishedRun => ({
  ...{ id, tasks: TASKS, progress: new Map(Object.entries(progress)), begun: true, waitsForUpstream: false },
  ...more,
});
const job = (name: string, unfinished: UnfinishedRun[], more?: Partial<ForecastJob>): ForecastJob => ({
  ...{ name, after: [], tasks: TASKS, queues: true, typical: TYPICAL, unfinished },
  ...more,
});
function predict(last: ForecastJob, others: ForecastJob[] = [], needsRun: string[] = []) {
  const finish = predictor(new Map([last, ...others].map((one) => [one.name, one])), new Set(needsRun), NOW);
  return last.unfinished.map((run) => finish(last, run));
}
const done = { state: 'SUCCESS', startedAt: 0 } as const;

test('what is left is the longest path through the tasks that have not ended', () => {
  const runs = [
    inProgress('1'),
    inProgress('2', { a: done, b: { state: 'RUNNING', startedAt: 90 } }),
    inProgress('3', { a: done, b: done }),
    inProgress('4', { a: done, b: { state: 'RUNNING', startedAt: 0 }, c: done }),
  ];
  expect(predict(job('load', runs))).toEqual([142, 122, 107, 102].map((finishAt) => ({ finishAt })));
});

test('a run that has not begun follows the earlier run and the upstream jobs that it waits for', () => {
  const waiting = { begun: false, waitsForUpstream: true };
  const report = job('report', [inProgress('2', {}, waiting), inProgress('3', {}, waiting)], { after: ['clean'] });
  const [clean, load] = [job('clean', [], { after: ['load'] }), job('load', [inProgress('1')])];
  expect(predict(report, [clean, load])).toEqual([{ finishAt: NOW + 3 * 42 }, { finishAt: NOW + 4 * 42 }]);
  expect(predict(report, [clean, job('load', [])])[0]).toEqual({ finishAt: NOW + 42 });
  expect(predict(report, [clean, job('load', [])], ['clean'])[0]).toEqual({ finishAt: NOW + 2 * 42 });
});

test('with too little history, its own or that of a job it waits for, it predicts nothing', () => {
  const load = job('load', [inProgress('1')], { typical: null });
  const report = job('report', [inProgress('2', {}, { begun: false, waitsForUpstream: true })], { after: ['load'] });
  expect([...predict(load), ...predict(report, [load])]).toEqual([{ lacksHistory: 'load' }, { lacksHistory: 'load' }]);
});
