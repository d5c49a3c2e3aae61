import type { Transaction } from '@belfry/db';
import type { Runtime } from '../../runtime/runtime';
import type { JobOccurrence } from '../decide/types';

const RETRY_MS = 1000;

/** What one check of a workspace has found. */
export interface Findings<O extends JobOccurrence['occurrence'] = JobOccurrence['occurrence']> {
  items: JobOccurrence<O>[];
  /** When to check again: the instants at which a wait or run that is going on now will pass its limit. */
  later: number[];
}

/**
 * Runs one tick's work in a transaction for each workspace, so that one's trouble holds up no other. Returns the
 * earliest instant that any asked for, or a moment from now if one failed. `about` names the work to its admins.
 */
export async function forEachWorkspace(
  app: Pick<Runtime, 'database' | 'supervisor'>,
  about: string,
  workspaceIds: Iterable<string>,
  work: (tx: Transaction, workspaceId: string) => Promise<{ next?: number }>,
): Promise<{ next: number; failed: boolean }> {
  let next = Infinity;
  let failed = false;
  for (const workspaceId of new Set(workspaceIds)) {
    const done = await app.supervisor
      .watch(about, workspaceId)
      .run(() => app.database.db.transaction((tx) => work(tx, workspaceId)));
    failed ||= !done;
    next = Math.min(next, done?.next ?? Infinity);
  }
  return { next, failed };
}

/** What a tick returns. Work that failed is still due, and must not be tried again at once. */
export function nextTick(app: Pick<Runtime, 'clock'>, due: number | null | undefined, failed: boolean): number | null {
  if (failed) return app.clock.now() + RETRY_MS;
  return due === undefined || due === Infinity ? null : due;
}
