import { LRUCache } from 'lru-cache';
import { badInput } from '../runtime/errors';
import { scheduleOf } from './cron';
import { DAY } from './duration';
import type { JobDefinition } from './types';
import { zoneOf } from './zones';

export interface RunDates {
  date: string;
  previousDate: string;
}

type Calendar = Pick<JobDefinition, 'schedule' | 'timezone'>;

/** Infinity if there is no later slot, no schedule, or one that can no longer be read. */
export function slotAfter({ schedule, timezone }: { schedule?: string | null; timezone: string }, instant: number) {
  try {
    return (schedule && scheduleOf(schedule, timezone).next(instant)) || Infinity;
  } catch {
    return Infinity;
  }
}

/** A day is counted from 1970-01-01. */
const localDay = (instant: number, timezone: string) =>
  Math.floor((instant + zoneOf(timezone).offsetAt(instant)) / DAY);

const dayTexts = new LRUCache<number, string>({
  max: 1000,
  memoMethod: (day) => new Date(day * DAY).toISOString().slice(0, 10),
});

const formatDay = (day: number) => dayTexts.memo(day);

/** Refuses anything but a real date as YYYY-MM-DD, at `path`. */
export function parseDay(text: string, path: string): number {
  const day = /^(19[7-9]|2\d\d)\d-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY : Number.NaN;
  if (Number.isInteger(day) && formatDay(day) === text) return day;
  throw badInput({ path, message: `"${text.slice(0, 40)}" is not a date from 1970 on, written as YYYY-MM-DD.` });
}

/** The first instant that is not before the day, even where daylight saving skips midnight. */
export const startOfDay = (day: number, timezone: string) =>
  scheduleOf('@daily', timezone)
    .between((day - 2) * DAY, (day + 3) * DAY, 5)
    .find((midnight) => localDay(midnight, timezone) >= day) ?? day * DAY;

function datesOf({ schedule, timezone }: Calendar, day: number, slot: number | null): RunDates {
  const previous = schedule ? scheduleOf(schedule, timezone).latest((slot ?? startOfDay(day, timezone)) - 1) : null;
  return {
    date: formatDay(day),
    previousDate: formatDay(previous === null ? day - 1 : localDay(previous, timezone)),
  };
}

const manualDates = new WeakMap<Calendar, RunDates & { day: number }>();

/** A run without a slot uses `date`, else today; its previous slot is then the last one before that day. */
export function runDates(definition: Calendar, slot: number | null, now: number, date?: string | null): RunDates {
  if (date != null) return datesOf(definition, parseDay(date, 'date'), null);
  const day = localDay(slot ?? now, definition.timezone);
  if (slot !== null) return datesOf(definition, day, slot);
  let known = manualDates.get(definition);
  if (known?.day !== day) {
    known = { ...datesOf(definition, day, null), day };
    manualDates.set(definition, known);
  }
  return { date: known.date, previousDate: known.previousDate };
}

/**
 * The last instant of the period that a run is for: that of `date` if it has passed, else the one before the next slot,
 * else a day from now. Null for a date that has not begun.
 */
export function endOfPeriod(definition: Calendar, slot: number | null, now: number, date?: string | null) {
  if (date != null) {
    const [day, today] = [parseDay(date, 'date'), localDay(now, definition.timezone)];
    if (day !== today) return day < today ? startOfDay(day + 1, definition.timezone) - 1 : null;
  }
  const next = slotAfter(definition, slot ?? now);
  return (next === Infinity ? now + DAY : next) - 1;
}
