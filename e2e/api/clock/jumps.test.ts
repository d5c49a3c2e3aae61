import { workers } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import { NIL, v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { type TestBelfry, testBelfry } from '../../harness/belfry';
import { setUpAdministrator, troubleToldTo } from '../../harness/people';
import { rulesWorkspace } from '../../harness/rules';
import { eventually, INSTANT, runsOf, slotsOf } from '../../harness/schedules';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

async function installation() {
  const belfry = await testBelfry({ frozenAt: '2027-03-01T10:00:30Z' });
  const administrator = await setUpAdministrator(belfry);
  const ws = await rulesWorkspace(belfry);
  const told = async () => (await troubleToldTo(administrator.in('main'))).join('\n');
  return { belfry, ws, told };
}

/** Sets the clocks of the servers' and the database's machine this far from the true time. */
const setClocks = (belfry: TestBelfry, by: number) => Object.assign(belfry.wrongBy, { servers: by, database: by });

/** The same, and lets the minute pass after which Belfry follows. */
async function jump(belfry: TestBelfry, by: number) {
  setClocks(belfry, by);
  await belfry.advance('1m');
  await belfry.settle();
  expect(belfry.app.clock.now()).toBe(belfry.clock.now() + by);
}

test('a clock that is 8 hours ahead for 10 s changes nothing, and the administrator is told', async () => {
  const { belfry, ws, told } = await installation();
  await ws.saveJob({ name: 'hourly', schedule: '@hourly', tasks: INSTANT });
  setClocks(belfry, 8 * HOUR);
  await belfry.advance('10s');
  setClocks(belfry, 0);
  await belfry.advance('2h');
  expect(await slotsOf(ws, 'hourly')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
  await eventually(told).toContain('set 8h forward');
});

describe.each([
  ['2d forward', 2 * DAY],
  ['1h back', -HOUR],
])('a jump %s', (name, by) => {
  test('leaves every length of time as it was, on both of two servers', async () => {
    const { belfry, ws, told } = await installation();
    const other = await belfry.another();
    await ws.rule({ job: (await ws.job('fails')).name, maxNotifications: 2, minIntervalMinutes: 10 });
    await ws.fail('fails');
    const jobs = {
      wait: { tasks: { only: { wait: '10m' } } },
      gate: { tasks: { only: { gate: {}, timeout: '10m' } } },
      retry: { tasks: { only: { wait: '0s', expect: 'false', retry: { times: 1, delay: '10m' } } } },
      'run-timeout': { timeout: '10m', tasks: { only: { wait: '1d' } } },
      'task-timeout': { tasks: { only: { shell: 'sleep 600', timeout: '10m' } } },
      child: { tasks: { only: { job: 'day', timeout: '10m' } } },
    };
    await ws.saveJob({ name: 'day', tasks: { only: { wait: '1d' } } });
    const ids: string[] = [];
    for (const [name, job] of Object.entries(jobs)) {
      await ws.saveJob({ name, ...job });
      ids.push(await ws.at(ids.length % 2 ? other : belfry).startRun(name));
      await ws.waitForTask(String(ids.at(-1)), 'only', 'RUNNING', 'BLOCKED', 'RETRY_WAIT');
    }
    const ended = async () => (await Promise.all(ids.map((id) => ws.run(id)))).map((run) => run.endedAt !== null);

    await jump(belfry, by);
    expect(other.app.clock.now()).toBe(belfry.app.clock.now());
    await belfry.advance('8m58s');
    expect(await ended()).toEqual(ids.map(() => false));
    expect(ws.hook.requests).toHaveLength(1);
    await belfry.advance('2s');
    await eventually(ended).toEqual(ids.map(() => true));
    await eventually(() => ws.hook.requests).toHaveLength(2);
    const { startedAt, endedAt } = await ws.run(String(ids[0]));
    expect(Date.parse(endedAt) - Date.parse(startedAt)).toBe(10 * MINUTE);
    await eventually(told).toContain(`followed its machine's clock ${name}`);
  });
});

test('a jump forward counts as downtime for schedules, but fails no heartbeat', async () => {
  const { belfry, ws } = await installation();
  await ws.saveJob({ name: 'hourly', schedule: '@hourly', tasks: INSTANT });
  await ws.saveJob({ name: 'watched', schedule: '@hourly', heartbeat: { grace: '5m' } });
  await jump(belfry, 2 * HOUR + 10 * MINUTE);
  await belfry.advance('1h');
  expect(await slotsOf(ws, 'hourly')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS', '13:00 SUCCESS']);
  expect(await slotsOf(ws, 'watched')).toEqual(['13:00 FAILED']);
});

test('after an hour back, frequent, `after` and continuous jobs go on and others do not repeat, also when the clock returns', async () => {
  const { belfry, ws } = await installation();
  await ws.saveJob({ name: 'often', schedule: '*/20 * * * *', missed: 'all', tasks: INSTANT });
  await ws.saveJob({ name: 'daily', schedule: '30 10 * * *', tasks: INSTANT });
  await ws.saveJob({ name: 'stream', continuous: true, tasks: { only: { wait: '22m' } } });
  await belfry.advance('1h');
  await ws.saveJob({ name: 'follower', after: ['often'], tasks: INSTANT });
  await jump(belfry, -HOUR);
  await belfry.advance('31m');
  expect(await slotsOf(ws, 'follower')).toEqual(['10:20 SUCCESS']);
  expect(await slotsOf(ws, 'daily')).toEqual(['10:30 SUCCESS']);
  expect(await runsOf(ws, 'stream')).toHaveLength(5);
  const { runs } = await ws.read(
    'runs(job: "often", from: "2027-03-01T10:10:00Z", to: "2027-03-01T10:30:00Z") { nodes { scheduledFor } }',
  );
  expect(runs.nodes).toEqual([{ scheduledFor: '2027-03-01T10:20:00.000Z' }]);

  await jump(belfry, 0);
  const times = (await slotsOf(ws, 'often')).map((slot) => slot.slice(0, 5));
  expect(times).toEqual(['10:20', '10:40', '11:00', '10:20', '11:20']);
});

test('a server whose clock alone is wrong keeps the time of the other, whether it jumped or started so', async () => {
  const { belfry, ws, told } = await installation();
  await ws.saveJob({ name: 'hourly', schedule: '@hourly', tasks: INSTANT });
  const other = await belfry.another();
  other.machine.wrongBy = 2 * DAY;
  for (const step of [() => {}, () => other.restart()]) {
    await step();
    await belfry.advance('2m');
    await belfry.advance('58m');
    expect(other.app.clock.now()).toBe(belfry.clock.now());
  }
  expect(await slotsOf(ws, 'hourly')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
  await eventually(told).toContain('set 2d forward');
});

test.each([
  ['the server alone', { servers: 365 * DAY, database: 0 }],
  ['the server and its database', { servers: 365 * DAY, database: 365 * DAY }],
])('after 8 s with %s a year ahead, history is whole, and schedules and alerts go on', async (_, wrongBy) => {
  const { belfry, ws, told } = await installation();
  await ws.job('old');
  await ws.rule({ sendResolved: true });
  for (let n = 0; n < 3; n++) await ws.succeed('old');
  await ws.job('daily', { schedule: '0 11 * * *' });
  await belfry.stop();
  Object.assign(belfry.wrongBy, wrongBy);
  await belfry.restart();
  await belfry.advance('8s');
  await belfry.stop();
  setClocks(belfry, 0);
  await belfry.restart();
  await ws.job('daily', { schedule: '0 11 * * *', params: { ok: false } });
  await belfry.advance('1h');

  expect(await runsOf(ws, 'old')).toHaveLength(3);
  const slot = { scheduledFor: '2027-03-01T11:00:00.000Z', state: 'FAILED' };
  expect((await runsOf(ws, 'daily')).at(-1)).toMatchObject(slot);
  expect((await ws.read('job(name: "daily") { lastRun { scheduledFor state } }')).job.lastRun).toEqual(slot);
  await ws.succeed('daily');
  expect(await ws.story('kind')).toEqual(['11:00 SENT ALERT', '11:00 SENT RECOVERY']);
  await eventually(told).toContain('365d');
});

test('real downtime counts in full, and old history goes once the new time has held for a week', async () => {
  const { belfry, ws } = await installation();
  await ws.job('old');
  for (let n = 0; n < 3; n++) await ws.succeed('old');
  await ws.saveJob({ name: 'monthly', schedule: '@monthly', tasks: INSTANT });
  await ws.saveJob({ name: 'waits', tasks: { only: { wait: '30d' } } });
  const waiting = await ws.startRun('waits');
  await belfry.stop();
  await belfry.jumpTo('2027-07-02T00:00:00Z');
  await belfry.restart();
  await belfry.advance('1m');
  expect(await runsOf(ws, 'monthly')).toHaveLength(4);
  expect((await ws.run(waiting)).state).toBe('SUCCESS');
  expect(await runsOf(ws, 'old')).toHaveLength(3);
  await belfry.advance('7d');
  await belfry.advance('1m');
  expect(await runsOf(ws, 'old')).toHaveLength(1);
});

test("a dead worker's lease runs out though the database's clock has gone back since it was last seen", async () => {
  const belfry = await testBelfry({ settings: { leaseMs: 1000 } });
  const { db } = belfry.app.database;
  const seenAt = sql`now() + interval '1 hour'`;
  const worker = { workspaceId: NIL, id: v7(), name: 'dead', queues: [], capabilities: [], slots: 1, leaseMs: 500 };
  await db.insert(workers).values({ ...worker, state: 'ONLINE', startedAt: seenAt, seenAt });
  await eventually(() => db.select().from(workers).where(eq(workers.id, worker.id))).toMatchObject([{ state: 'LOST' }]);
});
