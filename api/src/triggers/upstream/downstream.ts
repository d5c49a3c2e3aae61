import {
  afterCommit,
  amongNames,
  jobs,
  runs,
  type Transaction,
  type UpstreamSuccess,
  upstreamSuccesses,
} from '@belfry/db';
import { and, eq, inArray, sql } from 'drizzle-orm';
import type { LoggedEvent } from '../../events/types';
import type { CurrentJob } from '../../jobs/cache';
import { liveJobsOf } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { isRegular, orderOf, type RunOrder } from '../../runs/health';
import { failingRuns } from '../../runs/queries';
import { RUN_INPUT } from '../../runs/shapes';
import type { StartRequest } from '../../runs/types';
import type { Meter } from '../../runtime/meter/meter';
import { createPacer } from '../../runtime/meter/pacer';
import { inPieces } from '../pieces';
import { startUnattended } from '../starts';
import { type DownstreamJob, nextPiece } from './fan-out';
import { matchSuccesses, periodOf, withoutUsed, withSuccess } from './match';

type SuccessEvent = LoggedEvent<'run'> & { job: CurrentJob };

async function readSuccesses(tx: Transaction, workspaceId: string, events: SuccessEvent[]) {
  const ids = events.map((event) => event.data.run.id);
  const rows = await tx
    .select({ id: runs.id, input: runs.input })
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), inArray(runs.id, ids)));
  const inputs = new Map(rows.map(({ id, input }) => [id, RUN_INPUT.decode(input)]));
  return events.flatMap(({ job, at, position, data: { run } }) => {
    const input = inputs.get(run.id);
    if (!input) return [];
    const hasSlots = run.scheduledFor !== null || job.latest.definition.schedule !== undefined;
    const openEnded = !hasSlots && at <= (run.countsUntil ?? 0);
    const success: UpstreamSuccess = { ...orderOf(run), date: input.date, previousDate: input.previousDate, openEnded };
    return { name: job.name, at, position, success };
  });
}

/** The failed run of each failing upstream job, by name. Only a job with several upstream jobs needs them. */
async function readFailures(tx: Transaction, workspaceId: string, downstream: DownstreamJob[]) {
  const names = downstream.flatMap(({ after }) => (after.length > 1 ? after : []));
  if (names.length === 0) return new Map<string, RunOrder>();
  const upstream = await tx
    .select({ id: jobs.id, name: jobs.name })
    .from(jobs)
    .where(and(liveJobsOf(workspaceId), amongNames(jobs.name, names)));
  const nameOf = new Map(upstream.map(({ id, name }) => [id, name]));
  const failed = await failingRuns(tx, workspaceId, [...nameOf.keys()]);
  return new Map<string, RunOrder>(failed.map((run) => [nameOf.get(run.jobId) ?? '', run]));
}

/** Stores each success for the unscheduled jobs after it, and returns the runs of those that now have all they need. */
async function recordSuccesses(
  meter: Meter,
  tx: Transaction,
  workspaceId: string,
  downstream: DownstreamJob[],
  events: SuccessEvent[],
) {
  const successes = await readSuccesses(tx, workspaceId, events);
  const failures = await readFailures(tx, workspaceId, downstream);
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

  const rows = await createPacer(meter, workspaceId, tx).map(downstream, (job) => {
    let unused = storedOf.get(job.id)?.filter(([name]) => job.after.includes(name)) ?? [];
    for (const { name, at, position, success } of successes) {
      // After the clock has gone back, `createdAt` may lie in the future, and `switchedAt` does not.
      if (!job.after.includes(name) || at < Math.min(job.createdAt, job.switchedAt)) continue;
      if (position === job.position) continue;
      unused = withSuccess(unused, name, success);
      if (job.paused || at < job.switchedAt) continue;
      const used = matchSuccesses(job.after, unused, success, failures);
      if (!used) continue;
      starts.push({ workspaceId, jobId: job.id, trigger: 'UPSTREAM', key: `after:${position}`, ...periodOf(used) });
      unused = withoutUsed(unused, used);
    }
    return { workspaceId, jobId: job.id, successes: unused, position: events[0]?.position };
  });
  await tx
    .insert(upstreamSuccesses)
    .values(rows)
    .onConflictDoUpdate({
      target: [upstreamSuccesses.workspaceId, upstreamSuccesses.jobId],
      set: { successes: sql`excluded.successes`, position: sql`excluded.position` },
    });
  return starts;
}

/**
 * Reads the ends of runs and the changes to jobs from the event log. It starts the `after` runs that are due, and wakes
 * the waiting runs and continuous jobs that they concern. A run is started before the cursor moves, with the event's
 * position as its key, so reading the event again after a crash starts no second run.
 */
export function followEvents(
  app: RunsApp,
  wake: { waiting(workspaceId: string): void; continuous(workspaceId: string, jobIds: string[]): void },
) {
  app.events.consume('schedules', 'starting downstream jobs', async (tx, workspaceId, events) => {
    const changed = events.filter((event) => event.kind === 'job');
    const ended = events
      .filter((event) => event.kind === 'run')
      .filter(({ data }) => data.notices.some(({ type }) => type === 'ended') && isRegular(data.run));
    const jobIds = new Set([...changed.map(({ data }) => data.jobId), ...ended.map(({ data }) => data.run.jobId)]);
    const known = await Promise.all([...jobIds].map((jobId) => app.jobs.byId(workspaceId, jobId)));
    const jobOf = new Map(known.flatMap((job) => (job && !job.deleted ? [[job.id, job] as const] : [])));

    const successes = ended.flatMap((event) => {
      const job = jobOf.get(event.data.run.jobId);
      return job && event.data.run.state === 'SUCCESS' ? { ...event, job } : [];
    });
    const { taken, downstream, left, concernsSchedules } = await nextPiece(tx, workspaceId, successes);
    if (downstream.length > 0) {
      const starts = await recordSuccesses(app.meter, tx, workspaceId, downstream, taken);
      await inPieces(
        app.meter,
        workspaceId,
        starts,
        () => true,
        (start) => startUnattended(app, start),
      );
    }

    afterCommit(tx, () => {
      if (concernsSchedules || changed.some(({ data }) => data.change === 'updated')) wake.waiting(workspaceId);
      const continuous = [...jobOf.values()].flatMap((job) => (job.latest.definition.continuous ? job.id : []));
      if (continuous.length > 0) wake.continuous(workspaceId, continuous);
    });
    return left ? events.findIndex(({ position }) => position === left.position) : events.length;
  });
}
