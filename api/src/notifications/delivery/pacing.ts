import { MINUTE } from '../../definition/duration';
import type { Abilities, ChannelDriver, Rate } from '../channels/channel';

/** The recent sending to one address, which all servers share through its row of `lanes`. */
export interface LaneState {
  /** When its latest tries began, for the service's rate. */
  tried: number[];
  /** When its latest messages were sent, for noticing a storm. */
  told: number[];
  /** From Retry-After. */
  heldUntil: number | null;
  /** Set during a storm: when the next digest goes. */
  digestAt: number | null;
}

export type LaneLimits = Pick<ChannelDriver, 'rates'> & Pick<Abilities, 'takesEveryMessage'>;

export interface LanePlan<T> {
  /** Each is one try: a single record, or several as a digest. */
  messages: T[][];
  pace: LaneState;
  /** When something that had to wait may go. */
  next: number | null;
}

/** After so many messages in a minute, further ones go into a digest. */
const STORM = 10;
/** Added to each rate's period, since a service counts requests as they arrive, and some take longer than others. */
const MARGIN = 100;

const rateAllowsAt = (tried: number[], rates: Rate[]) =>
  Math.max(0, ...rates.map(({ count, perMs }) => (tried.at(-count) ?? -Infinity) + perMs + MARGIN));

/** Before this instant, nothing goes to the address. */
export const opensAt = (pace: LaneState, { rates = [] }: LaneLimits) =>
  Math.max(pace.heldUntil ?? 0, pace.digestAt ?? 0, rateAllowsAt(pace.tried, rates));

/** Whether `plan` could come to a digest, and so must be given all that is due. */
export const mayDigest = ({ told, digestAt }: LaneState, limits: LaneLimits, slots: number, now: number) =>
  digestAt !== null || (!limits.takesEveryMessage && told.filter((at) => at > now - MINUTE).length + slots > STORM);

/**
 * Chooses which of the due records to send now, oldest first, in at most `slots` tries. It keeps to the service's rate,
 * and gathers them into a digest during a storm.
 */
export function plan<T extends { createdAt: number }>(
  before: LaneState,
  limits: LaneLimits,
  due: T[],
  slots: number,
  now: number,
): LanePlan<T> {
  const pace = { ...before, told: before.told.filter((at) => at > now - MINUTE) };
  const remembered = Math.max(0, ...(limits.rates ?? []).map(({ count }) => count));
  const waiting = [...due];
  const messages: T[][] = [];

  function send(count: number) {
    messages.push(waiting.splice(0, count));
    if (remembered > 0) pace.tried = [...pace.tried, now].slice(-remembered);
    if (!limits.takesEveryMessage) pace.told = [...pace.told, now];
  }

  for (let oldest = waiting[0]; oldest && messages.length < slots; oldest = waiting[0]) {
    const opens = opensAt(pace, limits);
    if (opens > now) return { messages, pace, next: opens };
    if (pace.digestAt === null) {
      if (pace.told.length < STORM) send(1);
      else pace.digestAt = Math.min(oldest.createdAt, now) + MINUTE;
    } else if (oldest.createdAt > pace.digestAt) {
      // Nothing was waiting when the digest was due, so the storm is over.
      pace.digestAt = null;
    } else {
      pace.digestAt = waiting.length > STORM ? now + MINUTE : null;
      send(waiting.length);
    }
  }
  return { messages, pace, next: null };
}
