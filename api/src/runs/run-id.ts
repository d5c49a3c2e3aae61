import { randomBytes } from 'node:crypto';
import { runs } from '@belfry/db';
import { and, gte, lt } from 'drizzle-orm';
import { v7 } from 'uuid';
import type { Jumps } from '../runtime/server-clock';

// A run's id begins with the instant of its creation, so the primary key also serves to find runs by time, and the
// greatest id is the newest run. That must hold after the clock has gone back too. So while it repeats a stretch of time,
// the ids are packed, still in order, into one second just after the stretch's end.

/** Longer than a server can take to learn of a jump, or to store its time. */
const MARGIN_MS = 10_000;
const SEQUENCES = 2 ** 32;

/** The part of an id that stands for an instant in a repeated stretch. Null for any other instant. */
function packed(instant: number, { repeatFrom, repeatUntil }: Jumps) {
  if (repeatFrom === null || repeatUntil === null) return null;
  const msecs = repeatUntil + MARGIN_MS;
  if (instant < repeatFrom - MARGIN_MS || instant > msecs + 1000) return null;
  return { msecs: msecs + Math.floor(instant / SEQUENCES), seq: instant % SEQUENCES };
}

let sequence = 0;

export function runIdAt(createdAt: number, jumps: Jumps): string {
  sequence = (sequence + 1) % SEQUENCES;
  const repeated = packed(createdAt, jumps);
  if (!repeated) return v7({ msecs: createdAt, seq: sequence });
  // The id ends with these bytes, so the sequence still orders the runs of one millisecond.
  const random = randomBytes(16).fill(0, 10, 11);
  random.writeUInt32BE(sequence, 11);
  return v7({ ...repeated, random });
}

export const firstIdAt = (instant: number, jumps: Jumps) =>
  v7({ ...(packed(instant, jumps) ?? { msecs: Math.max(0, instant), seq: 0 }), random: new Uint8Array(16) });

/** The runs created from `from` up to, but not at, `to`. */
export const createdBetween = (jumps: Jumps, from?: number | null, to?: number | null) =>
  and(
    from == null ? undefined : gte(runs.id, firstIdAt(from, jumps)),
    to == null ? undefined : lt(runs.id, firstIdAt(to, jumps)),
  );
