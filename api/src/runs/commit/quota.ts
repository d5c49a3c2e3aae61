import { runKeys, runs } from '@belfry/db';
import { and, eq, isNull } from 'drizzle-orm';
import { limitExceeded } from '../../runtime/errors';
import type { WorkspacesApp } from '../../workspaces/feature';
import type { StartRequest } from '../types';

interface Tally {
  /** At the last count, plus those started since. Ends are not subtracted, so this only ever errs upwards. */
  stored: number;
  starting: number;
  countedAt: number;
  counting: Promise<void> | null;
}

const RECOUNT_MS = 2000;

/** Holds an untrusted workspace to its unfinished runs, counting only when the estimate is old or at the limit. */
export function createRunQuota({ database, workspaces }: Pick<WorkspacesApp, 'database' | 'workspaces'>) {
  const tallies = new Map<string, Tally>();

  async function count(workspaceId: string, tally: Tally) {
    try {
      tally.stored = await database.db.$count(runs, and(eq(runs.workspaceId, workspaceId), isNull(runs.endedAt)));
      tally.countedAt = performance.now();
    } finally {
      tally.counting = null;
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
    const most = (await workspaces.byId(workspaceId))?.quotas?.unfinishedRuns;
    if (most === undefined) return start();
    const tally = tallies.get(workspaceId) ?? {
      stored: 0,
      starting: 0,
      countedAt: Number.NEGATIVE_INFINITY,
      counting: null,
    };
    tallies.set(workspaceId, tally);
    const isFull = () => tally.stored + tally.starting >= most;
    if (isFull() || performance.now() - tally.countedAt > RECOUNT_MS) {
      tally.counting ??= count(workspaceId, tally);
      await tally.counting;
    }
    if (isFull()) {
      if (await isRepeat(request)) return start();
      throw limitExceeded(`This workspace is at its limit of ${most} unfinished runs.`);
    }
    tally.starting++;
    try {
      const started = await start();
      tally.stored++;
      return started;
    } finally {
      tally.starting--;
    }
  };
}
