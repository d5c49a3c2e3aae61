import fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import { evaluate } from './evaluate';
import { intendedPattern } from './time-patterns';

// No result may depend on the server's own zone.
vi.stubEnv('TZ', 'America/New_York');
afterAll(() => vi.unstubAllEnvs());

const scope = { run: { date: '2026-12-29', scheduledFor: '2026-12-29T23:30:05.000Z' } };

test.each([
  ['YYYY-MM-DD', 'yyyy-MM-dd', '2026-12-29'],
  ['%Y%m%d at %H:%M', "yyyyMMdd 'at' HH:mm", '20261229 at 23:30'],
  ['yyyy-mm-dd', 'yyyy-MM-dd', '2026-12-29'],
  ['dd.mm.yyyy hh:mm', 'dd.MM.yyyy HH:mm', '29.12.2026 23:30'],
  ['HH:MM:SS', 'HH:mm:ss', '23:30:05'],
  ['YYYY-MM-DD HH24:MI', 'yyyy-MM-dd HH:mm', '2026-12-29 23:30'],
  ['yyyy-MM-ddTHH:mm:ssZ', "yyyy-MM-dd'T'HH:mm:ssZZ", '2026-12-29T23:30:05+00:00'],
  ['ddd, MMM D h:mm A', 'ccc, MMM d h:mm a', 'Tue, Dec 29 11:30 PM'],
  ['backup_yyyyMMdd', "'backup'_yyyyMMdd", 'backup_20261229'],
  ["yyyy-'W'ww", "kkkk-'W'WW", '2026-W53'],
])('the pattern %s is advised to be %s, and a stored one gives %s', (pattern, intended, text) => {
  expect(intendedPattern(pattern)).toBe(intended);
  expect(intendedPattern(intended)).toBe(intended);
  expect(evaluate(`formatTime(run.scheduledFor, "${pattern}")`, scope)).toBe(text);
});

test.each([
  'yyyyMMddHHmmss',
  'yyyy/MM/dd',
  'HH:mm',
  'mm',
  'hh:mm a',
  'EEEE, d LLLL',
  'X',
  'DDD',
  "'YYYY='yyyy",
  'yyyy年MM月',
])('the pattern %s is left alone', (pattern) => expect(intendedPattern(pattern)).toBe(pattern));

test.each([
  ['timestamp("2026-12-29T10:00:00.000")', '2026-12-29T10:00:00.000Z'],
  ['timestamp("2026-12-29 10:00:00+02")', '2026-12-29T08:00:00.000Z'],
  ['timestamp("Tue, 29 Dec 2026 10:00:00 GMT")', '2026-12-29T10:00:00.000Z'],
  ['timestamp("2026-03-08T02:30:00Z").getHours("UTC")', 2],
  ['timestamp("2026-07-01T00:10:00Z").getDayOfYear()', 181],
  ['timestamp(run.scheduledFor).getDayOfWeek("Asia/Tokyo")', 3],
  ['duration("90m").getHours()', 1],
])('%s is %j', (source, value) => expect(evaluate(source, scope)).toBe(value));

test.each([
  ['timestamp("2026-02-30T00:00:00Z")', 'is not a date'],
  ['formatTime("10:30", "yyyy")', 'is not a date'],
  ['formatTime(run.date, "HH", "local")', 'not a time zone'],
  ['addDays(run.date, 99999999999)', 'years 1 to 9999'],
])('%s fails, saying why', (source, words) => expect(() => evaluate(source, scope)).toThrow(words));

test('any instant survives being formatted in any zone and read back, and any date being shifted', () => {
  const instants = fc.date({ min: new Date('1980'), max: new Date('2100'), noInvalidDate: true });
  const zones = fc.constantFrom('UTC', 'America/New_York', 'Asia/Kathmandu', 'Australia/Lord_Howe', 'Pacific/Apia');
  fc.assert(
    fc.property(instants, zones, fc.integer({ min: -40_000, max: 40_000 }), (instant, zone, days) => {
      const params = { at: instant.toISOString(), zone, days };
      const written = `formatTime(params.at, "yyyy-MM-dd'T'HH:mm:ss.SSSZZ", params.zone)`;
      expect(evaluate(`timestamp(${written})`, { params })).toBe(params.at);
      expect(evaluate('addDays(params.at, params.days)', { params })).toBe(
        new Date(+instant + days * 86_400_000).toISOString().slice(0, 10),
      );
    }),
    { seed: 1, numRuns: 300 },
  );
});
