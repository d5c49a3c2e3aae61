import { epochMsText, type Queryable, runs } from '@belfry/db';
import { and, eq, isNull } from 'drizzle-orm';
import type postgres from 'postgres';
import type { Command } from '../../engine/types';
import type { CurrentJob } from '../../jobs/feature';
import { type MaintenanceWindow, readWindows } from '../../jobs/maintenance-windows';
import { groupBy } from '../../runtime/by-key';
import type { Budget } from '../commit/budget';
import { byKey, type RunRef } from '../commit/cache';
import type { JobRef, Start } from '../commit/requests';
import { RUN_MEMORY } from '../shapes';
import { admit, type Candidate, isHeldTestOrBackfill, MOST_MISSED_SLOTS } from './admission';
import { waitForWindow } from './windows';

const WANTED = `json_to_recordset($1::text::json) as w ("workspaceId" uuid, "jobId" uuid)`;
const UNFINISHED = `workspace_id = w."workspaceId" and job_id = w."jobId" and ended_at is null`;
const WAITING = `${UNFINISHED} and state = 'QUEUED' and waits_for is null and parent_run_id is null`;
const COLUMNS = `id, state, trigger, reason, ${epochMsText('scheduled_for')} as "scheduledFor"`;

const LOCK_JOBS = `
  select w."jobId",
    (select revision from jobs where workspace_id = w."workspaceId" and id = w."jobId" for no key update) as revision
  from ${WANTED}`;

/**
 * The runs that have begun, and only as many waiting runs as one decision could begin or drop. A run that is still at
 * version 1 has not been repaired by a person, so the cancellation of its backfill applies to it.
 */
const READ_CANDIDATES = `
  select w."jobId", c.* from ${WANTED}, lateral (
    select ${COLUMNS}, backfill_id as "backfillId", null::int as parallelism, false as cancelled, memory from runs
      where ${UNFINISHED} and state > 'QUEUED' and started_at is not null and parent_run_id is null
    union all (select ${COLUMNS}, null, null, false, null from runs
      where ${WAITING} and backfill_id is null order by backfill_id, id limit ${2 * MOST_MISSED_SLOTS})
    union all select r.* from backfills b, lateral (
        select ${COLUMNS}, backfill_id, b.parallelism, b.cancelled_at is not null and version = 1, null from runs
        where ${WAITING} and backfill_id = b.id order by id limit b.parallelism) r
      where b.workspace_id = w."workspaceId" and b.job_id = w."jobId"
  ) c limit $2`;

/** What reading and deciding a candidate counts for. */
const CANDIDATE_BYTES = 200;

type CandidateRow = Omit<Candidate, 'held'> & { jobId: string; memory: string | null };

const READ_BACKFILLS = `
  select b.* from ${WANTED}, lateral (
    select id, parallelism, cancelled_at is not null as cancelled
    from backfills where workspace_id = w."workspaceId" and job_id = w."jobId" offset 0) b`;

/** During a maintenance window, the scheduled runs wait for it to end, and the others are admitted without them. */
function admitOrHold(job: CurrentJob, candidates: Candidate[], window: MaintenanceWindow | undefined, now: number) {
  const { definition } = job.latest;
  if (!window) return admit(definition, candidates, now);
  const isScheduled = (run: Candidate) => run.state === 'QUEUED' && run.trigger === 'SCHEDULE';
  const commands = admit(
    definition,
    candidates.filter((run) => !isScheduled(run)),
    now,
  );
  for (const run of candidates.filter(isScheduled)) commands.set(run.id, waitForWindow(window));
  return commands;
}

/**
 * The candidates of as many jobs as the round has room for, and the ids of the other jobs. A decision takes all of a job's, so
 * a round that commits apart reads those of its first job however many they are.
 */
async function readCandidates(sql: postgres.ISql, jobs: CurrentJob[], budget: Budget) {
  const read = (some: CurrentJob[], most: number | null) => {
    const refs = JSON.stringify(some.map(({ workspaceId, id }) => ({ workspaceId, jobId: id })));
    return sql.unsafe<CandidateRow[]>(READ_CANDIDATES, [refs, most], { prepare: true }).execute();
  };
  const most = budget.mostBytes / CANDIDATE_BYTES;
  const rows = await read(jobs, most + 1);
  let end = rows.length > most ? jobs.findIndex(({ id }) => id === rows[most]?.jobId) : jobs.length;
  const [first] = jobs;
  const isLarge = end === 0 && first && budget.allows(first.workspaceId, rows.length * CANDIDATE_BYTES);
  if (isLarge) end = 1;
  const unread = new Set(jobs.slice(end).map(({ id }) => id));
  return { unread, byJob: groupBy(isLarge ? await read([first], null) : rows, (row) => row.jobId) };
}

function storedCandidate(row: CandidateRow): Candidate {
  const memory = row.memory ? RUN_MEMORY.decode(JSON.parse(row.memory)) : {};
  return { ...row, held: isHeldTestOrBackfill({ ...row, memory }) };
}

/**
 * Locks the jobs for the rest of the transaction, and returns the commands for their waiting runs, `starts` included.
 * Runs are only admitted under this lock, which is what enforces `overlap` across servers.
 * A job that has changed since it was read is given to `defer` instead, and so is one that the round has no room for.
 */
export async function admitRuns(
  sql: postgres.ISql,
  jobs: CurrentJob[],
  starts: Start[],
  now: number,
  budget: Budget,
  defer: (job: JobRef, isStale: boolean) => void,
): Promise<(RunRef & JobRef & { command: Command })[]> {
  const refs = jobs.map(({ workspaceId, id }) => ({ workspaceId, jobId: id })).sort(byKey((ref) => ref.jobId));
  const query = <Row extends object>(text: string) =>
    sql.unsafe<Row[]>(text, [JSON.stringify(refs)], { prepare: true }).execute();
  const [locked, stored, windowOver, backfills] = await Promise.all([
    query<{ jobId: string; revision: number | null }>(LOCK_JOBS),
    readCandidates(sql, jobs, budget),
    readWindows(
      sql,
      jobs.map((job) => job.workspaceId),
      now,
      now,
    ),
    starts.some(({ start }) => start.backfillId)
      ? query<{ id: string; parallelism: number; cancelled: boolean }>(READ_BACKFILLS)
      : [],
  ]);
  const backfillOf = new Map(backfills.map((backfill) => [backfill.id, backfill]));
  const newcomers = new Map<string, Candidate[]>(jobs.map((job) => [job.id, []]));
  for (const { runId, start } of starts) {
    const backfill = backfillOf.get(start.backfillId ?? '');
    newcomers.get(start.jobId)?.push({
      id: runId,
      state: 'QUEUED',
      trigger: start.trigger,
      reason: null,
      scheduledFor: start.scheduledFor ?? null,
      backfillId: start.backfillId ?? null,
      parallelism: backfill?.parallelism ?? null,
      held: false,
      cancelled: backfill?.cancelled ?? false,
    });
  }
  const revisions = new Map(locked.map(({ jobId, revision }) => [jobId, revision]));
  return jobs.flatMap((job) => {
    const { workspaceId, id: jobId } = job;
    const isStale = revisions.get(jobId) !== job.revision;
    if (isStale || stored.unread.has(jobId)) {
      defer({ workspaceId, jobId }, isStale);
      return [];
    }
    const { name, tags } = job.latest.definition;
    const commands = budget.measure(workspaceId, () => {
      const older = (stored.byJob.get(jobId) ?? []).map(storedCandidate).sort((a, b) => (a.id < b.id ? -1 : 1));
      return admitOrHold(
        job,
        [...older, ...(newcomers.get(jobId) ?? [])],
        windowOver({ workspaceId, name, tags }),
        now,
      );
    });
    return [...commands].map(([runId, command]) => ({ workspaceId, jobId, runId, command }));
  });
}

/** Admission runs just after the commit that ends a run. This finds the jobs for which a crash may have prevented that. */
export const jobsWithWaitingRuns = (db: Queryable): Promise<JobRef[]> =>
  db
    .selectDistinct({ workspaceId: runs.workspaceId, jobId: runs.jobId })
    .from(runs)
    .where(and(isNull(runs.endedAt), eq(runs.state, 'QUEUED'), isNull(runs.waitsFor), isNull(runs.parentRunId)));
