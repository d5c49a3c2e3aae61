import { jobs, runs } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { eventually, INSTANT, runsOf, slotsOf, switchJob, timeline } from '../../harness/schedules';
import { until } from '../../harness/until';

const { belfry, freshDay } = await timeline();
const hourly = (name, more) => ({ name, schedule: '0 * * * *', tasks: INSTANT, ...more });
const GATE = { hold: { gate: {} } };

describe('schedulePreview', () => {
  const preview = (args) => belfry.admin.gql(`{ schedulePreview(${args}) }`).then((data) => data.schedulePreview);

  test('follows daylight saving, and knows leap days', async () => {
    expect(
      await preview('cron: "30 2 * * *", timezone: "Europe/Berlin", after: "2027-03-27T02:00:00Z", count: 2'),
    ).toEqual(['2027-03-28T01:00:00.000Z', '2027-03-29T00:30:00.000Z']);
    expect(await preview('cron: "0 0 29 2 *", after: "2027-01-01T00:00:00Z", count: 1')).toEqual([
      '2028-02-29T00:00:00.000Z',
    ]);
  });

  test.each([
    ['cron: "0 0 30 2 *"', { issues: [{ path: 'cron' }] }],
    ['cron: "@daily", timezone: "Nowhere"', { issues: [{ path: 'timezone' }] }],
    ['cron: "@daily", count: 1001', { code: 'LIMIT_EXCEEDED' }],
  ])('refuses %s', (args, error) => expect(preview(args)).rejects.toMatchObject(error));
});

describe('a schedule', () => {
  test('gives each slot one run, with its dates', async () => {
    const { ws, at, day } = await freshDay('10:05');
    await ws.saveJob(hourly('job', { timezone: 'Pacific/Kiritimati' }));
    await belfry.moveTo(at('12:30'));
    expect(await slotsOf(ws, 'job')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
    expect((await runsOf(ws, 'job', 'trigger createdAt date'))[0]).toEqual({
      trigger: 'SCHEDULE',
      createdAt: at('11:00'),
      date: day(1),
    });
    expect((await ws.read('job(name: "job") { nextFireAt }')).job.nextFireAt).toBe(at('13:00'));
  });

  test('after downtime runs all, the latest or none of the missed slots, and shows what it dropped', async () => {
    const { ws, at } = await freshDay('01:50');
    for (const missed of ['all', 'latest', 'none']) await ws.saveJob(hourly(missed, { missed }));
    await belfry.stop();
    await belfry.jumpTo(at('05:10'));
    await belfry.restart();
    await belfry.settle();
    await eventually(() => slotsOf(ws, 'all')).toEqual(
      ['02:00', '03:00', '04:00', '05:00'].map((slot) => `${slot} SUCCESS`),
    );
    expect(await slotsOf(ws, 'latest')).toEqual(['04:00 SKIPPED', '05:00 SUCCESS']);
    expect(await slotsOf(ws, 'none')).toEqual(['05:00 SKIPPED']);
    expect((await runsOf(ws, 'latest'))[0].reason).toContain('Dropped 3 missed slots');
    expect((await runsOf(ws, 'none'))[0].reason).toContain('Dropped 4 missed slots');
    await belfry.moveTo(at('06:00'));
    expect(await slotsOf(ws, 'none')).toEqual(['05:00 SKIPPED', '06:00 SUCCESS']);
  });

  test('with missed: none does not begin, hours late, a slot that was waiting when Belfry went down', async () => {
    const { ws, at } = await freshDay('09:30');
    await ws.saveJob(hourly('job', { missed: 'none', tasks: { work: { wait: '3h' } } }));
    await belfry.moveTo(at('11:50'));
    expect(await slotsOf(ws, 'job')).toEqual(['10:00 RUNNING', '11:00 QUEUED']);
    await belfry.jumpTo(at('15:10'));
    await eventually(() => slotsOf(ws, 'job')).toEqual(['10:00 SUCCESS', '11:00 SKIPPED', '15:00 SKIPPED']);
  });

  test('catches up on the newest 1,000 slots at most', async () => {
    const { ws, at } = await freshDay('00:00');
    await ws.saveJob(hourly('job', { schedule: '* * * * * *', missed: 'all', overlap: 'allow' }));
    await belfry.jumpTo(at('00:20'));
    const all = await runsOf(ws, 'job');
    expect(all).toHaveLength(1001);
    expect(all[0]).toMatchObject({ state: 'SKIPPED', reason: expect.stringContaining('Dropped 200 missed slots') });
  });

  test('fires no slot that passed while it was paused, or before it was saved', async () => {
    const { ws, at } = await freshDay('10:05');
    await ws.saveJob(hourly('job'));
    await ws.saveJob(hourly('edited', { schedule: '0 23 * * *' }));
    expect(await switchJob(ws, 'pauseJob', 'job')).toEqual({ paused: true, nextFireAt: null });
    await belfry.moveTo(at('13:20'));
    expect(await switchJob(ws, 'resumeJob', 'job')).toEqual({ paused: false, nextFireAt: at('14:00') });
    await ws.saveJob(hourly('edited'));
    await belfry.moveTo(at('14:30'));
    expect([await slotsOf(ws, 'job'), await slotsOf(ws, 'edited')]).toEqual([['14:00 SUCCESS'], ['14:00 SUCCESS']]);
  });

  test('never fires a slot twice, even if its watermark falls back', async () => {
    const { ws, at } = await freshDay('10:05');
    const { id } = await ws.saveJob(hourly('job'));
    await belfry.moveTo(at('12:30'));
    await belfry.app.database.db
      .update(jobs)
      .set({ nextFireAt: Date.parse(at('11:00')) })
      .where(eq(jobs.id, id));
    await belfry.settle();
    expect(await slotsOf(ws, 'job')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
  });

  test('that throws is set aside and reported, while the others fire', async () => {
    const { ws, at } = await freshDay('10:05');
    const { id } = await ws.saveJob(hourly('broken'));
    await ws.saveJob(hourly('sound'));
    await belfry.app.database.db.update(jobs).set({ timezone: 'Atlantis/Capital' }).where(eq(jobs.id, id));
    await belfry.moveTo(at('12:30'));
    expect(await slotsOf(ws, 'sound')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
    const reason = expect.stringContaining('Atlantis/Capital');
    expect(await runsOf(ws, 'broken')).toMatchObject([{ state: 'FAILED', reason }]);
    const read = async () => (await ws.read('job(name: "broken") { nextFireAt scheduleError }')).job;
    expect(await read()).toEqual({ nextFireAt: null, scheduleError: reason });
    await ws.saveJob(hourly('broken'));
    expect(await read()).toEqual({ nextFireAt: at('13:00'), scheduleError: null });
  });

  test.each([
    ['queue', 'all', ['BLOCKED', 'QUEUED', 'QUEUED']],
    ['queue', 'latest', ['BLOCKED', 'SKIPPED', 'QUEUED']],
    ['skip', 'all', ['BLOCKED', 'SKIPPED', 'SKIPPED']],
    ['replace', 'all', ['CANCELLED', 'CANCELLED', 'BLOCKED']],
    ['allow', 'all', ['BLOCKED', 'BLOCKED', 'BLOCKED']],
  ])('with overlap: %s and missed: %s', async (overlap, missed, states) => {
    const { ws, at } = await freshDay('10:05');
    await ws.saveJob(hourly('job', { overlap, missed, tasks: GATE }));
    await belfry.moveTo(at('13:30'));
    await eventually(async () => (await runsOf(ws, 'job')).map((run) => run.state)).toEqual(states);
  });

  test("gives a slot that would pass the workspace's quota a failed run", async () => {
    const { ws, at } = await freshDay('10:05', { trusted: false });
    await belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { unfinishedRuns: 1 }) { id } }`);
    await ws.saveJob(hourly('job', { overlap: 'allow', tasks: GATE }));
    await belfry.moveTo(at('12:30'));
    expect(await runsOf(ws, 'job')).toMatchObject([
      { state: 'BLOCKED' },
      { state: 'FAILED', reason: expect.stringContaining('limit') },
    ]);
  });

  test('gives 100 jobs their 10 slots exactly once on two servers, one of which stops midway', async () => {
    const { ws, at } = await freshDay('00:30');
    await Promise.all(
      Array.from({ length: 100 }, (_, n) => ws.saveJob(hourly(`job-${n}`, { overlap: n % 2 ? 'allow' : 'queue' }))),
    );
    const other = await belfry.another();
    await belfry.jumpTo(at('02:30'));
    belfry.clock.set(Date.parse(at('10:30')));
    await other.stop();
    await belfry.settle();
    const { db } = belfry.app.database;
    const read = () => db.select().from(runs).where(eq(runs.workspaceId, ws.id));
    await until(async () => (await read()).every((run) => run.state === 'SUCCESS'));
    const all = await read();
    expect(all).toHaveLength(1000);
    expect(new Set(all.map((run) => run.jobId + run.scheduledFor)).size).toBe(1000);
  });
});

describe('a maintenance window', () => {
  const hold = (ws, until, scope = '') =>
    ws.gql(
      `mutation ($workspace: String!) { createSilence(workspace: $workspace, until: "${until}", comment: "Disks", hold: true ${scope}) { id } }`,
    );

  test('holds the scheduled runs that it covers, and then they catch up as `missed` says', async () => {
    const { ws, at } = await freshDay('10:05');
    for (const missed of ['all', 'latest'])
      await ws.saveJob(hourly(missed, { missed, tags: ['db'], overlap: 'allow' }));
    await ws.saveJob(hourly('other'));
    await hold(ws, at('12:30'), 'tags: ["db"]');
    await belfry.moveTo(at('12:29'));
    expect(await runsOf(ws, 'all')).toMatchObject([
      { state: 'QUEUED', reason: expect.stringContaining('Disks') },
      { state: 'QUEUED' },
    ]);
    expect(await slotsOf(ws, 'other')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
    await belfry.moveTo(at('12:30'));
    expect(await slotsOf(ws, 'all')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
    expect(await slotsOf(ws, 'latest')).toEqual(['11:00 SKIPPED', '12:00 SUCCESS']);
  });

  test('holds a scheduled run that was already waiting to be admitted', async () => {
    const { ws, at } = await freshDay('10:05');
    await ws.saveJob(hourly('job', { tasks: { pause: { wait: '70m' } } }));
    await belfry.moveTo(at('11:00'));
    await belfry.moveTo(at('12:00'));
    await hold(ws, at('12:30'));
    await belfry.moveTo(at('12:10'));
    expect(await runsOf(ws, 'job')).toMatchObject([
      { state: 'SUCCESS' },
      { state: 'QUEUED', reason: expect.stringContaining('Disks') },
    ]);
    await belfry.moveTo(at('12:30'));
    expect(await slotsOf(ws, 'job')).toEqual(['11:00 SUCCESS', '12:00 RUNNING']);
  });

  test('leaves a held run waiting for its upstream, which was held too', async () => {
    const { ws, at } = await freshDay('10:05');
    await ws.saveJob(hourly('up', { tasks: { pause: { wait: '5m' } } }));
    await ws.saveJob(hourly('down', { after: ['up'] }));
    await hold(ws, at('12:30'));
    await belfry.moveTo(at('12:36'));
    expect(await slotsOf(ws, 'down')).toEqual(['11:00 SUCCESS', '12:00 QUEUED']);
    await belfry.moveTo(at('12:41'));
    expect(await slotsOf(ws, 'down')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
  });
});

describe('a continuous job', () => {
  test('is restarted ever more slowly while it keeps stopping, and at once after it has stayed up', async () => {
    const { ws, at } = await freshDay('10:00');
    const job = (wait) => ({ name: 'job', continuous: true, tasks: { work: { wait } } });
    const starts = async () =>
      (await runsOf(ws, 'job')).map((run) => (Date.parse(run.createdAt) - Date.parse(at('10:00'))) / 1000);
    await ws.saveJob(job('10s'));
    const passSeconds = async (...seconds) => {
      for (const second of seconds) await belfry.moveTo(Date.parse(at('10:00')) + second * 1000);
    };
    await passSeconds(10, 11, 21, 22, 23, 33, 36, 37, 47, 50);
    expect(await starts()).toEqual([0, 11, 23, 37]);
    await ws.saveJob(job('2m'));
    await passSeconds(170, 171, 291, 292);
    expect((await starts()).slice(4)).toEqual([50, 171, 292]);
  });

  test('has its run cancelled by a pause that is over before Belfry has acted on it', async () => {
    const { ws } = await freshDay('10:00');
    const states = async () => (await runsOf(ws, 'job')).map((run) => run.state);
    await ws.saveJob({ name: 'job', continuous: true, tasks: { work: { wait: '1h' } } });
    await eventually(states).toEqual(['RUNNING']);
    await belfry.advance('1s');
    await belfry.app.database.sql.begin(async (sql) => {
      await sql`select from event_cursors where workspace_id = ${ws.id} for update`;
      await switchJob(ws, 'pauseJob', 'job');
      await switchJob(ws, 'resumeJob', 'job');
    });
    await eventually(states).toEqual(['CANCELLED', 'RUNNING']);
  });

  test('has its run cancelled by a pause, can be run by hand then, and starts again when resumed', async () => {
    const { ws } = await freshDay('10:00');
    const states = async () => (await runsOf(ws, 'job')).map((run) => run.state);
    await ws.saveJob({ name: 'job', continuous: true, tasks: { work: { wait: '1h' } } });
    await eventually(states).toEqual(['RUNNING']);
    await switchJob(ws, 'pauseJob', 'job');
    await eventually(states).toEqual(['CANCELLED']);
    await belfry.advance('1m');
    await ws.startRun('job');
    await belfry.advance('2h');
    expect(await states()).toEqual(['CANCELLED', 'SUCCESS']);
    await switchJob(ws, 'resumeJob', 'job');
    await eventually(states).toEqual(['CANCELLED', 'SUCCESS', 'RUNNING']);
  });
});
