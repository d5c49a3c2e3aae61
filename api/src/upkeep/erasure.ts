import { afterCommit, lanes, records, runs, type Transaction, tasks, workspaces } from '@belfry/db';
import { and, eq, gt, inArray, isNotNull, isNull, notInArray, or, type SQL, sql } from 'drizzle-orm';
import { MINUTE } from '../definition/duration';
import { typesThat } from '../notifications/channels/catalogue';
import type { RunsApp } from '../runs/feature';
import type { Runtime } from '../runtime/runtime';
import { type Cleanup, scheduleCleanups } from './cleanups';
import { deleteAll } from './expiry';
import { tenantTables } from './tables';

const ERASURE = 'erasure';

/** Cancelling a run takes a minute at most. */
const LONGEST_CANCEL = 2 * MINUTE;
/** A delivery or a log write that was under way can still add rows, so the erasure is repeated for this long. */
const REPEAT_FOR = 10 * MINUTE;
/** Cancelling a run writes a row for each of its tasks. */
const TASKS_A_STEP = 2000;

/** Locks everyone out of the workspace, and has it erased once `tx` has committed. */
export async function markDeleted(
  { alarms }: Pick<Runtime, 'alarms'>,
  tx: Transaction,
  workspaceId: string,
  now: number,
) {
  await tx.update(workspaces).set({ deletedAt: now }).where(eq(workspaces.id, workspaceId));
  afterCommit(tx, () => alarms.wake(ERASURE, now));
}

/** Cancels the unfinished runs, or `only` some of them, and returns whether there were any. */
export async function* cancelRuns(
  app: Pick<RunsApp, 'database' | 'runs'>,
  workspaceId: string,
  only?: SQL,
): AsyncGenerator<number, boolean> {
  for (let after: string | undefined; ; ) {
    const page = await app.database.db
      .select({ id: runs.id, taskCounts: runs.taskCounts })
      .from(runs)
      .where(and(eq(runs.workspaceId, workspaceId), isNull(runs.endedAt), only, after ? gt(runs.id, after) : undefined))
      .orderBy(runs.id)
      .limit(200);
    if (page.length === 0) return after !== undefined;
    const step: string[] = [];
    let size = 0;
    for (const { id, taskCounts } of page) {
      if (size >= TASKS_A_STEP) break;
      step.push(id);
      size += taskCounts.reduce((sum, count) => sum + count, 0);
    }
    await Promise.allSettled(step.map((id) => app.runs.command(workspaceId, id, { type: 'abort' })));
    after = step.at(-1);
    yield 0;
  }
}

async function* erase(app: RunsApp, workspaceId: string, deletedFor: number, rows: number): Cleanup {
  const { db } = app.database;
  // Only deleting these runs would leave their processes running. The others need no cancelling, which would add rows.
  const onWorkers = sql`${runs.id} = any(array(select run_id from ${tasks}
    where workspace_id = ${workspaceId} and attempt_state = 'RUNNING' and worker_id is not null))`;
  if ((yield* cancelRuns(app, workspaceId, onWorkers)) && deletedFor < LONGEST_CANCEL) {
    return app.alarms.wake(ERASURE, app.clock.now() + 1000);
  }
  // Until a pager has been told that its alerts are resolved, keep the records that raised them, and the rate limits.
  const own = eq(records.workspaceId, workspaceId);
  const pagers = typesThat('keepsAlertsOpen');
  const resolving = (await db.$count(records, and(own, isNotNull(records.dueAt), inArray(records.medium, pagers)))) > 0;
  if (resolving)
    yield* deleteAll({ db, rows }, records, and(own, or(isNull(records.medium), notInArray(records.medium, pagers))));
  // Runs go first, since one that is unfinished would go on without its job.
  for (const table of new Set([runs, ...tenantTables])) {
    if (resolving && (table === records || table === lanes)) continue;
    yield* deleteAll({ db, rows }, table, eq(table.workspaceId, workspaceId));
  }
  if (!resolving && deletedFor >= REPEAT_FOR) await db.delete(workspaces).where(eq(workspaces.id, workspaceId));
}

/** Erases every row of the workspaces that have been deleted, and last the workspace's own row. */
export function scheduleErasure(app: RunsApp) {
  scheduleCleanups(app, ERASURE, MINUTE, async (now) => {
    const deleted = await app.database.db.select().from(workspaces).where(isNotNull(workspaces.deletedAt));
    return deleted.map(({ id, deletedAt }) => ({
      account: id,
      part: '',
      start: (rows) => erase(app, id, now - (deletedAt ?? now), rows),
    }));
  });
}
