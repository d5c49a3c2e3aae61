import { type Queryable, runs } from '@belfry/db';
import { and, isNotNull, notInArray } from 'drizzle-orm';
import type { Tick } from '../runtime/alarms';
import type { RunRef } from './commit/cache';
import type { Request } from './commit/requests';

const PAGE = 1000;
const RETRY_MS = 1000;

/** Resolves with whether the run changed. It does not wait for a workspace that is put off. */
const wake = (submit: (request: Request) => void, { workspaceId, runId }: RunRef) =>
  new Promise<boolean>((done) => {
    const unchanged = () => done(false);
    submit({
      kind: 'command',
      workspaceId,
      runId,
      command: { type: 'wake' },
      resolve: ({ changed }) => done(changed),
      reject: unchanged,
      onPutOff: unchanged,
    });
  });

/** Wakes the runs whose timers are due: retries, timeouts and waits. The commit loop reports those that fail. */
export const runTimers =
  (db: Queryable, submit: (request: Request) => void): Tick =>
  async (now) => {
    /** Workspaces of which no due run could be woken. They are left out, so that they cannot fill every page. */
    const stuck: string[] = [];
    while (true) {
      const earliest = await db
        .select({ workspaceId: runs.workspaceId, runId: runs.id, wakeAt: runs.wakeAt })
        .from(runs)
        .where(and(isNotNull(runs.wakeAt), stuck.length > 0 ? notInArray(runs.workspaceId, stuck) : undefined))
        .orderBy(runs.wakeAt)
        .limit(PAGE);
      const due = earliest.filter(({ wakeAt }) => wakeAt !== null && wakeAt <= now);
      if (due.length === 0) {
        const next = earliest[0]?.wakeAt ?? null;
        return stuck.length > 0 ? Math.min(next ?? Infinity, now + RETRY_MS) : next;
      }
      const changed = await Promise.all(due.map((run) => wake(submit, run)));
      const moving = new Set(due.filter((_, i) => changed[i]).map((run) => run.workspaceId));
      stuck.push(...new Set(due.map((run) => run.workspaceId).filter((id) => !moving.has(id))));
    }
  };
