import { setTimeout as sleep } from 'node:timers/promises';
import type { Meter } from '../../runtime/meter/meter';
import type { Pieces } from '../../runtime/meter/pacer';

/** What a row counts for, apart from its output and params. */
export const ROW_BYTES = 400;

/** What each phase of a round may spend: bytes to load or to write, and processor time. */
const SHARED = { bytes: 1500 * ROW_BYTES, ms: 10 };
const APART = { bytes: 5000 * ROW_BYTES, ms: 25 };
/** How long a round that commits apart may keep the main thread. */
const SLICE_MS = 10;
/** A shared round gives up a step that takes longer. */
const LONGEST_SHARED_STEP_MS = 25;
/** How long a round waits for a job that is not in memory. Large definitions are read a few at a time. */
const PATIENCE_MS = 50;
/** A round may be in a transaction, which PostgreSQL ends after 5 s of silence. */
const LONGEST_PAUSE_MS = 500;

/** Whether a run of this weight is too large for a shared round. */
export const isLarge = (bytes: number) => bytes > SHARED.bytes;

/** Thrown for work that has to wait for a later round. It has changed nothing. */
export const NO_ROOM = new Error('The round has no room for this.');

/**
 * Counts what one round spends, and charges it to the workspaces. `apartFor` names the only workspace of a round that commits
 * apart. Such a round takes runs of any size, and gives up the main thread between pieces of work.
 */
export function createBudget(meter: Meter, apartFor: string | undefined) {
  const limits = apartFor ? APART : SHARED;
  const spent = { bytes: 0, ms: 0 };
  /** The workspaces that have work which is too large for a shared round. */
  const withLargeWork = new Set<string>();
  let sliceMs = 0;
  let transaction: { keepAlive(): Promise<unknown>; heardAt: number } | undefined;

  /** Returns the present. */
  function countSince(began: number): number {
    const now = performance.now();
    spent.ms += now - began;
    sliceMs += now - began;
    return now;
  }

  function measure<T>(workspaceId: string, work: () => T): T {
    const began = performance.now();
    try {
      return meter.measure(workspaceId, work);
    } finally {
      countSince(began);
    }
  }

  const mustPause = () => apartFor !== undefined && sliceMs >= SLICE_MS;

  async function pause() {
    if (transaction && performance.now() - transaction.heardAt > LONGEST_PAUSE_MS) {
      transaction.heardAt = performance.now();
      await transaction.keepAlive();
    }
    if (apartFor) await Promise.race([meter.slice(apartFor, 'first'), sleep(LONGEST_PAUSE_MS, 0, { ref: false })]);
    sliceMs = 0;
  }

  /** Goes on for a slice at most, and says whether the work is done. */
  function goOn(pieces: Pieces, first: IteratorResult<void, void>): boolean {
    if (first.done) return true;
    for (const until = performance.now() + SLICE_MS; performance.now() < until; ) if (pieces.next().done) return true;
    return false;
  }

  return {
    isShared: !apartFor,
    mostBytes: limits.bytes,
    withLargeWork,
    isSpent: () => spent.bytes >= limits.bytes || spent.ms >= limits.ms,

    /** Each phase has a budget of its own, so that an early one cannot starve the later ones. */
    beginPhase() {
      spent.bytes = 0;
      spent.ms = 0;
    },

    spend(bytes: number) {
      spent.bytes += bytes;
    },

    measure,

    /** Whether this round may work on something of this size, such as a run. If not, the workspace's next round is apart. */
    allows(workspaceId: string, bytes: number): boolean {
      if (!isLarge(bytes)) return true;
      withLargeWork.add(workspaceId);
      return apartFor !== undefined;
    },

    /** Rejects with NO_ROOM if a read takes long, unless a round that commits apart needs it for its first item. */
    waitFor<T>(workspaceId: string, read: Promise<T>, isFirst: boolean): Promise<T> {
      if (apartFor && isFirst) return read;
      return new Promise((resolve, reject) => {
        const timer = setTimeout(() => {
          withLargeWork.add(workspaceId);
          reject(NO_ROOM);
        }, PATIENCE_MS);
        read.then(resolve, reject).finally(() => clearTimeout(timer));
      });
    },

    /** Works through the items in order. In a shared round, NO_ROOM is thrown into work that takes too long. */
    async each<T extends object>(items: T[], workspaceOf: (item: T) => string, work: (item: T) => Pieces) {
      let [index, before] = [0, spent.ms];
      let pieces: Pieces | undefined;
      /** The meter is called once for all the items of a workspace that follow each other. */
      function goThrough(workspaceId: string) {
        let began = performance.now();
        for (let item = items[index]; item && workspaceOf(item) === workspaceId && !mustPause(); item = items[index]) {
          pieces ??= work(item);
          const isLong = spent.ms - before > LONGEST_SHARED_STEP_MS;
          if (isLong) withLargeWork.add(workspaceId);
          const isDone = goOn(pieces, isLong && !apartFor ? pieces.throw(NO_ROOM) : pieces.next());
          began = countSince(began);
          if (isDone) [index, before, pieces] = [index + 1, spent.ms, undefined];
        }
      }
      for (let item = items[0]; item; item = items[index]) {
        if (mustPause()) await pause();
        const workspaceId = workspaceOf(item);
        meter.measure(workspaceId, () => goThrough(workspaceId));
      }
    },

    /** Check it between pieces of work, and await `pause` if it is true. */
    mustPause,
    pause,
    /** From now on, pauses call `keepAlive` often enough for PostgreSQL not to end the transaction. */
    enterTransaction(keepAlive: () => Promise<unknown>) {
      transaction = { keepAlive, heardAt: performance.now() };
    },
  };
}

export type Budget = ReturnType<typeof createBudget>;
