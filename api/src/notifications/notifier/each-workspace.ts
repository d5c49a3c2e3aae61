import { setTimeout as sleep } from 'node:timers/promises';
import type { Transaction } from '@belfry/db';
import type { Runtime } from '../../runtime/runtime';
import type { JobOccurrence } from '../decide/types';

const RETRY_MS = 1000;
/** How long a tick waits for one workspace before it leaves it to go on by itself. */
const PATIENCE_MS = 200;
const LARGEST_PIECE = 2000;

/** What one check of a workspace has found. */
export interface Findings<O extends JobOccurrence['occurrence'] = JobOccurrence['occurrence']> {
  items: JobOccurrence<O>[];
  /** When to check again: the instants at which a wait or run that is going on now will pass its limit. */
  later: number[];
}

/**
 * One transaction of a workspace's work, on at most `most` items. It returns the piece that follows it, if any, and
 * may say when its alarm is next wanted.
 */
export type Piece = (tx: Transaction, most: number) => Promise<{ rest?: Piece; next?: number }>;

/**
 * Does ticks' work for each workspace apart, so that one's trouble or backlog holds up no other. Create it before the
 * outbox, so that settling delivers what it has decided.
 */
export function createWorkspaceLoops(app: Runtime) {
  const underWay = new Set<Promise<unknown>>();
  let stopped = false;
  app.lifecycle.onSettle(async () => void (await Promise.all(underWay)));
  app.lifecycle.onStop(async () => {
    stopped = true;
    await Promise.all(underWay);
  });

  /** `about` names the work to a workspace's admins. */
  return (alarm: string, about: string) => {
    const busy = new Set<string>();
    /** For the workspaces whose pieces have failed of late. */
    const sizes = new Map<string, number>();

    async function finish(workspaceId: string, first: Piece): Promise<{ next?: number; failed?: true }> {
      let outcome: Awaited<ReturnType<Piece>> = { rest: first };
      while (outcome.rest && !stopped && !app.suspensions.isOnHold(workspaceId)) {
        const piece = outcome.rest;
        const most = sizes.get(workspaceId) ?? LARGEST_PIECE;
        const inTransaction = () => app.database.db.transaction((tx) => piece(tx, most));
        const done = await app.supervisor
          .watch(about, workspaceId)
          .run(() => app.meter.connections.hold(workspaceId, 1, inTransaction));
        const size = done ? 2 * most : Math.ceil(most / 4);
        if (size < LARGEST_PIECE) sizes.set(workspaceId, size);
        else sizes.delete(workspaceId);
        if (!done) return { failed: true };
        outcome = done;
      }
      return outcome;
    }

    return {
      /** Whether the tick should leave the workspace out. One that is still at work wakes the alarm when it ends. */
      isLeftOut: (workspaceId: string) => busy.has(workspaceId) || app.suspensions.isOnHold(workspaceId),
      /** Returns the earliest instant that any asked for, and whether one failed. */
      async serve(workspaceIds: string[], pieceOf: (workspaceId: string) => Piece) {
        const served = { next: Infinity, failed: false };
        for (const workspaceId of workspaceIds.sort((a, b) => app.meter.loadOf(a) - app.meter.loadOf(b))) {
          if (busy.has(workspaceId)) continue;
          busy.add(workspaceId);
          let isAwaited = true;
          const work: Promise<unknown> = finish(workspaceId, pieceOf(workspaceId)).then(({ next, failed }) => {
            busy.delete(workspaceId);
            underWay.delete(work);
            const now = app.clock.now();
            if (!isAwaited) return app.alarms.wake(alarm, failed ? now + RETRY_MS : (next ?? now));
            served.next = Math.min(served.next, next ?? Infinity);
            served.failed ||= failed ?? false;
          });
          underWay.add(work);
          await Promise.race([work, sleep(PATIENCE_MS, null, { ref: false })]);
          isAwaited = false;
        }
        return served;
      },
    };
  };
}

export type WorkspaceLoop = ReturnType<ReturnType<typeof createWorkspaceLoops>>;

/** What a tick returns. Work that failed is still due, and must not be tried again at once. */
export function nextTick(app: Pick<Runtime, 'clock'>, due: number, failed: boolean): number | null {
  if (failed) return app.clock.now() + RETRY_MS;
  return due === Infinity ? null : due;
}

/** The tick for work that the database says is due. `firstDue` gives each workspace's earliest instant. */
export async function serveWhatIsDue(
  app: Pick<Runtime, 'clock'>,
  loop: WorkspaceLoop,
  now: number,
  firstDue: () => Promise<{ workspaceId: string; at: number | null }[]>,
  pieceOf: (workspaceId: string) => Piece,
) {
  const read = async () => (await firstDue()).filter(({ workspaceId }) => !loop.isLeftOut(workspaceId));
  const found = await read();
  const due = found.filter(({ at }) => at !== null && at <= now).map(({ workspaceId }) => workspaceId);
  const { failed } = await loop.serve(due, pieceOf);
  const next = (due.length > 0 ? await read() : found).reduce(
    (least, { at }) => Math.min(least, at ?? least),
    Infinity,
  );
  return nextTick(app, next, failed);
}
