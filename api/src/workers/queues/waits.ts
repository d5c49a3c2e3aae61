import { type Queryable, queues, workers } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { usualServer } from '../../runs/dispatch/queue-rules';
import { isGuarded, meets, missingFrom, type Requirements } from '../../runs/dispatch/requirements';
import { groupBy } from '../../runtime/by-key';
import type { Settings } from '../../runtime/settings';
import { memo } from '../../workspaces/access/memo';
import { QUEUES_CHANGED } from '../../workspaces/changes/topics';
import type { WorkspacesApp } from '../../workspaces/feature';
import { isLeased } from '../leases';
import { HEARTBEAT_TIMEOUT_MS } from '../timing';

export const isSilent = sql<boolean>`${workers.seenAt} < now() - ${sql.raw(`interval '${HEARTBEAT_TIMEOUT_MS} ms'`)}`;

export type QueueSetup = ReturnType<Awaited<ReturnType<typeof readSetups>>['of']>;

/** How a workspace's queues are set up, and how many outside workers take tasks from each. */
export async function readSetups(db: Queryable, workspaceId: string) {
  const [rows, online] = await Promise.all([
    db.select().from(queues).where(eq(queues.workspaceId, workspaceId)),
    db
      .select({ queues: workers.queues, capabilities: workers.capabilities })
      .from(workers)
      .where(and(eq(workers.workspaceId, workspaceId), isLeased, eq(workers.state, 'ONLINE'), sql`not ${isSilent}`)),
  ]);
  const byName = new Map(rows.map((row) => [row.name, row]));
  const served = groupBy(
    online.flatMap(({ queues, capabilities }) => {
      const offered = new Set(capabilities);
      return queues.map((queue) => ({ queue, offered }));
    }),
    ({ queue }) => queue,
  );
  return {
    names: [...byName.keys(), ...served.keys()],
    of: (name: string) => ({
      name,
      servedBy: byName.get(name)?.servedBy ?? usualServer(name),
      limit: byName.get(name)?.limit ?? null,
      version: byName.get(name)?.version ?? 0,
      workers: served.get(name)?.length ?? 0,
      /** Of each of those workers. */
      capabilities: (served.get(name) ?? []).map(({ offered }) => offered),
    }),
  };
}

export const lacksWorker = ({ servedBy, capabilities }: QueueSetup, requires: Requirements, trusted: boolean) =>
  servedBy === 'OUTSIDE' ? !capabilities.some((offered) => meets(offered, requires)) : !trusted && !isGuarded(requires);

const shellWord = (text: string) => (/^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export const workerCommand = ({ url }: Settings, queue: string) =>
  `belfry worker --url ${shellWord(url)} --token TOKEN${queue === 'default' ? '' : ` --queue ${shellWord(queue)}`}`;

/** Returns the function that says why a ready task has not started. */
export function waitExplainer(app: Pick<WorkspacesApp, 'database' | 'settings' | 'signals' | 'workspaces'>) {
  const setups = memo(app.signals, QUEUES_CHANGED, (workspaceId) => readSetups(app.database.db, workspaceId));

  return async (workspaceId: string, name: string, requires: Requirements): Promise<string> => {
    const queue = (await setups(workspaceId)).of(name);
    const workspace = await app.workspaces.byId(workspaceId);
    if (lacksWorker(queue, requires, workspace?.trusted ?? false)) {
      const command = workerCommand(app.settings, name);
      if (queue.servedBy === 'OUTSIDE') {
        const missing = [...new Set(queue.capabilities.flatMap((offered) => missingFrom(offered, requires)))];
        const lack = missing.length > 0 ? ` No worker that is online there has "${missing.join('" and "')}".` : '';
        return `Waiting for a worker on the queue "${name}".${lack} Start one with: ${command}`;
      }
      const how = name === 'default' ? 'Start' : `Switch the queue "${name}" to outside workers, and start`;
      return `Waiting for a worker of this workspace's own, since it may not run commands on the server. ${how} one with: ${command}`;
    }
    if (queue.limit !== null)
      return `Waiting for a slot in the queue "${name}", whose limit is ${queue.limit} at once.`;
    if (queue.servedBy === 'OUTSIDE') return `Waiting for a free slot at a worker on the queue "${name}".`;
    const quota = workspace?.quotas
      ? `, where this workspace's limit is ${workspace.quotas.runningTasks} at once on each server`
      : '';
    return `Waiting for a free slot at the built-in worker${quota}.`;
  };
}
