import { runs } from '@belfry/db';
import { type AnyColumn, type SQL, sql } from 'drizzle-orm';
import { endOfPeriod } from '../definition/dates';
import type { JobDefinition } from '../definition/types';
import type { RunHead, RunTrigger } from '../engine/types';
import type { StartRequest } from './types';

// Which runs decide whether a job is healthy. Incidents, deadlines, `after`, forecasts, backtests and pages all ask here.
//
// A run is for a period: its slot, up to the next one, or its day. It counts for the instant of its creation or, if the
// period was over by then, for the period's end. Of two runs, the one that counts for the later instant decides.

/** A run, as far as its order among the job's runs goes. A slot that never got a run has no id. */
export interface RunOrder extends Pick<RunHead, 'scheduledFor' | 'createdAt' | 'countsUntil'> {
  id: string | null;
}

export const orderOf = ({ id, scheduledFor, createdAt, countsUntil }: RunOrder): RunOrder => ({
  id,
  scheduledFor,
  createdAt,
  countsUntil,
});

/** Every run is regular except tests and backfills, which are kept apart from the job's own work. */
export const isRegular = ({ trigger }: { trigger: RunTrigger }) => trigger !== 'TEST' && trigger !== 'BACKFILL';

/** The same as a condition, on `runs` or an alias of it. */
export const onlyRegular = ({ trigger }: { trigger: AnyColumn } = runs) => sql`${trigger} not in ('TEST', 'BACKFILL')`;

/** The end of a new run's period. Null for a run that does not count: a test, a backfill, or a run for a future date. */
export function countsUntilOf(job: JobDefinition, start: StartRequest, createdAt: number): number | null {
  if (!isRegular(start)) return null;
  if (start.countsUntil !== undefined) return start.countsUntil;
  return endOfPeriod(job, start.scheduledFor ?? null, createdAt, start.date);
}

/** Null for a run that does not count. */
export const countsFor = ({ createdAt, countsUntil }: RunOrder) =>
  countsUntil === null ? null : Math.min(createdAt, countsUntil);

/** Whether the run was created before its period was over. */
export const isOnTime = (run: RunOrder) => countsFor(run) === run.createdAt;

/** Whether the run is `other`, or decides the job's health in its place. Runs that do not count come first, by slot. */
export function isAtOrAfter(run: RunOrder, other: RunOrder): boolean {
  if ((run.countsUntil === null) !== (other.countsUntil === null)) return other.countsUntil === null;
  const isNewer = (run.id ?? '') >= (other.id ?? '');
  // Ids are compared rather than instants, which are out of order after the clock has been set back.
  if (run.id !== null && other.id !== null && isOnTime(isNewer ? run : other)) return isNewer;
  const instantOf = (one: RunOrder) => countsFor(one) ?? one.scheduledFor ?? one.createdAt;
  return instantOf(run) === instantOf(other) ? isNewer : instantOf(run) > instantOf(other);
}

/** Whether a success makes up for a failure. Each slot of a backfill has to succeed for itself. */
export const makesUpFor = (success: RunOrder, failure: RunOrder) =>
  isAtOrAfter(success, failure) && (success.countsUntil !== null || success.scheduledFor === failure.scheduledFor);

/** Of these runs, the one that comes after all others. */
export const latestOf = <Run extends RunOrder>(all: readonly Run[]) =>
  all.reduce<Run | undefined>((latest, run) => (!latest || isAtOrAfter(run, latest) ? run : latest), undefined);

/**
 * A run has failed from its first failure until it succeeds, also while it goes on, is being repaired or gets cancelled.
 * Undefined leaves the stored result as it is.
 */
export function resultOf({ state, memory }: RunHead): 'SUCCESS' | 'FAILED' | undefined {
  if (state === 'SUCCESS') return state;
  return state === 'FAILED' || memory.failure !== undefined ? 'FAILED' : undefined;
}

/** The conditions by which `latestRunId` can choose. */
export const LATEST = {
  /** A skipped slot says nothing about the job. */
  run: sql`state <> 'SKIPPED'`,
  success: sql`state = 'SUCCESS'`,
  /** The job is failing if this run's result is FAILED. */
  result: sql`result is not null`,
};

/** After this many runs in a row for past periods, the runs before them are no longer looked at. */
const RUNS_SEARCHED = 1000;

/**
 * `latestOf` as a subquery: the id of the latest of a job's runs that count and meet the condition. It usually reads
 * one row. It writes `job_id between`, because with `=` the planner may scan all of the workspace's runs.
 */
export function latestRunId(workspaceId: SQL | string, jobId: SQL, condition: SQL): SQL<string | null> {
  const newest = (count: number) => sql`
    select id, created_at, counts_until from runs
    where workspace_id = ${workspaceId} and job_id between ${jobId} and ${jobId} and counts_until is not null and ${condition}
    order by job_id desc, id desc limit ${sql.raw(String(count))}`;
  return sql`(
    select case when created_at <= counts_until then id else (
      select id from (${newest(RUNS_SEARCHED)}) recent where recent.created_at <= newest.created_at
      order by least(created_at, counts_until) desc, id desc limit 1) end
    from (${newest(1)}) newest)`;
}

/** Upgrades the runs inside JSON that was stored before runs had `countsUntil`. Each counts for its creation. */
export const withCountsUntil = <T>(stored: object, counts = true): T =>
  JSON.parse(JSON.stringify(stored), (_, value) =>
    value?.createdAt === undefined || value.scheduledFor === undefined
      ? value
      : { ...value, countsUntil: counts && isRegular(value) ? value.createdAt : null },
  );
