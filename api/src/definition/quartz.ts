import {
  CronError,
  type CronField,
  DAY_OF_MONTH,
  HOUR_OF_DAY,
  MINUTE_OF_HOUR,
  MONTH,
  readRange,
  readValue,
  SECOND_OF_MINUTE,
  WEEKDAY,
} from './cron-fields';

/** Quartz counts weekdays from 1, which is Sunday. */
const QUARTZ_WEEKDAY: CronField = { ...WEEKDAY, min: 1, max: 7 };

function translateItem(item: string, field: CronField): string {
  const shift = field === QUARTZ_WEEKDAY ? 1 : 0;
  if (item === '?' && (shift || field === DAY_OF_MONTH)) return '*';
  if (field === DAY_OF_MONTH && item === 'l') return 'L';
  if (field === DAY_OF_MONTH && /^l-|w$/.test(item)) {
    throw new CronError(`Belfry has nothing like Quartz's "${item.toUpperCase()}".`);
  }
  if (shift && item === 'l') return '6';
  const [, weekday, suffix] = (shift && /^(\w+)(l|#[1-5])$/.exec(item)) || [];
  if (weekday && suffix) return `${readValue(weekday, field) - 1}${suffix.toUpperCase()}`;

  const { from, to, step } = readRange(item.replace(/^\//, '*/'), field);
  const span = (a: number, b: number) => (a === b ? `${a - shift}` : `${a - shift}-${b - shift}`);
  if (from <= to) {
    const range = from === field.min && to === field.max ? '*' : span(from, to);
    return step === 1 || from === to ? range : `${range}/${step}`;
  }
  if (step === 1) return `${span(from, field.max)},${span(field.min, to)}`;
  const size = field.max - field.min + 1;
  const values: number[] = [];
  for (let value = from; value <= to + size; value += step)
    values.push((value > field.max ? value - size : value) - shift);
  return values.join(',');
}

export const isQuartz = (fields: string[]) => fields.length === 7 || (fields.length === 6 && fields.includes('?'));

/** The Belfry schedule that fires when a Quartz expression does. Throws a CronError that names what has no equal. */
export function translateQuartz(expression: string): string {
  const fields = expression.trim().toLowerCase().split(/\s+/);
  if (fields.length !== 6 && fields.length !== 7) throw new CronError('A Quartz expression has six or seven fields.');
  const [, , , dayOfMonth = '', , weekday = '', year = '*'] = fields;
  if (year !== '*') throw new CronError(`A schedule cannot be limited to the year "${year}".`);
  if (!/^[?*]$/.test(dayOfMonth) && !/^[?*]$/.test(weekday)) {
    throw new CronError('One of the two day fields of a Quartz expression must be "?".');
  }
  const translated = [SECOND_OF_MINUTE, MINUTE_OF_HOUR, HOUR_OF_DAY, DAY_OF_MONTH, MONTH, QUARTZ_WEEKDAY].map(
    (field, index) =>
      (fields[index] ?? '')
        .split(',')
        .map((item) => translateItem(item, field))
        .join(','),
  );
  return translated.slice(translated[0] === '0' ? 1 : 0).join(' ');
}
