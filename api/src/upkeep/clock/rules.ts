import { DAY, HOUR } from '../../definition/duration';
import { type Jumps, TOLERANCE_MS } from '../../runtime/server-clock';

/** A leap forward that is shorter than this cannot cost history that matters. */
const LEAP_MS = HOUR;
/** A leap is distrusted for its own length, up to this. */
export const LONGEST_DISTRUST_MS = 7 * DAY;
/** The end of a repeated stretch rises by at least this with each jump back, so that its keys and ids are new. */
const NEW_STRETCH_MS = 1000;

/** What a starting server can know of the time. */
interface Readings {
  wall: number;
  database: number;
  /** Belfry's time and the database's, when a server last stored them. */
  confirmedAt: number;
  databaseAt: number;
}

/**
 * `time` is where Belfry's time has got to since it was last stored. `jump` is set if the clocks of both the machine and
 * the database say otherwise. If only the machine's does, the server starts at `time` and treats that as a fresh jump.
 */
export function timeAtStart({ wall, database, confirmedAt, databaseAt }: Readings): { time: number; jump: number } {
  const latest = confirmedAt + Math.max(0, database - databaseAt);
  if (wall >= confirmedAt - TOLERANCE_MS && wall <= latest + TOLERANCE_MS) return { time: wall, jump: 0 };
  return { time: latest, jump: Math.abs(wall - database) <= TOLERANCE_MS ? wall - latest : 0 };
}

/** Belfry did not see the time from `from` to `to` pass. It was down, or the clock is wrong, and it cannot tell which. */
export function afterLeap(jumps: Jumps, from: number, to: number): Jumps {
  const next = { ...jumps };
  if (to > (jumps.repeatUntil ?? Infinity)) next.repeatFrom = null;
  const distrustUntil = to + Math.min(to - from, LONGEST_DISTRUST_MS);
  if (to - from < LEAP_MS || distrustUntil <= (jumps.distrustUntil ?? 0)) return next;
  return { ...next, trustedAt: from, distrustUntil };
}

export function afterJump(jumps: Jumps, from: number, to: number): Jumps {
  const by = to - from;
  const distrustUntil = jumps.distrustUntil === null ? null : jumps.distrustUntil + by;
  const next = { ...jumps, skew: jumps.skew + by, distrustUntil };
  if (by > 0) {
    const leapt = afterLeap(next, from, to);
    // No time has passed, so a leap that was distrusted before the jump still is.
    return from < (jumps.distrustUntil ?? 0) ? { ...leapt, trustedAt: jumps.trustedAt } : leapt;
  }
  return { ...next, repeatFrom: to, repeatUntil: Math.max(from, (jumps.repeatUntil ?? 0) + NEW_STRETCH_MS) };
}

/** The instant up to which the age of history may be counted. */
export const trustedTime = ({ trustedAt, distrustUntil }: Jumps, now: number) =>
  now < (distrustUntil ?? 0) ? Math.min(now, trustedAt ?? now) : now;
