import type { clockState } from '@belfry/db';
import { type SQL, sql } from 'drizzle-orm';
import { type Clock, monotonicClock } from './clock';

/** The clocks that a server can read. Tests give it their own. */
export interface MachineClocks {
  /** The time of day, which jumps when the machine's clock is set. */
  wall(): number;
  monotonic: Clock;
  /** An expression for the database's time of day. */
  database(): SQL;
}

export const realClocks: MachineClocks = {
  wall: Date.now,
  monotonic: monotonicClock,
  database: () => sql`clock_timestamp()`,
};

/** What the jumps that Belfry has followed have left behind. The table explains each field. */
export type Jumps = Omit<typeof clockState.$inferSelect, 'id' | 'confirmedAt' | 'databaseAt'>;

/**
 * Belfry's time. It is the machine's time of day until that jumps, and then goes on evenly from where it was.
 * `upkeep/clock` decides when to follow a jump.
 */
export interface ServerClock extends Clock {
  machine: MachineClocks;
  jumps: Jumps;
  /** How far the machine's time of day is ahead of Belfry's time. Zero unless it has jumped. */
  machineAhead(): number;
  /** Sets the clock forward or back. A timer that is pending keeps the length of its wait. */
  move(by: number): void;
}

/** Two clocks that differ by no more than this agree. */
export const TOLERANCE_MS = 3000;

export function createServerClock(machine: MachineClocks): ServerClock {
  const { wall, monotonic } = machine;
  let offset = wall() - monotonic.now();
  let moved = 0;

  function now() {
    const [timeOfDay, elapsed] = [wall(), monotonic.now()];
    if (Math.abs(timeOfDay - elapsed - offset) <= TOLERANCE_MS) offset = timeOfDay - elapsed;
    return elapsed + offset;
  }

  return {
    machine,
    jumps: { skew: 0, repeatFrom: null, repeatUntil: null, trustedAt: null, distrustUntil: null },
    now,
    at(instant, callback) {
      const movedBefore = moved;
      const due = () => instant + moved - movedBefore;
      const arm = (): (() => void) =>
        monotonic.at(due() - offset, () => {
          if (now() >= due()) callback();
          else cancel = arm();
        });
      let cancel = arm();
      return () => cancel();
    },
    machineAhead() {
      const ahead = wall() - now();
      return Math.abs(ahead) > TOLERANCE_MS ? ahead : 0;
    },
    move(by) {
      offset += by;
      moved += by;
    },
  };
}
