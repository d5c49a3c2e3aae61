import { Counter, Histogram, type Registry } from 'prom-client';
import type { Applied } from './commit/apply';

/** Returns the function that counts a committed round. */
export function runMetrics(registry: Registry) {
  const registers = [registry];
  const started = new Counter({ name: 'belfry_tasks_started_total', help: 'Attempts handed to workers.', registers });
  const ended = new Counter({
    name: 'belfry_runs_ended_total',
    help: 'Runs that ended, by state.',
    labelNames: ['state'],
    registers,
  });
  const commits = new Histogram({
    name: 'belfry_commit_duration_seconds',
    help: 'How long a batch of changes to runs took to become durable.',
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5],
    registers,
  });

  return (round: Applied, ms: number) => {
    if (round.staging.touched.size === 0) return;
    commits.observe(ms / 1000);
    started.inc(round.started.size);
    for (const { stored, before } of round.staging.touched.values()) {
      const { state, endedAt } = stored.run.head;
      if (endedAt !== null && before?.endedAt == null) ended.inc({ state });
    }
  };
}
