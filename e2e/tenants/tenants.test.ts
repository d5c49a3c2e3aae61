import { expect, test } from 'vitest';
import { runTrial } from './trial';
import { WORKLOADS } from './workloads/all';

test('a neighbour is served beside every workload at once, and their work ends or is refused', async () => {
  const trial = await runTrial({ workloads: WORKLOADS, scale: 'small', seconds: 3, finishSeconds: 90 });

  expect(trial.faults.join('\n')).toBe('');
  for (const probes of [trial.start, trial.alert, trial.health]) {
    expect(probes.answered).toBeGreaterThan(0);
    expect(probes.unanswered).toBe(0);
  }
  expect(trial.slots.missed).toBeLessThan(trial.slots.due);
  expect(trial.tasks).toEqual({ held: 1, lost: 0 });
  expect(trial.outcomes.filter(({ isFinished }) => !isFinished)).toEqual([]);
  expect(trial.outcomes.filter(({ progress, refusals }) => !progress?.done && refusals.length === 0)).toEqual([]);
}, 240_000);

test('each workload has a name of its own', () => {
  expect(new Set(['all', ...WORKLOADS.map(({ name }) => name)]).size).toBe(WORKLOADS.length + 1);
});
