import { attempts, backfills, incidentEntries, incidents, jobs, logChunks, runKeys, runs, tasks } from '@belfry/db';
import { and, eq, gt, gte, inArray, isNotNull, isNull, lt, lte, min, ne, not, or, type SQL, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import { NIL } from 'uuid';
import { onlyRegular } from '../runs/health';
import type { Cleanup } from './cleanups';
import { anyRow, deleteAll, inWorkspace, oldIds, type RetentionScope } from './expiry';
import { deletePage } from './pages';

/** What a run has that can be too large for one transaction. It goes after the run, so that a repair finds all or nothing. */
const PARTS = [tasks, attempts, logChunks];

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

/** Deletes a step's worth of these runs with their keys, and returns the ids of those that are gone. */
const deleteRuns = (scope: RetentionScope, ids: string[]) =>
  scope.db.transaction(async (tx) => {
    const listed = inWorkspace(runs, scope, inArray(runs.id, ids));
    await deletePage(tx, runs, and(listed, lt(runs.endedAt, scope.cutoff)), scope.rows);
    const left = new Set((await tx.select({ id: runs.id }).from(runs).where(listed)).map(({ id }) => id));
    const gone = ids.filter((id) => !left.has(id));
    // A slot's key can go too: what keeps an old slot from firing again is the job's `nextFireAt`.
    await tx.delete(runKeys).where(inWorkspace(runKeys, scope, inArray(runKeys.runId, gone)));
    return gone;
  });

async function* deleteParts(scope: RetentionScope, table: (typeof PARTS)[number], runIds: string[]): Cleanup {
  if (runIds.length > 0) yield* deleteAll(scope, table, inWorkspace(table, scope, inArray(table.runId, runIds)));
}

/** Deletes what a crash left of runs that are gone. This steps through the table's index a run at a time, oldest first. */
async function* deleteOrphans(scope: RetentionScope, table: (typeof PARTS)[number]): Cleanup {
  const { db, workspaceId, cutoff, rows } = scope;
  const nextRun = (after: SQL) =>
    sql`(select run_id from ${table} where workspace_id = ${workspaceId} and run_id > ${after} order by run_id limit 1)`;
  for (let after: string | undefined = NIL; after; ) {
    const page: { id: string; old: boolean | null }[] = await db.execute(sql`
      with recursive owners (id) as (
        select ${nextRun(sql`${after}`)} union all select ${nextRun(sql`owners.id`)} from owners where id is not null
      )
      select id, (select ${lt(runs.createdAt, cutoff)} from ${runs} where workspace_id = ${workspaceId} and id = owners.id) as old
      from owners where id is not null limit ${rows}`);
    yield 0;
    yield* deleteParts(
      scope,
      table,
      page.filter(({ old }) => old === null).map(({ id }) => id),
    );
    const last: (typeof page)[number] | undefined = page[rows - 1];
    after = last?.old === false ? undefined : last?.id;
  }
}

/** Deletes the runs that ended before the cutoff and that nothing needs, with their tasks, attempts, logs and keys. */
export async function* deleteOldRuns(scope: RetentionScope): Cleanup {
  const needed = or(await neededBySchedule(scope), neededByRun(scope), neededByIncident(scope));
  for await (const ids of oldIds(scope, runs, runs.createdAt)) {
    // The page is read again until nothing goes: a step may not hold all of it, and a child goes only after its parent.
    for (let mayGoOn = true; mayGoOn; ) {
      const expired = await scope.db
        .select({ id: runs.id })
        .from(runs)
        .where(inWorkspace(runs, scope, inArray(runs.id, ids), lt(runs.endedAt, scope.cutoff), sql`not ${needed}`));
      const gone =
        expired.length === 0
          ? []
          : await deleteRuns(
              scope,
              expired.map(({ id }) => id),
            );
      mayGoOn = gone.length > 0;
      yield gone.length;
      for (const table of PARTS) yield* deleteParts(scope, table, gone);
    }
  }
  for (const table of PARTS) yield* deleteOrphans(scope, table);
}
