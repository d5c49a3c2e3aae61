import { setTimeout as sleep } from 'node:timers/promises';
import type { Meter } from '../../runtime/meter/meter';

/** What a row counts for, apart from its output and params. */
export const ROW_BYTES = 400;

/** What each phase of a round may spend: bytes to load or to write, and processor time. */
const SHARED = { bytes: 1500 * ROW_BYTES, ms: 10 };
const APART = { bytes: 5000 * ROW_BYTES, ms: 25 };
/** How long a round that commits apart may keep the main thread. */
const SLICE_MS = 10;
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
  const outgrown = new Set<string>();
  let sliceMs = 0;

  return {
    isShared: !apartFor,
    mostBytes: limits.bytes,
    outgrown,
    isSpent: () => spent.bytes >= limits.bytes || spent.ms >= limits.ms,

    /** Each phase has a budget of its own, so that an early one cannot starve the later ones. */
    beginPhase() {
      spent.bytes = 0;
      spent.ms = 0;
    },

    spend(bytes: number) {
      spent.bytes += bytes;
    },

    measure<T>(workspaceId: string, work: () => T): T {
      const began = performance.now();
      try {
        return meter.measure(workspaceId, work);
      } finally {
        const tookMs = performance.now() - began;
        spent.ms += tookMs;
        sliceMs += tookMs;
      }
    },

    /** Whether this round may work on something of this size, such as a run. If not, the workspace's next round is apart. */
    allows(workspaceId: string, bytes: number): boolean {
      if (!isLarge(bytes)) return true;
      outgrown.add(workspaceId);
      return apartFor !== undefined;
    },

    /** Check it between pieces of work, and await `pause` if it is true. */
    mustPause: () => apartFor !== undefined && sliceMs >= SLICE_MS,
    async pause() {
      if (apartFor) await Promise.race([meter.slice(apartFor, 'first'), sleep(LONGEST_PAUSE_MS, 0, { ref: false })]);
      sliceMs = 0;
    },
  };
}

export type Budget = ReturnType<typeof createBudget>;
