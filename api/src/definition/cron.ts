import { LRUCache } from 'lru-cache';
import { messageOf } from '../runtime/errors';
import { CronError, type CronFields, readFields } from './cron-fields';
import { DAY, MINUTE } from './duration';
import { isQuartz, translateQuartz } from './quartz';
import { type Zone, zoneOf } from './zones';

/** The slots of one cron expression in one time zone. */
export interface Schedule {
  /** The first slot strictly after the instant. */
  next(after: number): number | null;
  /** The latest slot at or before the instant. */
  latest(atOrBefore: number): number | null;
  /** The slots strictly after `after` and no later than `until`, oldest first, up to `limit` of them. */
  between(after: number, until: number, limit: number): number[];
  /** In its busiest hour. */
  slotsPerHour: number;
}

const ALIASES = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

/** The rarest day that cron can name, 29 February on one weekday, comes at least every 40 years. */
const HORIZON_YEARS = 41;
const HORIZON = HORIZON_YEARS * 366 * DAY;
/** More than any zone has ever moved its clocks. */
const LARGEST_SHIFT = 2 * DAY;

export function adviceOnQuartz(expression: string): string {
  try {
    return `In Belfry, write "${translateQuartz(expression)}".`;
  } catch (error) {
    return messageOf(error);
  }
}

function parse(expression: string): CronFields {
  if (expression.length > 1000) throw new CronError('A schedule has at most 1,000 characters.');
  const text = expression.trim().toLowerCase();
  if (text === '@reboot') throw new CronError('To keep something running, use "continuous: true" and no schedule.');
  if (text.startsWith('@') && !ALIASES.has(text)) {
    throw new CronError(`"${text}" is not one of ${[...ALIASES.keys()].join(', ')}.`);
  }
  const fields = (ALIASES.get(text) ?? text).split(/\s+/);
  if (isQuartz(fields)) throw new CronError(`This looks like a Quartz expression. ${adviceOnQuartz(text)}`);
  if (fields.length === 5) return readFields(['0', ...fields]);
  if (fields.length === 6) return readFields(fields);
  throw new CronError(
    'A schedule has five fields (minute, hour, day of the month, month, weekday), as in "30 6 * * 1-5", or six with seconds first.',
  );
}

/** The first time of day that matches, at or after `from`. Both are in seconds. */
function nextTime({ hours, minutes, seconds }: CronFields, from: number): number | undefined {
  for (const hour of hours) {
    if ((hour + 1) * 3600 <= from) continue;
    for (const minute of minutes) {
      const start = hour * 3600 + minute * 60;
      if (start + 60 <= from) continue;
      for (const second of seconds) if (start + second >= from) return start + second;
    }
  }
  return undefined;
}

const WEEKDAY_OF_DAY_0 = 4;
/** The calendar repeats every 400 years. */
const FOUR_CENTURIES = 146_097 * DAY;

/** `Date.UTC` would read a year below 100 as one of the 1900s. */
const startOfMonth = (year: number, month: number) => Date.UTC(year + 400, month - 1) - FOUR_CENTURIES;

/** The first local time that matches, at or after `from`. Local times are given in milliseconds, as if they were UTC. */
function nextLocalTime(fields: CronFields, from: number): number | null {
  const firstYear = new Date(from).getUTCFullYear();
  for (let year = firstYear; year <= firstYear + HORIZON_YEARS; year++) {
    for (const month of fields.months) {
      const end = startOfMonth(year, month + 1);
      if (end <= from) continue;
      const start = startOfMonth(year, month);
      const firstWeekday = (((start / DAY + WEEKDAY_OF_DAY_0) % 7) + 7) % 7;
      let dates = fields.datesIn(firstWeekday, (end - start) / DAY);
      for (let midnight = start; dates !== 0; dates >>>= 1, midnight += DAY) {
        const time = dates & 1 && midnight + DAY > from ? nextTime(fields, (from - midnight) / 1000) : undefined;
        if (time !== undefined) return midnight + time * 1000;
      }
    }
  }
  return null;
}

/** Searches one period of constant UTC offset at a time, so that daylight saving changes are handled at their edges. */
function nextSlot(fields: CronFields, zone: Zone, after: number): number | null {
  let since = Math.floor(after / 1000) * 1000;
  let from = since + 1000;
  while (from < after + HORIZON) {
    const offset = zone.offsetAt(since);
    const localTime = nextLocalTime(fields, from + offset);
    if (localTime === null) return null;
    const slot = localTime - offset;
    const seen = Math.min(slot, from + LARGEST_SHIFT);
    const ahead = zone.shiftIn(since, seen);
    if (ahead) {
      const skipped = localTime < ahead.at + ahead.after;
      if (fields.fixed && skipped) return ahead.at;
      from = ahead.at;
    } else if (seen < slot) {
      from = Math.max(seen, slot - LARGEST_SHIFT);
      since = from - 1000;
      continue;
    } else {
      const behind = fields.fixed ? zone.shiftIn(slot - LARGEST_SHIFT, slot) : undefined;
      const secondPassEnds = behind ? behind.at + behind.before - behind.after : slot;
      if (slot >= secondPassEnds) return slot;
      from = secondPassEnds;
    }
    since = from;
  }
  return null;
}

/** The slots after this one in the same minute. Only near a change of offset does it leave them to `nextSlot`. */
function restOfMinute({ seconds }: CronFields, zone: Zone, slot: number): number[] {
  if (seconds.length === 1 || zone.shiftIn(slot - MINUTE, slot + MINUTE)) return [];
  const minute = slot - ((((slot + zone.offsetAt(slot)) % MINUTE) + MINUTE) % MINUTE);
  return seconds.map((second) => minute + second * 1000).filter((later) => later > slot);
}

/** Searches backwards by bisecting with `next`, so that both directions agree on every slot. */
function latestSlot(next: Schedule['next'], instant: number): number | null {
  const nextInTime = (after: number) => {
    const slot = next(after);
    return slot !== null && slot <= instant ? slot : null;
  };
  let found: number | null = null;
  let noneAfter = instant;
  for (let back = 1000; found === null && back < 8 * HORIZON; back *= 8) {
    found = nextInTime(Math.max(instant - back, instant - HORIZON));
    if (found === null) noneAfter = instant - back;
  }
  while (found !== null) {
    const following = nextInTime(found);
    if (following === null) break;
    const middle = Math.floor((following + noneAfter) / 2);
    const later = nextInTime(middle);
    if (later === null) noneAfter = middle;
    found = later ?? following;
  }
  return found;
}

/** Caches the last few results, since jobs that share a schedule ask about the same instants. */
function memoized(answer: (instant: number) => number | null) {
  const answers = new Map<number, number | null>();
  return (instant: number) => {
    const known = answers.get(instant);
    if (known !== undefined) return known;
    if (answers.size >= 8) answers.clear();
    const answered = answer(instant);
    answers.set(instant, answered);
    return answered;
  };
}

function createSchedule(expression: string, timezone: string): Schedule {
  const fields = parse(expression);
  const zone = zoneOf(timezone);
  const next = (after: number) => nextSlot(fields, zone, after);
  return {
    next: memoized(next),
    latest: memoized((instant) => latestSlot(next, instant)),
    between(after, until, limit) {
      const slots: number[] = [];
      while (slots.length < limit) {
        const slot = next(slots.at(-1) ?? after);
        if (slot === null || slot > until) break;
        slots.push(slot, ...restOfMinute(fields, zone, slot).filter((later) => later <= until));
      }
      return slots.slice(0, limit);
    },
    slotsPerHour: fields.seconds.length * fields.minutes.length,
  };
}

const schedules = new LRUCache<string, Schedule>({ max: 10_000 });

/** Cached. Throws a CronError for an expression that cannot be read; `timezone` must be one that `zoneName` accepts. */
export function scheduleOf(expression: string, timezone: string): Schedule {
  const key = `${timezone} ${expression}`;
  let schedule = schedules.get(key);
  if (!schedule) {
    schedule = createSchedule(expression, timezone);
    schedules.set(key, schedule);
  }
  return schedule;
}

const SOME_RECENT_DAY = Date.UTC(2025, 0);

/** What is wrong with an expression, if anything. */
export function cronProblem(expression: string, timezone: string): string | undefined {
  try {
    if (scheduleOf(expression, timezone).next(SOME_RECENT_DAY) !== null) return undefined;
    return 'This never fires. For a job that runs only when asked, leave "schedule" out.';
  } catch (error) {
    if (error instanceof CronError) return error.message;
    throw error;
  }
}
