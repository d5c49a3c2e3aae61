import DataLoader from 'dataloader';
import type { Schedule } from '../definition/cron';
import type { Meter } from '../runtime/meter/meter';
import { createPacer } from '../runtime/meter/pacer';

// A workspace decides how many jobs and slots a trigger goes through, and what each costs. These cut such work into pieces.
// An `account` is whom the meter charges: see ../runtime/meter/README.md.

/** How many rows to read before anything is known of what they cost. */
export const FIRST_PIECE = 20;
/** Enough for the commit loop to have its next round waiting. */
const REQUESTS_AT_ONCE = 500;
const SLOTS_AT_ONCE = 100;

/**
 * Makes a request of the commit loop for each item, in order and a few hundred at a time. One that fails holds up no
 * other, and its error is thrown at the end. Returns false if `goOn` stopped it before that.
 */
export async function inPieces<T>(
  meter: Pick<Meter, 'slice'>,
  account: string,
  items: readonly T[],
  goOn: () => boolean | Promise<boolean>,
  request: (item: T) => Promise<unknown>,
): Promise<boolean> {
  const errors: unknown[] = [];
  let from = 0;
  for (; from < items.length && (await goOn()); from += REQUESTS_AT_ONCE) {
    const piece = items.slice(from, from + REQUESTS_AT_ONCE);
    const made = await createPacer(meter, account).map(piece, (item) =>
      request(item).catch((error) => errors.push(error)),
    );
    await Promise.all(made);
  }
  if (errors.length > 0) throw errors[0];
  return from >= items.length;
}

/** The first items whose costs add up to `most` at most, and the very first in any case. */
export function firstWithin<T>(items: readonly T[], most: number, costOf: (item: T) => number): T[] {
  let cost = 0;
  const end = items.findIndex((item, index) => {
    cost += costOf(item);
    return index > 0 && cost > most;
  });
  return items.slice(0, end < 0 ? undefined : end);
}

/** `schedule.between`, which waits for a new slice of the meter every 100 slots. */
export async function listSlots(
  meter: Pick<Meter, 'slice'>,
  account: string,
  schedule: Schedule,
  [after, until, limit]: Parameters<Schedule['between']>,
): Promise<number[]> {
  const slots: number[] = [];
  for (let asked = 0; slots.length === asked && asked < limit; ) {
    asked = Math.min(asked + SLOTS_AT_ONCE, limit);
    await meter.slice(account);
    slots.push(...schedule.between(slots.at(-1) ?? after, until, asked - slots.length));
  }
  return slots;
}

/** Joins the small statements that many workspaces make at the same moment, as at midnight, into a few. */
export function batched<K, V>(load: (keys: readonly K[]) => Promise<V[]>): (key: K) => Promise<V> {
  const loader = new DataLoader(load, { cache: false, maxBatchSize: 200, batchScheduleFn: setImmediate });
  return (key) => loader.load(key);
}
