/** Its message says what is wrong with the expression. */
export class CronError extends Error {}

export interface CronField {
  label: string;
  min: number;
  max: number;
  /** From `min` on. */
  names?: string[];
}

export const SECOND_OF_MINUTE: CronField = { label: 'second', min: 0, max: 59 };
export const MINUTE_OF_HOUR: CronField = { label: 'minute', min: 0, max: 59 };
export const HOUR_OF_DAY: CronField = { label: 'hour', min: 0, max: 23 };
export const DAY_OF_MONTH: CronField = { label: 'day of the month', min: 1, max: 31 };
export const MONTH: CronField = {
  label: 'month',
  min: 1,
  max: 12,
  names: 'january february march april may june july august september october november december'.split(' '),
};
export const WEEKDAY: CronField = {
  label: 'weekday',
  min: 0,
  max: 7,
  names: 'sunday monday tuesday wednesday thursday friday saturday'.split(' '),
};

export function readValue(text: string, { label, min, max, names = [] }: CronField): number {
  const named = names.findIndex((name) => name === text || name.slice(0, 3) === text);
  const value = /^\d+$/.test(text) ? Number(text) : named < 0 ? Number.NaN : named + min;
  if (value >= min && value <= max) return value;
  throw new CronError(`"${text}" is not a valid ${label}: it runs from ${min} to ${max}.`);
}

/** One item of a field's list, in lower case: `*`, `a` or `a-b`, each with or without a step. `from` may exceed `to`. */
export function readRange(item: string, field: CronField): { from: number; to: number; step: number } {
  const [matched, first, last, every] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item) ?? [];
  if (!matched) throw new CronError(`"${item}" is not a valid ${field.label}. Write *, 5, 1-5, */2 or a list of them.`);
  const step = Number(every ?? 1);
  if (step < 1 || step > field.max + 1) {
    throw new CronError(
      `In "${item}", the step must be from 1 to ${field.max + 1}: it counts within the ${field.label}.`,
    );
  }
  if (first === undefined) return { from: field.min, to: field.max, step };
  const from = readValue(first, field);
  return { from, to: last === undefined ? (every ? field.max : from) : readValue(last, field), step };
}

function readItem(item: string, field: CronField): number[] {
  const range = readRange(item, field);
  const { from, step } = range;
  const to = field === WEEKDAY && range.to === 0 && from > 0 ? 7 : range.to;
  if (from > to) {
    throw new CronError(`The range "${item}" runs backwards. Write ${from}-${field.max},${field.min}-${to}.`);
  }
  const values: number[] = [];
  for (let value = from; value <= to; value += step) values.push(value);
  return values;
}

function readList(text: string, field: CronField): number[] {
  const values = new Set<number>();
  for (const item of new Set(text.split(','))) for (const value of readItem(item, field)) values.add(value);
  return [...values].sort((a, b) => a - b);
}

// As in "*/100,1-7", the idiom whose star makes cron require the weekday as well.
export const ONLY_THE_FIRST = /^\*\/(3[1-9]|[4-9]\d|[1-9]\d{2,})$/;

/** A set of dates is a number with one bit for each, the lowest for the 1st. */
const bitOf = (date: number) => 1 << (date - 1);
const union = (sets: number[]) => sets.reduce((all, set) => all | set, 0);
const EVERY_WEEK = union([1, 8, 15, 22, 29].map(bitOf));

/** Given the weekday of a month's 1st and its length, returns the set of its dates that match. */
type DatesIn = (firstWeekday: number, length: number) => number;

function readDaysOfMonth(text: string): DatesIn {
  const items = [...new Set(text.split(','))];
  const hasLast = items.includes('l');
  const datesOf = (item: string) =>
    items.length > 1 && ONLY_THE_FIRST.test(item) ? [1] : readItem(item, DAY_OF_MONTH);
  const dates = union(items.map((item) => (item === 'l' ? 0 : union(datesOf(item).map(bitOf)))));
  return (_, length) => (hasLast ? dates | bitOf(length) : dates);
}

function readWeekdays(text: string): DatesIn {
  /** By weekday, its dates in a month that begins with it. */
  const dates = new Map<number, number>();
  const lastOnes = new Set<number>();
  const add = (weekday: number, set: number) => dates.set(weekday % 7, (dates.get(weekday % 7) ?? 0) | set);
  for (const item of text.split(',')) {
    const [, name, nth] = /^(\w+)(?:l|#(\d+))$/.exec(item) ?? [];
    if (name === undefined) for (const weekday of readItem(item, WEEKDAY)) add(weekday, EVERY_WEEK);
    else if (nth === undefined) lastOnes.add(readValue(name, WEEKDAY) % 7);
    else if (/^[1-5]$/.test(nth)) add(readValue(name, WEEKDAY), bitOf(7 * Number(nth) - 6));
    else throw new CronError(`In "${item}", the number after # must be from 1 to 5.`);
  }
  return (firstWeekday, length) => {
    let found = 0;
    for (const [weekday, set] of dates) found |= set << ((weekday - firstWeekday + 7) % 7);
    for (const weekday of lastOnes) found |= bitOf(length - ((firstWeekday + length - 1 - weekday) % 7));
    return found;
  };
}

export interface CronFields {
  seconds: number[];
  minutes: number[];
  hours: number[];
  months: number[];
  datesIn: DatesIn;
  /** Whether it names times of day, which daylight saving must neither skip nor repeat. */
  fixed: boolean;
}

/** Reads six fields in lower case, seconds first, by Debian's rules. */
export function readFields(fields: string[]): CronFields {
  const [second = '', minute = '', hour = '', dayOfMonth = '', month = '', weekday = ''] = fields;
  const dates = readDaysOfMonth(dayOfMonth);
  const weekdays = readWeekdays(weekday);
  const both = dayOfMonth.startsWith('*') || weekday.startsWith('*');
  return {
    seconds: readList(second, SECOND_OF_MINUTE),
    minutes: readList(minute, MINUTE_OF_HOUR),
    hours: readList(hour, HOUR_OF_DAY),
    months: readList(month, MONTH),
    datesIn(firstWeekday, length) {
      const [byDate, byWeekday] = [dates(firstWeekday, length), weekdays(firstWeekday, length)];
      return (both ? byDate & byWeekday : byDate | byWeekday) & (-1 >>> (32 - length));
    },
    fixed: !minute.startsWith('*') && !hour.startsWith('*'),
  };
}
