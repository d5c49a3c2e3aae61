import { pino } from 'pino';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { alarmsOf } from '../../../api/src/cli/app';
import { type Clock, monotonicClock } from '../../../api/src/runtime/clock';
import { createSupervisor } from '../../../api/src/runtime/supervisor';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';
import { movableClock } from '../../harness/clock';
import { createDatabase } from '../../harness/database';
import { eventually, INSTANT, runsOf, slotsOf } from '../../harness/schedules';
import { until } from '../../harness/until';

const HOUR = 3_600_000;
const databaseUrl = await createDatabase();
const sql = connect(databaseUrl);

function connect(url: string) {
  const client = postgres(url, { onnotice: () => {} });
  atEnd(() => client.end());
  return client;
}

function serverOn(clock: Clock = monotonicClock) {
  const supervisor = createSupervisor({ clock, log: pino({ enabled: false }) });
  const alarms = alarmsOf({ databaseUrl, clock, supervisor });
  atEnd(alarms.stop);
  return { ...alarms, problems: supervisor.problems };
}

const isIdle = async (name: string) =>
  (await sql`select from agenda.agenda_jobs where name = ${name} and locked_at is null and fail_count = 0`).length;

test('servers that start at once on a new database share one job, and each of its calls goes to one of them', async () => {
  const clock = movableClock(0);
  const servers = [1, 2, 3].map(() => serverOn(clock));
  const calls: number[] = [];
  for (const server of servers) {
    server.register('shared', HOUR, async (now) => {
      calls.push(now);
      return now + 1000;
    });
  }
  await Promise.all(servers.map((server) => server.start()));
  const rows = () => sql`select name, next_run_at from agenda.agenda_jobs where locked_at is null`;
  for (const now of [1000, 2000, 3000, 4000]) {
    await eventually(rows).toEqual([{ name: 'shared', next_run_at: new Date(now) }]);
    clock.set(now);
    await until(() => calls.includes(now));
  }
  await Promise.all(servers.map((server) => server.stop()));
  expect(calls.filter((now) => now > 1000)).toEqual([2000, 3000, 4000]);
});

test.each(['register', 'registerLocal'] as const)(
  '%s: a tick is called at the instant that it returns, when woken and on its sweep, and never early',
  async (register) => {
    const server = serverOn();
    const calls: number[] = [];
    let sweeps = 0;
    server[register]('work', HOUR, async (now) => (calls.push(now) === 1 ? now + 100 : null));
    server[register]('sweep', 50, async () => {
      sweeps++;
      return null;
    });
    await server.start();
    await until(() => calls.length >= 2 && sweeps >= 5);
    const instant = monotonicClock.now() + 300;
    const before = calls.length;
    server.wake('work', instant);
    await until(() => calls.length > before);
    expect(calls.at(-1)).toBeGreaterThanOrEqual(instant);
    await server.stop();
  },
);

test.each(['register', 'registerLocal'] as const)(
  '%s: wakes during a tick give one more call after it, never one beside it',
  async (register) => {
    const server = serverOn(movableClock(0));
    const ends: ((next: null) => void)[] = [];
    server[register](register, HOUR, () => new Promise((end) => ends.push(end)));
    await server.start();
    await until(() => ends.length);
    for (let n = 0; n < 1000; n++) server.wake(register, 0);
    await sql`select pg_sleep(0.1)`;
    expect(ends).toHaveLength(1);
    ends[0]?.(null);
    await until(() => ends.length === 2);
    ends[1]?.(null);
    await server.stop();
    expect(ends).toHaveLength(2);
  },
);

test.each([
  ['has run out', '-7 seconds'],
  ['lies in the future', '1 hour'],
])('the job of a dead server is taken over once its lock %s', async (name, age) => {
  await sql`insert into agenda.agenda_jobs (name, type, locked_at, last_modified_by)
    values (${name}, 'single', now(), 'a dead server')`;
  const server = serverOn();
  let calls = 0;
  server.register(name, HOUR, async () => {
    calls++;
    return null;
  });
  await server.start();
  await sql`select pg_sleep(0.2)`;
  expect(calls).toBe(0);
  await sql`update agenda.agenda_jobs set locked_at = now() + ${age}::interval where name = ${name}`;
  await until(() => isIdle(name));
  expect(calls).toBe(1);
  await server.stop();
});

test('the one-off jobs of earlier versions are cleared away', async () => {
  await sql`insert into agenda.agenda_jobs (name, next_run_at, data) values ('alarms of 1', now(), '{"alarm":"slots"}')`;
  const server = serverOn();
  await server.start();
  expect(await sql`select from agenda.agenda_jobs where name = 'alarms of 1'`).toHaveLength(0);
  await server.stop();
});

test('a job that keeps failing makes its server unready, until any server has run it well', async () => {
  const clock = movableClock(0);
  const failing = serverOn(clock);
  failing.register('flaky', HOUR, () => Promise.reject(new Error('It broke.')));
  await failing.start();
  await until(() => {
    clock.set(clock.now() + 20_000);
    return failing.problems().length;
  });
  expect(failing.problems()).toEqual(['This keeps failing: flaky.']);

  // Only the healthy server's clock reaches the time of the next try.
  const healthy = serverOn(movableClock(clock.now() + 20_000));
  healthy.register('flaky', HOUR, async () => null);
  await healthy.start();
  await eventually(failing.problems).toEqual([]);
  await Promise.all([failing.stop(), healthy.stop()]);
});

test('while Agenda cannot work no slot fires and the server says so, but timers inside a run go on', async () => {
  const belfry = await testBelfry({ frozenAt: '2027-03-01T10:00:30Z' });
  const sql = connect(belfry.databaseUrl);
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'hourly', schedule: '@hourly', tasks: INSTANT });
  await ws.saveJob({ name: 'waits', tasks: { only: { wait: '59m' } } });
  await ws.gql('mutation ($workspace: String!) { startRun(workspace: $workspace, job: "waits") { id } }');
  await belfry.settle();

  await sql`alter table agenda.agenda_jobs rename to out_of_reach`;
  // Only the clock is moved, since `settle` would call the ticks itself.
  await until(() => belfry.logs.some((line) => line.includes('"work":"its scheduler"')));
  belfry.clock.set(Date.parse('2027-03-01T11:00:01Z'));
  await eventually(async () => (await runsOf(ws, 'waits'))[0].state).toBe('SUCCESS');
  await eventually(belfry.app.supervisor.problems).toContain('This keeps failing: its scheduler.');
  expect(await slotsOf(ws, 'hourly')).toEqual([]);

  await sql`alter table agenda.out_of_reach rename to agenda_jobs`;
  await eventually(() => slotsOf(ws, 'hourly')).toEqual(['11:00 SUCCESS']);
  expect(belfry.app.supervisor.problems()).not.toContain('This keeps failing: its scheduler.');
});
