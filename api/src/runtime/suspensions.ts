import { setMaxListeners } from 'node:events';
import { type Database, suspensions } from '@belfry/db';
import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Alarms } from './alarms';
import type { Clock } from './clock';
import { Refusal } from './errors';

type Suspension = typeof suspensions.$inferSelect;

const suspended = (reason?: string) =>
  new Refusal('SUSPENDED', `The administrator has suspended this workspace${reason ? `: ${reason}` : '.'}`);

/** Which workspaces are suspended. It is read before any work starts, and kept in memory, so asking costs nothing. */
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
  const resumedAt = new Map<string, number>();
  const controllers = new Map<string, AbortController>();
  const reads = { begun: 0, applied: 0 };

  async function refresh() {
    const read = ++reads.begun;
    const rows = await database.reserved.select().from(suspensions);
    if (read < reads.applied) return;
    reads.applied = read;
    const before = current;
    current = new Map(rows.map((row) => [row.workspaceId, row]));
    for (const id of current.keys()) controllers.get(id)?.abort(suspended());
    const resumed = [...before.keys()].filter((id) => !current.has(id));
    for (const id of resumed) {
      controllers.delete(id);
      resumedAt.set(id, clock.now());
    }
    if (resumed.length > 0) alarms.wakeAll();
  }

  await refresh();
  return {
    refresh,
    get: (workspaceId: string) => current.get(workspaceId),
    has: (workspaceId: string) => current.has(workspaceId),
    ids: () => [...current.keys()],
    /** The condition for a query that finds due work, and for the one that says when more will be due. */
    leaveOut: (workspaceId: SQLWrapper): SQL =>
      current.size === 0 ? sql`true` : sql`${workspaceId} <> all(${sql.param([...current.keys()])}::uuid[])`,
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
