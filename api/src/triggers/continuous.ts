import { epochMs } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { RunsApp } from '../runs/feature';
import { onlyRegular } from '../runs/health';
import { groupBy } from '../runtime/by-key';
import { TOLERANCE_MS } from '../runtime/server-clock';
import { startUnattended } from './starts';

const ALARM = 'continuous jobs';
const SWEEP_MS = 10_000;
/** A run that lasts this long resets the delay before a restart. */
const STAYED_UP_MS = 60_000;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 300_000;
const RUNS_CONSIDERED = 10;

type EndedRun = { id: string; createdAt: number; endedAt: number };

type ContinuousJob = {
  workspaceId: string;
  jobId: string;
  paused: boolean;
  /** When it was last paused or resumed. */
  switchedAt: number;
  savedAt: number;
  /** A pause cancels the runs from before it, even if the job has been resumed since. A run by hand during it goes on. */
  unfinished: { id: string; mustCancel: boolean }[];
  /** Newest first. */
  ended: EndedRun[];
};

const OF_JOB = sql`workspace_id = j.workspace_id and job_id = j.id and ${onlyRegular()} and parent_run_id is null`;

const CONTINUOUS_JOBS = sql`
  select workspace_id as "workspaceId", id as "jobId", paused,
    ${epochMs('switched_at')} as "switchedAt", ${epochMs('updated_at')} as "savedAt",
    (select coalesce(json_agg(r), '[]') from (
      select id, state <> 'CANCELLING' and case when j.paused then trigger = 'SCHEDULE' or created_at < j.switched_at
        else trigger = 'SCHEDULE' and scheduled_for is null and created_at < j.switched_at end as "mustCancel"
      from runs where ${OF_JOB} and ended_at is null) r) as unfinished,
    (select coalesce(json_agg(r), '[]') from (
      select id, ${epochMs('created_at')} as "createdAt", ${epochMs('ended_at')} as "endedAt"
      from runs where ${OF_JOB} and ended_at is not null order by id desc limit ${RUNS_CONSIDERED}) r) as ended
  from jobs j where continuous and deleted_at is null`;

/** The delay doubles with each short run in a row. Saving or resuming the job starts afresh. */
function restartAt({ ended, switchedAt, savedAt }: ContinuousJob, now: number): number {
  // An instant in the future was stored before the clock went back, and does not count.
  const changedAt = Math.max(switchedAt, savedAt > now + TOLERANCE_MS ? 0 : savedAt);
  const [last] = ended;
  if (!last || last.endedAt <= changedAt || last.endedAt > now + TOLERANCE_MS) return 0;
  const firstLong = ended.findIndex((run) => run.endedAt - run.createdAt >= STAYED_UP_MS || run.endedAt <= changedAt);
  const shortRuns = firstLong < 0 ? ended.length : firstLong;
  return last.endedAt + Math.min(FIRST_DELAY_MS * 2 ** Math.max(shortRuns - 1, 0), LONGEST_DELAY_MS);
}

/** Keeps one run of each continuous job going, and none of a paused one. Returns a function that has it look now. */
export function keepContinuousJobs(app: RunsApp): () => void {
  /** Returns when a restart is due, if it is not yet. */
  async function restartOrCancel(job: ContinuousJob, now: number): Promise<number> {
    const { workspaceId, jobId, paused, unfinished, ended } = job;
    for (const run of unfinished.filter((run) => run.mustCancel)) {
      await app.runs.command(workspaceId, run.id, { type: 'cancel', reason: 'The job was paused.' });
    }
    if (paused || unfinished.length > 0) return Infinity;
    const due = restartAt(job, now);
    if (due > now) return due;
    await startUnattended(app, {
      workspaceId,
      jobId,
      trigger: 'SCHEDULE',
      key: `continuous:${ended[0]?.id ?? 'first'}`,
    });
    return Infinity;
  }

  app.alarms.register(ALARM, SWEEP_MS, async (now) => {
    const found = await app.database.db.execute<ContinuousJob>(CONTINUOUS_JOBS);
    const instants = await Promise.all(
      [...groupBy(found, (job) => job.workspaceId)].map(([workspaceId, own]) =>
        app.supervisor.watch(ALARM, workspaceId).run(() => Promise.all(own.map((job) => restartOrCancel(job, now)))),
      ),
    );
    const next = instants.flat().reduce((first: number, instant = Infinity) => Math.min(first, instant), Infinity);
    return Number.isFinite(next) ? Math.ceil(next) : null;
  });

  return () => app.alarms.wake(ALARM, app.clock.now());
}
