import { pino } from 'pino';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { createAlarms } from '../../../api/src/runtime/agenda';
import type { Clock } from '../../../api/src/runtime/clock';
import { systemClock } from '../../../api/src/runtime/clock';
import { atEnd } from '../../harness/cleanup';
import { createDatabase } from '../../harness/database';
import { until } from '../../harness/until';

const databaseUrl = await createDatabase();
const HOUR = 3_600_000;
/** With no timers of its own, only Agenda can wake a tick. */
const withoutTimers: Clock = { now: Date.now, at: () => () => {} };

function alarmsOn(clock: Clock, url = databaseUrl) {
  const alarms = createAlarms({ databaseUrl: url, clock, log: pino({ enabled: false }) });
  atEnd(alarms.stop);
  return alarms;
}

test('several servers can start at once on a new database, and each ticks', async () => {
  const servers = [1, 2, 3].map(() => alarmsOn(systemClock));
  for (const alarms of servers) alarms.register('work', HOUR, async () => null);
  await Promise.all(servers.map((alarms) => alarms.start()));
  for (const alarms of servers) await until(() => alarms.lastSucceeded()[0]?.at);
  await Promise.all(servers.map((alarms) => alarms.stop()));
});

test('Agenda wakes a tick at the instant that it returns, when woken and on its sweep, and never early', async () => {
  const alarms = alarmsOn(withoutTimers);
  const calls: number[] = [];
  let sweeps = 0;
  alarms.register('work', HOUR, async (now) => (calls.push(now) === 1 ? now + 100 : null));
  alarms.register('sweep', 50, async () => {
    sweeps++;
    return null;
  });
  await alarms.start();
  await until(() => calls.length === 2 && sweeps >= 3);
  const instant = Date.now() + 100;
  alarms.wake('work', instant);
  await until(() => calls.length === 3);
  expect(Number(calls[1]) - Number(calls[0])).toBeGreaterThanOrEqual(100);
  expect(calls[2]).toBeGreaterThanOrEqual(instant);
  await alarms.stop();
});

test('wakes during a tick give one more after it, never one beside it', async () => {
  const alarms = alarmsOn(withoutTimers);
  const ends: ((next: null) => void)[] = [];
  alarms.register('work', HOUR, () => new Promise((end) => ends.push(end)));
  await alarms.start();
  await until(() => ends.length);
  for (let n = 0; n < 1000; n++) alarms.wake('work', Date.now());
  await new Promise(setImmediate);
  expect(ends).toHaveLength(1);
  ends[0]?.(null);
  await until(() => ends.length === 2);
  ends[1]?.(null);
  await alarms.stop();
  expect(ends).toHaveLength(2);
});

test('10,000 wakes, each earlier than the last, book only a few jobs', async () => {
  const sql = postgres(databaseUrl);
  const alarms = alarmsOn(withoutTimers);
  alarms.register('many', HOUR, async () => null);
  await alarms.start();
  await until(() => alarms.lastSucceeded()[0]?.at);
  const earliest = Date.now() + HOUR / 2;
  for (let n = 10_000; n > 0; n--) alarms.wake('many', earliest + n * 10);
  const booked = () => sql`select next_run_at from agenda.agenda_jobs where data->>'alarm' = 'many' order by 1`;
  await until(async () => (await booked())[0]?.next_run_at < earliest + 1000);
  expect((await booked()).length).toBeLessThanOrEqual(3);
  await Promise.all([alarms.stop(), sql.end()]);
});

test('ticks go on after one throws, and while Agenda cannot use the database', async () => {
  const url = await createDatabase();
  const sql = postgres(url, { onnotice: () => {} });
  const alarms = alarmsOn(systemClock, url);
  let calls = 0;
  alarms.register('work', 30, async () => {
    if (++calls === 1) throw new Error('The database is away.');
    return null;
  });
  await alarms.start();
  await until(() => alarms.lastSucceeded()[0]?.at);
  await sql`drop schema agenda cascade`;
  await sql`select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'belfry'`;
  const before = calls;
  await until(() => calls > before + 3);
  await Promise.all([alarms.stop(), sql.end()]);
});
