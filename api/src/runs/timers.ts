import { runs } from '@belfry/db';
import { and, gt, lte, sql } from 'drizzle-orm';
import { groupBy } from '../runtime/by-key';
import type { Runtime } from '../runtime/runtime';
import { RUN_TIMERS } from './commit/after-commit';
import type { Outcome } from './types';

const PAGE = 1000;
const RETRY_MS = 1000;
const SWEEP_MS = 5000;
/** A workspace's other requests wait behind its timers, so it is sent runs of about this many tasks at a time. */
const MOST_TASKS = 10_000;

interface Due {
  runId: string;
  taskCounts: number[];
}

function firstOf(due: Due[]): Due[] {
  let tasks = 0;
  return due.filter(({ taskCounts }) => {
    const fits = tasks < MOST_TASKS;
    for (const count of taskCounts) tasks += count;
    return fits;
  });
}

/**
 * Wakes the runs whose timers are due: retries, timeouts and waits. No workspace waits for another's: one whose runs are
 * being woken is left out until they are. The commit loop reports those that fail.
 */
export function startRunTimers(
  { database: { db }, alarms, clock, lifecycle, suspensions }: Runtime,
  wake: (workspaceId: string, runId: string, servedSince: number) => Promise<Outcome>,
) {
  const waking = new Map<string, Promise<void>>();
  /** Workspaces of which no run could be woken. They are sent all that is due next, or those runs would hide the rest. */
  const stuck = new Set<string>();
  /** When some of a workspace's runs were last woken, while more were due. */
  const behindAt = new Map<string, number>();
  let moves = 0;
  /** Since when this server has been up and has reached the database. */
  let upSince: number | undefined;

  async function wakeAll(workspaceId: string, due: Due[]) {
    const sent = stuck.delete(workspaceId) ? due : firstOf(due);
    const servedSince = Math.max(upSince ?? clock.now(), suspensions.resumedAt(workspaceId) ?? 0);
    const results = await Promise.allSettled(sent.map(({ runId }) => wake(workspaceId, runId, servedSince)));
    const hasMoved = results.some((result) => result.status === 'fulfilled' && result.value.changed);
    if (hasMoved) moves++;
    else if (results.some(({ status }) => status === 'rejected')) stuck.add(workspaceId);
    if (hasMoved && sent.length < due.length) behindAt.set(workspaceId, clock.now());
    else if (sent.length === due.length) behindAt.delete(workspaceId);
    waking.delete(workspaceId);
    const hasMore = hasMoved || sent.length < due.length;
    alarms.wake(RUN_TIMERS, clock.now() + (hasMore ? 0 : RETRY_MS));
  }

  async function tick(now: number) {
    const active = suspensions.leaveOut(runs.workspaceId);
    const leftOut = [...waking.keys()];
    let due: (Due & { workspaceId: string })[];
    do {
      due = await db
        .select({ workspaceId: runs.workspaceId, runId: runs.id, taskCounts: runs.taskCounts })
        .from(runs)
        .where(and(lte(runs.wakeAt, now), active, sql`${runs.workspaceId} <> all(${sql.param(leftOut)}::uuid[])`))
        .orderBy(runs.wakeAt)
        .limit(PAGE);
      for (const [workspaceId, own] of groupBy(due, (run) => run.workspaceId)) {
        leftOut.push(workspaceId);
        if (!waking.has(workspaceId)) waking.set(workspaceId, wakeAll(workspaceId, own));
      }
    } while (due.length === PAGE);
    const [next] = await db
      .select({ wakeAt: runs.wakeAt })
      .from(runs)
      .where(and(gt(runs.wakeAt, now), active))
      .orderBy(runs.wakeAt)
      .limit(1);
    return next?.wakeAt ?? null;
  }

  alarms.registerLocal(RUN_TIMERS, SWEEP_MS, async (now) => {
    upSince ??= now;
    return tick(now).catch((error) => {
      upSince = undefined;
      throw error;
    });
  });
  lifecycle.onSettle(async () => {
    for (let before = -1; before !== moves; ) {
      before = moves;
      await tick(clock.now());
      await Promise.all(waking.values());
    }
  });
  return { catchingUpSince: (instant: number) => [...behindAt].flatMap(([id, at]) => (at >= instant ? id : [])) };
}
