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
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

function readList(text: string, field: CronField): number[] {
  return [...new Set(text.split(',').flatMap((item) => readItem(item, field)))].sort((a, b) => a - b);
}

// As in "*/100,1-7", the idiom whose star makes cron require the weekday as well.
export const ONLY_THE_FIRST = /^\*\/(3[1-9]|[4-9]\d|[1-9]\d{2,})$/;

type DayTest = (day: { date: number; weekday: number; daysInMonth: number }) => boolean;

function readDayOfMonth(item: string, _index: number, items: string[]): DayTest {
  if (items.length > 1 && ONLY_THE_FIRST.test(item)) return ({ date }) => date === 1;
  if (item === 'l') return ({ date, daysInMonth }) => date === daysInMonth;
  const dates = readItem(item, DAY_OF_MONTH);
  return ({ date }) => dates.includes(date);
}

function readWeekday(item: string): DayTest {
  const [, name, nth] = /^(\w+)(?:l|#(\d+))$/.exec(item) ?? [];
  if (name === undefined) {
    const weekdays = readItem(item, WEEKDAY).map((weekday) => weekday % 7);
    return ({ weekday }) => weekdays.includes(weekday);
  }
  const wanted = readValue(name, WEEKDAY) % 7;
  if (nth === undefined) return ({ date, weekday, daysInMonth }) => weekday === wanted && date + 7 > daysInMonth;
  if (!/^[1-5]$/.test(nth)) throw new CronError(`In "${item}", the number after # must be from 1 to 5.`);
  return ({ date, weekday }) => weekday === wanted && Math.ceil(date / 7) === Number(nth);
}

export interface CronFields {
  seconds: number[];
  minutes: number[];
  hours: number[];
  months: number[];
  firesOn: DayTest;
  /** Whether it names times of day, which daylight saving must neither skip nor repeat. */
  fixed: boolean;
}

/** Reads six fields in lower case, seconds first, by Debian's rules. */
export function readFields(fields: string[]): CronFields {
  const [second = '', minute = '', hour = '', dayOfMonth = '', month = '', weekday = ''] = fields;
  const dates = [...new Set(dayOfMonth.split(','))].map(readDayOfMonth);
  const weekdays = [...new Set(weekday.split(','))].map(readWeekday);
  const both = dayOfMonth.startsWith('*') || weekday.startsWith('*');
  return {
    seconds: readList(second, SECOND_OF_MINUTE),
    minutes: readList(minute, MINUTE_OF_HOUR),
    hours: readList(hour, HOUR_OF_DAY),
    months: readList(month, MONTH),
    firesOn(day) {
      const onDate = dates.some((test) => test(day));
      const onWeekday = weekdays.some((test) => test(day));
      return both ? onDate && onWeekday : onDate || onWeekday;
    },
    fixed: !minute.startsWith('*') && !hour.startsWith('*'),
  };
}
