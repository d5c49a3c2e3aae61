import { runKeys, runs } from '@belfry/db';
import { and, eq, isNull } from 'drizzle-orm';
import { limitExceeded } from '../../runtime/errors';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { StartRequest } from '../types';

interface RunCount {
  /** At the last count, plus those started since. Ends are not subtracted, so this only ever errs upwards. */
  stored: number;
  starting: number;
  countedAt: number;
  counting: Promise<void> | null;
}

const RECOUNT_MS = 2000;

/** Starts the key of the one run that records a job's refusal, which is stored although the workspace is full. */
export const STORAGE_FULL_KEY = 'full:';

/**
 * The gate for every new run: an untrusted workspace's quotas of storage and of unfinished runs. It counts the runs only
 * when its estimate is old or at the limit.
 */
export function createRunQuota({
  database,
  suspensions,
  workspaces,
}: Pick<WorkspacesApp, 'database' | 'suspensions' | 'workspaces'>) {
  const counts = new Map<string, RunCount>();

  async function count(workspaceId: string, known: RunCount) {
    try {
      known.stored = await database.db.$count(runs, and(eq(runs.workspaceId, workspaceId), isNull(runs.endedAt)));
      known.countedAt = performance.now();
    } finally {
      known.counting = null;
    }
  }

  /** A start whose key has been used makes no run. */
  const isRepeat = async ({ workspaceId, jobId, key }: StartRequest) =>
    key !== undefined &&
    (await database.db.$count(
      runKeys,
      and(eq(runKeys.workspaceId, workspaceId), eq(runKeys.jobId, jobId), eq(runKeys.key, key)),
    )) > 0;

  return async function withinQuota<T>(request: StartRequest, start: () => Promise<T>): Promise<T> {
    const { workspaceId } = request;
    suspensions.refuse(workspaceId);
    const workspace = await workspaces.byId(workspaceId);
    if (!workspace?.quotas || request.key?.startsWith(STORAGE_FULL_KEY)) return start();
    // A child is part of work that was accepted, for which there is the reserve.
    if (!request.parent || suspensions.hasOverflowed(workspaceId)) {
      try {
        await workspaces.requireRoom(workspace);
      } catch (error) {
        if (await isRepeat(request)) return start();
        throw error;
      }
    }
    const endsAtOnce = request.first && 'type' in request.first && request.first.type === 'drop';
    if (endsAtOnce) return start();
    const most = workspace.quotas.unfinishedRuns;
    const known = counts.get(workspaceId) ?? {
      stored: 0,
      starting: 0,
      countedAt: Number.NEGATIVE_INFINITY,
      counting: null,
    };
    counts.set(workspaceId, known);
    const isFull = () => known.stored + known.starting >= most;
    if (isFull() || performance.now() - known.countedAt > RECOUNT_MS) {
      known.counting ??= count(workspaceId, known);
      await known.counting;
    }
    if (isFull()) {
      if (await isRepeat(request)) return start();
      throw limitExceeded(`This workspace is at its limit of ${most} unfinished runs.`);
    }
    known.starting++;
    try {
      const started = await start();
      known.stored++;
      return started;
    } finally {
      known.starting--;
    }
  };
}
