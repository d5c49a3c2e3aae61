import { DateTime } from 'luxon';
import { unknownZone, zoneName } from '../zones';
import { intendedPattern } from './time-patterns';

/** Luxon would read these names as the server's own zone. */
const SERVER_ZONE = /^(local|system|default)$/i;

export const zoneProblem = (zone: string) =>
  SERVER_ZONE.test(zone) || (!zoneName(zone) && !DateTime.fromMillis(0, { zone }).isValid)
    ? unknownZone(zone)
    : undefined;

function optionsFor(zone: string) {
  const problem = zone === 'UTC' ? undefined : zoneProblem(zone);
  if (problem) throw new Error(problem);
  return { zone, locale: 'en' };
}

/** Reads ISO 8601, also with a space for the T, or a date as HTTP writes it. Without an offset, it is a time in `zone`. */
export function readTime(text: string, zone = 'UTC') {
  const options = optionsFor(zone);
  // Luxon would put a time without a date on today.
  const time = /^\d{4}/.test(text)
    ? DateTime.fromISO(text.replace(/(?<=^\d{4}-\d\d-\d\d) /, 'T'), options)
    : DateTime.fromRFC2822(text, options);
  if (time.isValid) return time;
  throw new Error(`"${text.slice(0, 60)}" is not a date such as 2027-01-31, or a time such as 2027-01-31T06:00:00Z.`);
}

export function addDays(date: string, days: bigint): string {
  const shifted = readTime(date).plus({ days: Number(days) });
  if (shifted.year >= 1 && shifted.year <= 9999) return shifted.toFormat('yyyy-MM-dd');
  throw new Error('The date is outside the years 1 to 9999.');
}

export function formatTime(text: string, pattern: string, zone?: string): string {
  if (pattern.length > 1000) throw new Error('A pattern has at most 1,000 characters.');
  return readTime(text, zone).toFormat(intendedPattern(pattern));
}

/** CEL's getters of a timestamp, most of which count from 0. */
export const TIME_PARTS: Record<string, (time: DateTime) => number> = {
  getFullYear: (time) => time.year,
  getMonth: (time) => time.month - 1,
  getDate: (time) => time.day,
  getDayOfMonth: (time) => time.day - 1,
  getDayOfWeek: (time) => time.weekday % 7,
  getDayOfYear: (time) => time.ordinal - 1,
  getHours: (time) => time.hour,
  getMinutes: (time) => time.minute,
  getSeconds: (time) => time.second,
};

export const inZone = (instant: Date, zone = 'UTC') => DateTime.fromJSDate(instant, optionsFor(zone));
