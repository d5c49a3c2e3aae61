import { attempts, backfills, incidentEntries, incidents, jobs, logChunks, runKeys, runs, tasks } from '@belfry/db';
import { and, eq, gt, gte, inArray, isNotNull, isNull, lt, lte, min, ne, not, or, type SQL, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import { NIL } from 'uuid';
import { onlyRegular } from '../runs/health';
import type { Cleanup } from './cleanups';
import { anyRow, deleteAll, inWorkspace, oldIds, type RetentionScope } from './expiry';

const TASKS_A_STEP = 5000;
const RUNS_A_PAGE = 500;
/** A chunk of a log holds up to 256 KB. */
export const CHUNKS_A_STEP = 200;

const other = alias(runs, 'other');

/** A job's health and the jobs after it depend on its latest run, result, success and slot, however long ago those were. */
async function neededBySchedule(scope: RetentionScope) {
  const [waiting] = await scope.db
    .select({ slot: min(runs.scheduledFor) })
    .from(runs)
    .where(inWorkspace(runs, scope, eq(runs.state, 'QUEUED'), eq(runs.waitsFor, 'upstream')));
  const ofJob = and(eq(other.jobId, runs.jobId), onlyRegular(other));
  const newer = anyRow(
    other,
    scope,
    ofJob,
    gt(other.id, runs.id),
    sql`${other.countsUntil} >= least(${runs.createdAt}, ${runs.countsUntil})`,
    or(isNull(runs.result), isNotNull(other.result)),
    or(ne(runs.state, 'SUCCESS'), eq(other.state, 'SUCCESS')),
  );
  const laterSlot = anyRow(
    other,
    scope,
    ofJob,
    gt(other.scheduledFor, runs.scheduledFor),
    waiting?.slot ? lte(other.scheduledFor, waiting.slot) : undefined,
  );
  return and(
    onlyRegular(runs),
    anyRow(jobs, scope, eq(jobs.id, runs.jobId), isNull(jobs.deletedAt)),
    or(not(newer), and(isNotNull(runs.scheduledFor), not(laterSlot))),
  );
}

/** A run is kept while its parent exists or a child is recent, since repairing either changes the other; and while its backfill is unfinished. */
const neededByRun = (scope: RetentionScope) =>
  or(
    anyRow(other, scope, eq(other.id, runs.parentRunId)),
    anyRow(other, scope, eq(other.parentRunId, runs.id), or(isNull(other.endedAt), gte(other.endedAt, scope.cutoff))),
    anyRow(other, scope, eq(other.jobId, runs.jobId), eq(other.backfillId, runs.backfillId), isNull(other.endedAt)),
    anyRow(backfills, scope, eq(backfills.id, runs.backfillId), isNull(backfills.filledAt)),
  );

const neededByIncident = (scope: RetentionScope) =>
  anyRow(
    incidents,
    scope,
    isNull(incidents.closedAt),
    eq(incidents.jobId, runs.jobId),
    or(
      eq(incidents.runId, runs.id),
      anyRow(
        incidentEntries,
        scope,
        eq(incidentEntries.incidentId, incidents.id),
        eq(incidentEntries.kind, 'OPENED'),
        eq(incidentEntries.runId, runs.id),
      ),
    ),
  );

function inSteps(expired: { id: string; taskCounts: number[] }[]): string[][] {
  const steps: string[][] = [];
  let size = TASKS_A_STEP;
  for (const { id, taskCounts } of expired) {
    if (size >= TASKS_A_STEP) {
      steps.push([]);
      size = 0;
    }
    steps.at(-1)?.push(id);
    size += taskCounts.reduce((sum, count) => sum + count, 0);
  }
  return steps;
}

/** A run and its tasks go in one transaction, so that a repair finds all of it or none. */
async function* deleteRuns(scope: RetentionScope, ids: string[]): Cleanup {
  await scope.db.transaction(async (tx) => {
    const stillOld = await tx
      .select({ id: runs.id })
      .from(runs)
      .where(inWorkspace(runs, scope, inArray(runs.id, ids), lt(runs.endedAt, scope.cutoff)))
      .for('update', { skipLocked: true });
    const locked = stillOld.map(({ id }) => id);
    // A slot's key can go too: what keeps an old slot from firing again is the job's `nextFireAt`.
    for (const table of [runKeys, attempts, tasks]) {
      await tx.delete(table).where(inWorkspace(table, scope, inArray(table.runId, locked)));
    }
    await tx.delete(runs).where(inWorkspace(runs, scope, inArray(runs.id, locked)));
  });
  yield;
}

/**
 * Deletes the logs of runs that are gone. They are too large for their run's transaction, and must not go before it,
 * since the run may be repaired at the last moment. This steps through their index a run at a time, oldest first.
 */
async function* deleteOrphanedLogs(scope: RetentionScope): Cleanup {
  const { db, workspaceId, cutoff } = scope;
  const nextRun = (after: SQL) =>
    sql`(select run_id from log_chunks where workspace_id = ${workspaceId} and run_id > ${after} order by run_id limit 1)`;
  for (let after: string | undefined = NIL; after; ) {
    const page: { id: string; old: boolean | null }[] = await db.execute(sql`
      with recursive logged (id) as (
        select ${nextRun(sql`${after}`)} union all select ${nextRun(sql`logged.id`)} from logged where id is not null
      )
      select id, (select ${lt(runs.createdAt, cutoff)} from ${runs} where workspace_id = ${workspaceId} and id = logged.id) as old
      from logged where id is not null limit ${RUNS_A_PAGE}`);
    const gone = page.filter(({ old }) => old === null).map(({ id }) => id);
    yield* deleteAll(db, logChunks, inWorkspace(logChunks, scope, inArray(logChunks.runId, gone)), CHUNKS_A_STEP);
    const last = page[RUNS_A_PAGE - 1];
    after = last?.old === false ? undefined : last?.id;
    yield;
  }
}

/** Deletes the runs that ended before the cutoff and that nothing needs, with their tasks, attempts, logs and keys. */
export async function* deleteOldRuns(scope: RetentionScope): Cleanup {
  const needed = or(await neededBySchedule(scope), neededByRun(scope), neededByIncident(scope));
  for await (const ids of oldIds(scope, runs, runs.createdAt)) {
    const expired = await scope.db
      .select({ id: runs.id, taskCounts: runs.taskCounts })
      .from(runs)
      .where(inWorkspace(runs, scope, inArray(runs.id, ids), lt(runs.endedAt, scope.cutoff), sql`not ${needed}`));
    for (const step of inSteps(expired)) yield* deleteRuns(scope, step);
    yield;
  }
  yield* deleteOrphanedLogs(scope);
}
