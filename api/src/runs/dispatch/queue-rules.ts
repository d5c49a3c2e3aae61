import { queues } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { JobsApp } from '../../jobs/feature';
import { paced } from '../../runtime/pace';
import type { WorkspaceFacts } from '../../workspaces/access/access';
import { QUEUES_CHANGED } from '../../workspaces/changes/topics';
import type { AttachedWorker } from '../types';
import type { ReadyListKey } from './ready-list';
import { isGuarded, meets } from './requirements';

/** Who may take a workspace's tasks, and how many at once. */
export interface QueueRules {
  workspace: WorkspaceFacts;
  queues: Map<string, typeof queues.$inferSelect>;
}

export const limitOf = (rules: QueueRules, queue: string) => rules.queues.get(queue)?.limit ?? null;

export const usualServer = (queue: string) => (queue === 'default' ? 'BUILT_IN' : 'OUTSIDE');

export function mayServe(
  { serves, capabilities }: AttachedWorker,
  { workspaceId, queue, requires }: ReadyListKey,
  rules: QueueRules,
): boolean {
  if ((serves && serves.workspaceId !== workspaceId) || !meets(capabilities, requires)) return false;
  const servedBy = rules.queues.get(queue)?.servedBy ?? usualServer(queue);
  if (serves === null) return servedBy === 'BUILT_IN' && (rules.workspace.trusted || isGuarded(requires));
  return servedBy === 'OUTSIDE' && serves.queues.includes(queue);
}

const CHANGES_APART_MS = 100;

/** Cached until `QUEUES_CHANGED`, or for a moment if that is lost. */
export function createQueueRules({ database, workspaces, signals }: JobsApp, onChange: () => Promise<void>) {
  const changes = paced(CHANGES_APART_MS, () => onChange().catch(() => {}));
  const cache = new LRUCache<string, Promise<QueueRules['queues']>>({ max: 10_000, ttl: 5000, ttlResolution: 0 });
  signals.on(QUEUES_CHANGED, (workspaceId) => {
    if (workspaceId) cache.delete(workspaceId);
    else cache.clear();
    changes.poke();
  });

  function read(workspaceId: string) {
    const reading = database.db
      .select()
      .from(queues)
      .where(eq(queues.workspaceId, workspaceId))
      .then((rows) => new Map(rows.map((row) => [row.name, row])));
    cache.set(workspaceId, reading);
    reading.catch(() => cache.delete(workspaceId));
    return reading;
  }

  /** Null for a workspace that is gone. */
  return async (workspaceId: string): Promise<QueueRules | null> => {
    const workspace = await workspaces.byId(workspaceId);
    return workspace && { workspace, queues: await (cache.get(workspaceId) ?? read(workspaceId)) };
  };
}
