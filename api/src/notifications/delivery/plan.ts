import { MINUTE } from '../../definition/duration';
import type { Abilities, Channel, Rate } from '../channels/channel';

/** What servers share about one address: a row of `lanes`. */
export interface Pace {
  tried: number[];
  told: number[];
  heldUntil: number | null;
  digestAt: number | null;
}

export type Manner = Pick<Channel, 'rates'> & Pick<Abilities, 'takesEveryMessage'>;

export interface Plan<T> {
  /** Each is one try: a single record, or several as a digest. */
  messages: T[][];
  pace: Pace;
  /** When something that had to wait may go. */
  next: number | null;
}

const STORM = 10;
/** A service counts when requests arrive, and they do not all take equally long. */
const MARGIN = 100;

const rateAllowsAt = (tried: number[], rates: Rate[]) =>
  Math.max(0, ...rates.map(({ count, perMs }) => (tried.at(-count) ?? -Infinity) + perMs + MARGIN));

/** Before this instant, nothing goes to the address. */
export const opensAt = (pace: Pace, { rates = [] }: Manner) =>
  Math.max(pace.heldUntil ?? 0, pace.digestAt ?? 0, rateAllowsAt(pace.tried, rates));

/** Which of the due records, oldest first, go now in at most `slots` tries, within the service's rate and past a storm. */
export function plan<T extends { createdAt: number }>(
  before: Pace,
  manner: Manner,
  due: T[],
  slots: number,
  now: number,
): Plan<T> {
  const pace = { ...before, told: before.told.filter((at) => at > now - MINUTE) };
  const remembered = Math.max(0, ...(manner.rates ?? []).map(({ count }) => count));
  const waiting = [...due];
  const messages: T[][] = [];

  function send(count: number) {
    messages.push(waiting.splice(0, count));
    if (remembered > 0) pace.tried = [...pace.tried, now].slice(-remembered);
    if (!manner.takesEveryMessage) pace.told = [...pace.told, now];
  }

  for (let oldest = waiting[0]; oldest && messages.length < slots; oldest = waiting[0]) {
    const opens = opensAt(pace, manner);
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
