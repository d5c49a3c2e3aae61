import { storageStates, storedBytesOf, workspaces } from '@belfry/db';
import { and, eq, inArray } from 'drizzle-orm';
import type { Runtime } from '../../runtime/runtime';
import type { WorkspaceFacts } from '../access/access';
import { factsOf, notDeleted } from '../directory';
import { MEGABYTE, NEVER_FULL, type StorageState, stateAt } from './levels';
import { troublesOf } from './messages';

export interface Measure {
  bytes: number;
  quota: number;
  state: StorageState;
}

export const quotaOf = ({ quotas }: WorkspaceFacts) => (quotas?.storageMegabytes ?? Infinity) * MEGABYTE;

/** Reads what these workspaces store, and records each level that has changed. Of several servers, one tells the admins. */
export async function measureStorage(
  { database: { db }, supervisor, suspensions }: Pick<Runtime, 'database' | 'supervisor' | 'suspensions'>,
  workspaceIds: string[],
): Promise<Map<string, Measure>> {
  const { level, timesFull, fullAt } = storageStates;
  const rows = await db
    .select({ workspace: workspaces, bytes: storedBytesOf(workspaces.id), stored: { level, timesFull, fullAt } })
    .from(workspaces)
    .leftJoin(storageStates, eq(storageStates.workspaceId, workspaces.id))
    .where(and(inArray(workspaces.id, workspaceIds), notDeleted));

  async function record(workspaceId: string, before: StorageState, state: StorageState) {
    const { count } = await db
      .insert(storageStates)
      .values({ workspaceId, ...state })
      .onConflictDoUpdate({
        target: storageStates.workspaceId,
        set: state,
        setWhere: and(eq(level, before.level), eq(timesFull, before.timesFull)),
      });
    return count > 0;
  }

  const measures = new Map<string, Measure>();
  for (const { workspace, bytes, stored } of rows) {
    const [before, quota] = [stored ?? NEVER_FULL, quotaOf(factsOf(workspace))];
    const state = stateAt(before, bytes, quota);
    measures.set(workspace.id, { bytes, quota, state });
    if (state !== before && (await record(workspace.id, before, state))) {
      for (const trouble of troublesOf(workspace, [before, state], bytes, quota))
        supervisor.tellAdmins({ ...trouble, level: 'warn' });
    }
    if ((state.level === 'RESERVE_SPENT') !== suspensions.hasOverflowed(workspace.id)) await suspensions.refresh();
  }
  return measures;
}
