import { CronExpressionParser } from 'cron-parser';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cronProblem, scheduleOf } from './cron';
import { runDates, startOfDay } from './dates';
import { DAY, MINUTE } from './duration';
import { translateQuartz } from './quartz';
import { zoneName } from './zones';

const at = Date.parse;

describe('a schedule', () => {
  test.each([
    ['30 2 * * *', 'America/New_York', '2027-03-13T00:00Z', '2027-03-13T07:30Z 2027-03-14T07:00Z 2027-03-15T06:30Z'],
    ['30 2 * * *', 'Europe/Berlin', '2027-03-27T00:00Z', '2027-03-27T01:30Z 2027-03-28T01:00Z 2027-03-29T00:30Z'],
    [
      '0,30 2,3 * * *',
      'America/New_York',
      '2027-03-14T00:00Z',
      '2027-03-14T07:00Z 2027-03-14T07:30Z 2027-03-15T06:00Z',
    ],
    ['30 1 * * *', 'America/New_York', '2027-11-06T00:00Z', '2027-11-06T05:30Z 2027-11-07T05:30Z 2027-11-08T06:30Z'],
    ['30 1 * * *', 'America/New_York', '2027-11-07T06:10Z', '2027-11-08T06:30Z'],
    ['0 2 * * *', 'Europe/Berlin', '2027-10-29T12:00Z', '2027-10-30T00:00Z 2027-10-31T00:00Z 2027-11-01T01:00Z'],
    [
      '*/30 * * * *',
      'Europe/London',
      '2027-10-30T23:45Z',
      '2027-10-31T00:00Z 2027-10-31T00:30Z 2027-10-31T01:00Z 2027-10-31T01:30Z 2027-10-31T02:00Z',
    ],
    ['0 0 * * 0', 'America/Santiago', '2027-08-28T00:00Z', '2027-08-29T04:00Z 2027-09-05T04:00Z 2027-09-12T03:00Z'],
    ['0 8 * * 1', 'Europe/Amsterdam', '2027-10-24T00:00Z', '2027-10-25T06:00Z 2027-11-01T07:00Z'],
    [
      '30 0 1 * 1',
      'UTC',
      '2027-03-25T00:00Z',
      '2027-03-29T00:30Z 2027-04-01T00:30Z 2027-04-05T00:30Z 2027-04-12T00:30Z',
    ],
    [
      '0 0 */2 * 1',
      'UTC',
      '2027-01-01T00:00Z',
      '2027-01-11T00:00Z 2027-01-25T00:00Z 2027-02-01T00:00Z 2027-02-15T00:00Z',
    ],
    [
      '0 0 */5 * *',
      'UTC',
      '2027-02-20T00:00Z',
      '2027-02-21T00:00Z 2027-02-26T00:00Z 2027-03-01T00:00Z 2027-03-06T00:00Z',
    ],
    ['0 0 29 2 *', 'UTC', '2027-01-01T00:00Z', '2028-02-29T00:00Z 2032-02-29T00:00Z'],
    ['0 0 L * *', 'UTC', '2028-01-31T00:00Z', '2028-02-29T00:00Z 2028-03-31T00:00Z 2028-04-30T00:00Z'],
    ['0 9 * * 5L,MON#2', 'UTC', '2027-01-01T00:00Z', '2027-01-11T09:00Z 2027-01-29T09:00Z 2027-02-08T09:00Z'],
    ['0 0 * Jan Sat-Sun,7', 'UTC', '2027-01-01T00:00Z', '2027-01-02T00:00Z 2027-01-03T00:00Z 2027-01-09T00:00Z'],
    ['*/20 0 0 * * *', 'UTC', '2027-01-01T00:00:20.500Z', '2027-01-01T00:00:40Z 2027-01-02T00:00Z'],
    [' @Weekly ', 'Asia/Kathmandu', '2027-01-01T00:00Z', '2027-01-02T18:15Z 2027-01-09T18:15Z'],
    ['0 12 * * *', 'Pacific/Apia', '2011-12-29T00:00Z', '2011-12-29T22:00Z 2011-12-30T10:00Z 2011-12-30T22:00Z'],
  ])('%s in %s after %s', (cron, zone, after, fires) => {
    const slots = fires.split(' ').map(at);
    expect(scheduleOf(cron, zone).between(at(after), Infinity, slots.length)).toEqual(slots);
  });

  test.each([
    ['0 0 30 2 *', 'leave "schedule" out'],
    ['60 * * * *', '"60" is not a valid minute'],
    ['*/90 * * * *', 'the step must be from 1 to 60'],
    ['0 22-2 * * *', 'Write 22-23,0-2'],
    ['0 0 * * 1#6', 'from 1 to 5'],
    ['06:00', 'five fields'],
    ['@reboot', 'continuous'],
    ['0 15 10 ? * 2-6', 'write "15 10 * * 1-5"'],
    ['0 0 0 LW * ?', 'nothing like Quartz\'s "LW"'],
    ['0 0 0 1 1 ? 2030', 'the year "2030"'],
  ])('%s is refused', (cron, message) => expect(cronProblem(cron, 'UTC')).toContain(message));

  test.each([
    ['0 0/15 * * * ? *', '*/15 * * * *'],
    ['30 5/10 22-2 ? JAN-MAR 6#3', '30 5-59/10 22-23,0-2 * 1-3 5#3'],
    ['0 0 0 ? * 2/2', '0 0 * * 1-6/2'],
    ['0 0 20-4/4 ? * FRI-MON', '0 20,0,4 * * 5-6,0-1'],
    ['0 0 0 ? * 6L', '0 0 * * 5L'],
    ['0 0 0 ? * L', '0 0 * * 6'],
    ['0 0 0 L * ?', '0 0 L * *'],
  ])('in Quartz %s is %s', (quartz, cron) => expect(translateQuartz(quartz)).toBe(cron));

  test.each([
    ['America/New_York', '2027-03-14T07:00Z'],
    ['America/New_York', '2027-11-07T06:00Z'],
    ['Africa/Monrovia', '1972-01-07T00:44:30Z'],
  ])('with seconds lists the slots that it fires one by one, in %s around %s', (zone, shift) => {
    for (const cron of ['*/7 * * * * *', '5,40 0-59 0-3 * * *']) {
      const schedule = scheduleOf(cron, zone);
      const [after, until] = [at(shift) - 90 * MINUTE + 10_000, at(shift) + 90 * MINUTE + 20_000];
      const fired = [];
      for (let slot = schedule.next(after); slot && slot <= until; slot = schedule.next(slot)) fired.push(slot);
      expect(schedule.between(after, until, Infinity)).toEqual(fired);
      expect(schedule.between(after, until, 3)).toEqual(fired.slice(0, 3));
    }
  });

  test('is read or refused, whatever the text', () => {
    const piece = fc.constantFrom(...'* * * ? L W # / - , 0 1 2 7 30 31 99 jan sun @ é'.split(' '));
    const field = fc.oneof(
      fc.constant('*'),
      fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join('')),
    );
    fc.assert(
      fc.property(fc.array(field, { minLength: 4, maxLength: 8 }), (fields) => {
        const cron = fields.join(' ');
        if (cronProblem(cron, 'Europe/Berlin') === undefined) {
          expect(scheduleOf(cron, 'Europe/Berlin').next(0)).toBeGreaterThan(0);
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });

  test('picks the same days as cron-parser', () => {
    const days = fc.constantFrom('*', '1', '13', '28-31', '5-25/7', 'L');
    const weekdays = fc.constantFrom('*', '0', '1-5', 'sat,sun', '5L', '2#2');
    fc.assert(
      fc.property(days, fc.constantFrom('*', '2,3', '*/5'), weekdays, (day, month, weekday) => {
        const cron = `7 3 ${day} ${month} ${weekday}`;
        const theirs = CronExpressionParser.parse(cron, { currentDate: '2027-01-01T00:00:00Z', tz: 'UTC' }).take(8);
        expect(scheduleOf(cron, 'UTC').between(at('2027-01-01'), Infinity, 8)).toEqual(theirs.map((d) => d.getTime()));
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe('against a clock that is read every minute', () => {
  function readerOf(timeZone) {
    const format = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
    return (instant) => at(`${format.format(instant).replace(' ', 'T')}Z`);
  }

  /** Five days around each of the zone's changes in 2027, or around midsummer. */
  function windowsOf(zone) {
    const read = readerOf(zone);
    const days = Array.from({ length: 365 }, (_, day) => at('2027-01-01') + day * DAY);
    const changes = days.filter((day) => read(day + DAY) - read(day) !== DAY);
    return (changes.length > 0 ? changes : [at('2027-06-21')]).map((day) =>
      Array.from({ length: 5 * 1440 }, (_, minute) => day - 2 * DAY + minute * MINUTE).map((t) => [t, read(t)]),
    );
  }

  const field = (size, first = 0) => {
    const all = Array.from({ length: size }, (_, index) => index + first);
    const list = (values) =>
      fc.subarray(values, { minLength: 1 }).map((some) => ({ text: some.join(','), values: some }));
    return fc.oneof(
      fc.constant({ text: '*', values: all }),
      fc
        .integer({ min: 2, max: 7 })
        .map((step) => ({ text: `*/${step}`, values: all.filter((_, i) => i % step === 0) })),
      list([...all.slice(0, 4), all.at(-1)]),
      list(all.filter((_, index) => index % Math.ceil(size / 6) === 0)),
    );
  };

  function oracle(window, [minute, hour, day, weekday]) {
    const starred = (part) => part.text.startsWith('*');
    const matches = (reading) => {
      const date = new Date(reading);
      if (!minute.values.includes(date.getUTCMinutes()) || !hour.values.includes(date.getUTCHours())) return false;
      const days = [day.values.includes(date.getUTCDate()), weekday.values.includes(date.getUTCDay())];
      return starred(day) || starred(weekday) ? days.every(Boolean) : days.some(Boolean);
    };
    let highest = window[0][1] - MINUTE;
    const fires = window.filter(([, reading]) => {
      if (starred(minute) || starred(hour)) return matches(reading);
      let due = false;
      for (; highest < reading; highest += MINUTE) due ||= matches(highest + MINUTE);
      return due;
    });
    return fires.map(([instant]) => instant);
  }

  test.each([
    'America/New_York',
    'America/Santiago',
    'America/Havana',
    'America/St_Johns',
    'America/Nuuk',
    'Europe/Berlin',
    'Europe/Dublin',
    'Africa/Cairo',
    'Africa/Casablanca',
    'Asia/Beirut',
    'Asia/Kolkata',
    'Australia/Lord_Howe',
    'Pacific/Chatham',
    'Antarctica/Troll',
  ])(
    '%s has the same slots, forwards and backwards',
    (zone) => {
      const fields = fc.tuple(field(60), field(24), field(31, 1), field(7));
      const windows = windowsOf(zone);
      fc.assert(
        fc.property(
          fields,
          fc.nat(windows.length - 1),
          fc.integer({ min: 1440, max: 4320 }),
          (parts, which, minute) => {
            const [minutes, hours, days, weekdays] = parts.map((part) => part.text);
            const schedule = scheduleOf(`${minutes} ${hours} ${days} * ${weekdays}`, zone);
            const window = windows[which];
            const slots = oracle(window, parts);
            expect(schedule.between(window[0][0] - 1, window.at(-1)[0], Infinity).join()).toBe(slots.join());
            const [instant] = window[minute];
            const [before, after] = [slots.findLast((slot) => slot <= instant), slots.find((slot) => slot > instant)];
            if (before) expect(schedule.latest(instant)).toBe(before);
            if (after) expect(schedule.next(instant)).toBe(after);
          },
        ),
        { seed: 1, numRuns: 60 },
      );
    },
    60_000,
  );
});

describe('run dates', () => {
  const now = at('2027-01-06T23:30Z');
  const weekdays = { schedule: '30 0 * * 1-5', timezone: 'Europe/Berlin' };

  test.each([
    [weekdays, at('2027-01-03T23:30Z'), undefined, '2027-01-04', '2027-01-01'],
    [weekdays, null, undefined, '2027-01-07', '2027-01-06'],
    [weekdays, null, '2027-01-11', '2027-01-11', '2027-01-08'],
    [{ schedule: '@hourly', timezone: 'UTC' }, at('2027-01-04T05:00Z'), undefined, '2027-01-04', '2027-01-04'],
    [{ timezone: 'America/New_York' }, null, undefined, '2027-01-06', '2027-01-05'],
  ])('of %o at %s given %s', (job, slot, given, date, previousDate) => {
    expect(runDates(job, slot, now, given)).toEqual({ date, previousDate });
  });

  test('move on at local midnight', () => {
    const dates = ['22:59', '23:00'].map((time) => runDates(weekdays, null, at(`2027-01-05T${time}Z`)).date);
    expect(dates).toEqual(['2027-01-05', '2027-01-06']);
  });

  test.each(['2027-02-30', '4.1.2027', '2027-1-4', ''])('refuse "%s"', (date) => {
    expect(() => runDates(weekdays, null, now, date)).toThrow('YYYY-MM-DD');
  });

  test('start a day whose midnight is skipped at the end of the gap', () => {
    expect(startOfDay(at('2027-09-05') / DAY, 'America/Santiago')).toBe(at('2027-09-05T04:00Z'));
  });
});

test.each([
  ['europe/berlin', 'Europe/Berlin'],
  ['utc', 'UTC'],
  ['Asia/Kolkata', 'Asia/Kolkata'],
  ['BST', null],
  ['Mars/Olympus', null],
])('the zone %s is %s', (text, name) => expect(zoneName(text)).toBe(name));
