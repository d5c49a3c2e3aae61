import { afterCommit, lanes, logChunks, records, runs, type Transaction, workspaces } from '@belfry/db';
import { and, eq, gt, inArray, isNotNull, isNull, notInArray, or } from 'drizzle-orm';
import { MINUTE } from '../definition/duration';
import { typesThat } from '../notifications/channels/catalogue';
import type { RunsApp } from '../runs/feature';
import type { Runtime } from '../runtime/runtime';
import { type Cleanup, scheduleCleanups } from './cleanups';
import { deleteAll } from './expiry';
import { CHUNKS_A_STEP } from './old-runs';
import { tenantTables } from './tables';

const ERASURE = 'erasure';

/** Cancelling a run takes a minute at most. */
const LONGEST_CANCEL = 2 * MINUTE;
/** A delivery or a log write that was under way can still add rows, so the erasure is repeated for this long. */
const REPEAT_FOR = 10 * MINUTE;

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

/** Cancels the unfinished runs, and returns whether there were any. Only deleting their rows would leave their processes running. */
export async function* cancelRuns(
  app: Pick<RunsApp, 'database' | 'runs'>,
  workspaceId: string,
): AsyncGenerator<void, boolean> {
  for (let after: string | undefined; ; ) {
    const page = await app.database.db
      .select({ id: runs.id })
      .from(runs)
      .where(and(eq(runs.workspaceId, workspaceId), isNull(runs.endedAt), after ? gt(runs.id, after) : undefined))
      .orderBy(runs.id)
      .limit(200);
    if (page.length === 0) return after !== undefined;
    await Promise.allSettled(page.map(({ id }) => app.runs.command(workspaceId, id, { type: 'abort' })));
    after = page.at(-1)?.id;
    yield;
  }
}

async function* erase(app: RunsApp, workspaceId: string, deletedFor: number): Cleanup {
  const { db } = app.database;
  if ((yield* cancelRuns(app, workspaceId)) && deletedFor < LONGEST_CANCEL) {
    return app.alarms.wake(ERASURE, app.clock.now() + 1000);
  }
  // Until a pager has been told that its alerts are resolved, keep the records that raised them, and the rate limits.
  const own = eq(records.workspaceId, workspaceId);
  const pagers = typesThat('keepsAlertsOpen');
  const resolving = (await db.$count(records, and(own, isNotNull(records.dueAt), inArray(records.medium, pagers)))) > 0;
  if (resolving)
    yield* deleteAll(db, records, and(own, or(isNull(records.medium), notInArray(records.medium, pagers))));
  for (const table of tenantTables) {
    if (resolving && (table === records || table === lanes)) continue;
    yield* deleteAll(db, table, eq(table.workspaceId, workspaceId), table === logChunks ? CHUNKS_A_STEP : undefined);
  }
  if (!resolving && deletedFor >= REPEAT_FOR) await db.delete(workspaces).where(eq(workspaces.id, workspaceId));
}

/** Erases every row of the workspaces that have been deleted, and last the workspace's own row. */
export function scheduleErasure(app: RunsApp) {
  scheduleCleanups(app, ERASURE, MINUTE, async (now) => {
    const deleted = await app.database.db.select().from(workspaces).where(isNotNull(workspaces.deletedAt));
    return deleted.map(({ id, deletedAt }) => [id, () => erase(app, id, now - (deletedAt ?? now))]);
  });
}
