import { epochMs } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { RunsApp } from '../runs/feature';
import { onlyRegular } from '../runs/health';
import { TOLERANCE_MS } from '../runtime/server-clock';
import { type Pass, registerLocalPasses } from './passes';
import { inPieces } from './pieces';
import { startUnattended } from './starts';

const SWEEP_MS = 10_000;
/** A run that lasts this long resets the delay before a restart. */
const STAYED_UP_MS = 60_000;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 300_000;
const RUNS_CONSIDERED = 10;
const JOBS_AT_ONCE = 200;

type EndedRun = { id: string; createdAt: number; endedAt: number };

type ContinuousJob = {
  jobId: string;
  paused: boolean;
  /** When it was last paused or resumed. */
  switchedAt: number;
  savedAt: number;
  isRunning: boolean;
  /** The first few. */
  toCancel: string[];
  /** Newest first. */
  ended: EndedRun[];
};

const OF_JOB = sql`workspace_id = j.workspace_id and job_id = j.id and ${onlyRegular()} and parent_run_id is null`;

const UNFINISHED = sql`from runs where ${OF_JOB} and ended_at is null`;

/** A pause cancels the runs from before it, even if the job has been resumed since. A run by hand during it goes on. */
const TO_CANCEL = sql`${UNFINISHED} and state <> 'CANCELLING' and case
  when j.paused then trigger = 'SCHEDULE' or created_at < j.switched_at
  else trigger = 'SCHEDULE' and scheduled_for is null and created_at < j.switched_at end`;

const TO_LOOK_AT = sql`
  select workspace_id as "workspaceId", json_agg(id) as "jobIds" from jobs j
  where continuous and deleted_at is null
    and ((select true ${TO_CANCEL} limit 1) or not paused and (select true ${UNFINISHED} limit 1) is null)
  group by workspace_id`;

const continuousJobs = (workspaceId: string, jobIds: string[]) => sql`
  select id as "jobId", paused, ${epochMs('switched_at')} as "switchedAt", ${epochMs('updated_at')} as "savedAt",
    (select true ${UNFINISHED} limit 1) is not null as "isRunning",
    (select coalesce(json_agg(id), '[]') from (select id ${TO_CANCEL} limit ${RUNS_CONSIDERED}) r) as "toCancel",
    (select coalesce(json_agg(r), '[]') from (
      select id, ${epochMs('created_at')} as "createdAt", ${epochMs('ended_at')} as "endedAt"
      from runs where ${OF_JOB} and ended_at is not null order by id desc limit ${RUNS_CONSIDERED}) r) as ended
  from jobs j
  where workspace_id = ${workspaceId} and id = any(${sql.param(jobIds)}::uuid[]) and continuous and deleted_at is null`;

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

/** Keeps one run of each continuous job going, and none of a paused one. Returns a function that has it look at some now. */
export function keepContinuousJobs(app: RunsApp): (workspaceId: string, jobIds: string[]) => void {
  const { meter } = app;
  const { db } = app.database;
  /** By workspace and job, when to look at it next. A sweep makes up for what is lost here. */
  const looks = new Map<string, Map<string, number>>();

  function lookAt(workspaceId: string, jobIds: string[], instant: number) {
    const own = looks.get(workspaceId) ?? new Map<string, number>();
    looks.set(workspaceId, own);
    for (const jobId of jobIds) own.set(jobId, Math.min(instant, own.get(jobId) ?? Infinity));
  }

  async function restartOrCancel(workspaceId: string, job: ContinuousJob) {
    const { jobId, paused, isRunning, toCancel, ended } = job;
    for (const runId of toCancel) {
      await app.runs.command(workspaceId, runId, { type: 'cancel', reason: 'The job was paused.' });
    }
    if (toCancel.length === RUNS_CONSIDERED) lookAt(workspaceId, [jobId], 0);
    if (paused || isRunning) return;
    const now = app.clock.now();
    const due = Math.ceil(restartAt(job, now));
    if (due > now) return lookAt(workspaceId, [jobId], due);
    const key = `continuous:${ended[0]?.id ?? 'first'}`;
    await startUnattended(app, { workspaceId, jobId, trigger: 'SCHEDULE', key });
  }

  async function work({ workspaceId, goOn }: Pass) {
    const own = looks.get(workspaceId) ?? new Map<string, number>();
    const now = app.clock.now();
    const due = [...own.keys()].filter((jobId) => (own.get(jobId) ?? 0) <= now);
    while (due.length > 0 && goOn()) {
      const jobIds = due.splice(0, JOBS_AT_ONCE);
      for (const jobId of jobIds) own.delete(jobId);
      const found = await meter.connections.hold(workspaceId, 1, () =>
        db.execute<ContinuousJob>(continuousJobs(workspaceId, jobIds)),
      );
      await inPieces(meter, workspaceId, found, goOn, (job) => restartOrCancel(workspaceId, job));
    }
    if (own.size === 0) looks.delete(workspaceId);
    return [...own.values()].reduce((first, instant) => Math.min(first, instant), Infinity);
  }

  const wake = registerLocalPasses(app, {
    alarm: 'continuous jobs',
    about: 'continuous jobs',
    sweepMs: SWEEP_MS,
    async sweep() {
      const rows = await db.execute<{ workspaceId: string; jobIds: string[] }>(TO_LOOK_AT);
      for (const { workspaceId, jobIds } of rows) lookAt(workspaceId, jobIds, 0);
      return rows.map(({ workspaceId }) => workspaceId);
    },
    work,
  });

  return (workspaceId, jobIds) => {
    lookAt(workspaceId, jobIds, 0);
    wake(workspaceId);
  };
}
