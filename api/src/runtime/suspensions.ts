import { setMaxListeners } from 'node:events';
import { type Database, storageStates, suspensions, workspaces } from '@belfry/db';
import { and, eq, getTableColumns, isNull, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Alarms } from './alarms';
import type { Clock } from './clock';
import { Refusal } from './errors';

type Suspension = typeof suspensions.$inferSelect;

const suspended = (reason?: string) =>
  new Refusal('SUSPENDED', `The administrator has suspended this workspace${reason ? `: ${reason}` : '.'}`);

/**
 * Which workspaces are suspended. It is read before any work starts, and kept in memory, so asking costs nothing. The
 * background work of one whose storage has overflowed is on hold too, but its callers are still served.
 */
export async function loadSuspensions({
  clock,
  database,
  alarms,
}: {
  clock: Clock;
  database: Database;
  alarms: Alarms;
}) {
  let current = new Map<string, Suspension>();
  let overflowed = new Set<string>();
  let onHold = new Set<string>();
  const resumedAt = new Map<string, number>();
  const controllers = new Map<string, AbortController>();
  const reads = { begun: 0, applied: 0 };

  async function refresh() {
    const read = ++reads.begun;
    // Deletion ends a suspension, since the workspace's runs must then end and its alerts be resolved.
    const rows = await database.reserved
      .select(getTableColumns(suspensions))
      .from(suspensions)
      .innerJoin(workspaces, and(eq(workspaces.id, suspensions.workspaceId), isNull(workspaces.deletedAt)));
    const spent = await database.reserved.select().from(storageStates).where(eq(storageStates.level, 'RESERVE_SPENT'));
    if (read < reads.applied) return;
    reads.applied = read;
    const before = onHold;
    current = new Map(rows.map((row) => [row.workspaceId, row]));
    overflowed = new Set(spent.map((row) => row.workspaceId));
    onHold = new Set([...current.keys(), ...overflowed]);
    for (const id of current.keys()) controllers.get(id)?.abort(suspended());
    for (const id of before) if (!current.has(id) && controllers.get(id)?.signal.aborted) controllers.delete(id);
    const resumed = [...before].filter((id) => !onHold.has(id));
    for (const id of resumed) resumedAt.set(id, clock.now());
    if (resumed.length > 0) alarms.wakeAll();
  }

  await refresh();
  return {
    refresh,
    get: (workspaceId: string) => current.get(workspaceId),
    /** Whether its background work is on hold, for either reason. */
    isOnHold: (workspaceId: string) => onHold.has(workspaceId),
    hasOverflowed: (workspaceId: string) => overflowed.has(workspaceId),
    overflowed: () => [...overflowed],
    ids: () => [...current.keys()],
    /** The condition for a query that finds due work, and for the one that says when more will be due. */
    leaveOut: (workspaceId: SQLWrapper): SQL =>
      onHold.size === 0 ? sql`true` : sql`${workspaceId} <> all(${sql.param([...onHold])}::uuid[])`,
    /** Throws SUSPENDED if it is. Background work that meets this must leave its item due. */
    refuse(workspaceId: string, { withReason } = { withReason: true }) {
      const suspension = current.get(workspaceId);
      if (suspension) throw suspended(withReason ? suspension.reason : undefined);
    },
    /** Aborts, with SUSPENDED, once the workspace is suspended. */
    signalOf(workspaceId: string): AbortSignal {
      let controller = controllers.get(workspaceId);
      if (!controller) {
        controller = new AbortController();
        setMaxListeners(0, controller.signal);
        controllers.set(workspaceId, controller);
        if (current.has(workspaceId)) controller.abort(suspended());
      }
      return controller.signal;
    },
    /** When this server last saw it resumed, if it has. */
    resumedAt: (workspaceId: string) => resumedAt.get(workspaceId),
  };
}

export type Suspensions = Awaited<ReturnType<typeof loadSuspensions>>;
