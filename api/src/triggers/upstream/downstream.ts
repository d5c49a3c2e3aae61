import { jobs, runs, type Transaction, type UpstreamSuccess, upstreamSuccesses } from '@belfry/db';
import { and, eq, inArray, sql } from 'drizzle-orm';
import type { LoggedEvent } from '../../events/types';
import { liveJobsOf, waitingFor } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { isRegular } from '../../runs/regular';
import { RUN_INPUT } from '../../runs/shapes';
import type { StartRequest } from '../../runs/types';
import { startUnattended } from '../starts';

type Success = LoggedEvent<'run'>;
type Downstream = Pick<typeof jobs.$inferSelect, 'id' | 'after' | 'paused' | 'createdAt' | 'switchedAt'>;

/** The run takes the newest of the upstream runs' slots, or if none has one, the dates of the last to succeed. */
const inherited = (successes: UpstreamSuccess[]) =>
  successes.reduce((best, one) => ((one.scheduledFor ?? 0) >= (best.scheduledFor ?? 0) ? one : best));

async function readSuccesses(tx: Transaction, workspaceId: string, events: Success[]) {
  const rows = await tx
    .select({ id: runs.id, scheduledFor: runs.scheduledFor, input: runs.input })
    .from(runs)
    .where(
      and(
        eq(runs.workspaceId, workspaceId),
        inArray(
          runs.id,
          events.map((event) => event.data.run.id),
        ),
      ),
    );
  return new Map<string, UpstreamSuccess>(
    rows.map(({ id, scheduledFor, input }) => {
      const { date, previousDate } = RUN_INPUT.decode(input);
      return [id, { scheduledFor, date, previousDate }];
    }),
  );
}

/** Notes each success for the unscheduled jobs after it, and returns the runs of those that now have all theirs. */
async function collect(
  tx: Transaction,
  workspaceId: string,
  downstream: Downstream[],
  events: (Success & { name: string })[],
) {
  const facts = await readSuccesses(tx, workspaceId, events);
  const stored = await tx
    .select()
    .from(upstreamSuccesses)
    .where(
      and(
        eq(upstreamSuccesses.workspaceId, workspaceId),
        inArray(
          upstreamSuccesses.jobId,
          downstream.map((job) => job.id),
        ),
      ),
    );
  const storedOf = new Map(stored.map((row) => [row.jobId, row.successes]));
  const starts: StartRequest[] = [];

  const rows = downstream.map((job) => {
    const seen = new Map(storedOf.get(job.id)?.filter(([name]) => job.after.includes(name)));
    for (const { name, at, position, data } of events) {
      const success = facts.get(data.run.id);
      if (!success || !job.after.includes(name) || at < job.createdAt) continue;
      seen.delete(name);
      seen.set(name, success);
      if (seen.size < job.after.length || job.paused || at < job.switchedAt) continue;
      const { scheduledFor, ...dates } = inherited([...seen.values()]);
      starts.push({ workspaceId, jobId: job.id, trigger: 'UPSTREAM', key: `after:${position}`, scheduledFor, dates });
      seen.clear();
    }
    return { workspaceId, jobId: job.id, successes: [...seen] };
  });
  await tx
    .insert(upstreamSuccesses)
    .values(rows)
    .onConflictDoUpdate({
      target: [upstreamSuccesses.workspaceId, upstreamSuccesses.jobId],
      set: { successes: sql`excluded.successes` },
    });
  return starts;
}

/**
 * Follows the event log for the ends of runs and for changes to jobs. It starts `after` runs before its cursor moves,
 * under the key of the event, so a crash repeats them harmlessly. With no such jobs, it costs one index read a batch.
 */
export function followEvents(app: RunsApp, wake: { waiting(workspaceId: string): void; continuous(): void }) {
  app.events.consume('schedules', async (tx, workspaceId, events) => {
    const changed = events.filter((event) => event.kind === 'job');
    const ended = events
      .filter((event) => event.kind === 'run')
      .filter(({ data }) => data.notices.some(({ type }) => type === 'ended') && isRegular(data.run));
    const jobIds = new Set([...changed.map(({ data }) => data.jobId), ...ended.map(({ data }) => data.run.jobId)]);
    const known = await Promise.all([...jobIds].map((jobId) => app.jobs.byId(workspaceId, jobId)));
    const jobOf = new Map(known.flatMap((job) => (job && !job.deleted ? [[job.id, job] as const] : [])));

    const successes = ended.flatMap((event) => {
      const job = jobOf.get(event.data.run.jobId);
      return job && event.data.run.state === 'SUCCESS' ? { ...event, name: job.name } : [];
    });
    const { id, after, paused, schedule, createdAt, switchedAt } = jobs;
    const downstream =
      successes.length === 0
        ? []
        : await tx
            .select({ id, after, paused, schedule, createdAt, switchedAt })
            .from(jobs)
            .where(and(liveJobsOf(workspaceId), waitingFor([...new Set(successes.map(({ name }) => name))])));
    const unscheduled = downstream.filter((job) => job.schedule === null);
    if (unscheduled.length > 0) {
      const starts = await collect(tx, workspaceId, unscheduled, successes);
      await Promise.all(starts.map((start) => startUnattended(app, start)));
    }

    return () => {
      if (downstream.length > unscheduled.length || changed.some(({ data }) => data.change === 'updated'))
        wake.waiting(workspaceId);
      if ([...jobOf.values()].some((job) => job.latest.definition.continuous)) wake.continuous();
    };
  });
}
