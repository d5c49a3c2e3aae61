import { type Queryable, runs } from '@belfry/db';
import { isNotNull } from 'drizzle-orm';
import type { Tick } from '../runtime/runtime';
import type { RunRef } from './commit/cache';
import type { Outcome } from './types';

const PAGE = 1000;
const RETRY_MS = 1000;

/** Wakes the runs whose timers are due: retries, timeouts and waits. */
export const runTimers =
  (db: Queryable, wake: (run: RunRef) => Promise<Outcome>): Tick =>
  async (now) => {
    while (true) {
      const earliest = await db
        .select({ workspaceId: runs.workspaceId, runId: runs.id, wakeAt: runs.wakeAt })
        .from(runs)
        .where(isNotNull(runs.wakeAt))
        .orderBy(runs.wakeAt)
        .limit(PAGE);
      const due = earliest.filter(({ wakeAt }) => wakeAt !== null && wakeAt <= now);
      if (due.length === 0) return earliest[0]?.wakeAt ?? null;
      const results = await Promise.allSettled(due.map(wake));
      if (results.some((result) => result.status === 'fulfilled' && result.value.changed)) continue;
      return Math.min(earliest[due.length]?.wakeAt ?? Number.POSITIVE_INFINITY, now + RETRY_MS);
    }
  };
