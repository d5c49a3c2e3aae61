import { backfills } from '@belfry/db';
import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { eventually, INSTANT, runsOf, slotsOf, switchJob, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();
const job = (name, more) => ({ name, tasks: INSTANT, ...more });
const GATE = { hold: { gate: {} } };

const control = (ws, mutation, run, more = '') =>
  ws.gql(`mutation ($workspace: String!) { ${mutation}(workspace: $workspace, run: "${run}" ${more}) { state } }`);

async function backfill(ws, args) {
  const data = await ws.gql(
    `mutation ($workspace: String!) { startBackfill(workspace: $workspace, ${args}) { id counts { state count } } }`,
  );
  return data.startBackfill;
}

describe('after, without a schedule', () => {
  test('starts a run once each upstream job has succeeded since the last', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob(job('a', { params: { ok: true }, tasks: { t: { wait: '0s', expect: 'params.ok' } } }));
    await ws.saveJob(job('b'));
    await ws.saveJob(job('both', { after: ['a', 'b'] }));
    async function countAfter(name, options) {
      await ws.startRun(name, options);
      await belfry.advance('1s');
      return (await runsOf(ws, 'both')).length;
    }
    const counts = [];
    for (const step of [['a'], ['a'], ['b'], ['b'], ['a', { params: { ok: false } }], ['a', { test: true }], ['a']]) {
      counts.push(await countAfter(...step));
    }
    expect(counts).toEqual([0, 0, 1, 1, 1, 1, 2]);
  });

  test('hands the slot and its dates down a chain, once on two servers', async () => {
    const { ws, at, day } = await freshDay('10:05');
    const other = await belfry.another();
    await ws.saveJob(job('a', { schedule: '0 1 * * *', timezone: 'Pacific/Kiritimati' }));
    await ws.saveJob(job('b', { after: 'a' }));
    await ws.saveJob(job('c', { after: 'b', tasks: { t: { wait: '0s', expect: `run.previousDate == "${day(0)}"` } } }));
    await belfry.moveTo(at('11:30'));
    await eventually(() => runsOf(ws, 'c', 'state trigger scheduledFor date')).toEqual([
      { state: 'SUCCESS', trigger: 'UPSTREAM', scheduledFor: at('11:00'), date: day(1) },
    ]);
    await other.stop();
    expect(await runsOf(ws, 'b')).toHaveLength(1);
  });

  test('is not started while paused, by a backfill, or by a success from before it existed', async () => {
    const { ws, day } = await freshDay('10:00');
    await ws.saveJob(job('up'));
    await ws.startRun('up');
    await belfry.advance('1s');
    await ws.saveJob(job('down', { after: 'up' }));
    await backfill(ws, `job: "up", from: "${day(-2)}", to: "${day(-1)}"`);
    await switchJob(ws, 'pauseJob', 'down');
    await ws.startRun('up');
    await belfry.advance('1s');
    await switchJob(ws, 'resumeJob', 'down');
    await belfry.advance('1s');
    expect(await runsOf(ws, 'down')).toEqual([]);
    await ws.startRun('up');
    await eventually(() => slotsOf(ws, 'down')).toEqual(['none SUCCESS']);
  });
});

describe('after, with a schedule', () => {
  test('waits for the last slot of the upstream that is not later than its own', async () => {
    const { ws, at } = await freshDay('10:50');
    await ws.saveJob(job('up', { schedule: '0 * * * *', tasks: { work: { wait: '20m' } } }));
    await ws.saveJob(job('down', { schedule: '10,40 * * * *', after: 'up' }));
    await belfry.moveTo(at('11:19'));
    expect(await runsOf(ws, 'down')).toMatchObject([{ state: 'QUEUED', reason: 'Waiting for "up" to succeed.' }]);
    await belfry.moveTo(at('11:20'));
    await eventually(() => slotsOf(ws, 'down')).toEqual(['11:10 SUCCESS']);
    await belfry.moveTo(at('12:15'));
    expect(await slotsOf(ws, 'down')).toEqual(['11:10 SUCCESS', '11:40 SUCCESS', '12:10 QUEUED']);
  });

  test('fails at its next slot, naming the upstream, and can be retried', async () => {
    const { ws, at } = await freshDay('10:50');
    await ws.saveJob(job('up', { tasks: GATE }));
    await ws.saveJob(job('down', { schedule: '0 * * * *', after: 'up' }));
    const upstream = await ws.startRun('up');
    await belfry.moveTo(at('12:00'));
    const [failed, waiting] = await runsOf(ws, 'down');
    expect([failed, waiting]).toMatchObject([
      { state: 'FAILED', reason: expect.stringContaining('"up"') },
      { state: 'QUEUED' },
    ]);
    await control(ws, 'approveTask', upstream, 'task: "hold"');
    await ws.waitForRun(waiting.id, 'SUCCESS');
    await control(ws, 'retryFailed', failed.id);
    await ws.waitForRun(failed.id, 'SUCCESS');
  });

  test('stops waiting when the upstream is taken out of the definition', async () => {
    const { ws, at } = await freshDay('10:50');
    await ws.saveJob(job('up'));
    await ws.saveJob(job('down', { schedule: '0 * * * *', after: 'up' }));
    await belfry.moveTo(at('11:05'));
    expect(await slotsOf(ws, 'down')).toEqual(['11:00 QUEUED']);
    await ws.saveJob(job('down', { schedule: '0 * * * *' }));
    await eventually(() => slotsOf(ws, 'down')).toEqual(['11:00 SUCCESS']);
  });
});

describe('a backfill', () => {
  test('has all its runs from the start, runs three at a time, oldest first, and goes on past a failure', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob(job('job', { tasks: { work: { wait: '1m', expect: 'run.date != "2026-06-10"' } } }));
    const { id, counts } = await backfill(ws, 'job: "job", from: "2026-06-01", to: "2026-06-30", parallelism: 3');
    expect(counts).toEqual([
      { state: 'QUEUED', count: 27 },
      { state: 'RUNNING', count: 3 },
    ]);
    for (let minute = 0; minute < 10; minute++) await belfry.advance('1m');
    expect((await ws.read(`backfill(id: "${id}") { from to counts { state count } }`)).backfill).toEqual({
      from: '2026-06-01',
      to: '2026-06-30',
      counts: [
        { state: 'SUCCESS', count: 29 },
        { state: 'FAILED', count: 1 },
      ],
    });
    const all = await runsOf(ws, 'job', 'date startedAt');
    expect(all.map((run) => [Number(run.date.slice(8)), Number(run.startedAt.slice(14, 16))])).toEqual(
      all.map((_, index) => [index + 1, Math.floor(index / 3)]),
    );
  });

  test('has the slots of its preview, across daylight saving', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob(job('job', { schedule: '30 2 * * *', timezone: 'Europe/Berlin' }));
    const slots = ['26T01:30', '27T01:30', '28T01:00', '29T00:30', '30T00:30'].map((slot) => `2027-03-${slot}:00.000Z`);
    const range = 'from: "2027-03-26", to: "2027-03-30"';
    expect((await ws.read(`job(name: "job") { backfillPreview(${range}) }`)).job.backfillPreview).toEqual(slots);
    await backfill(ws, `job: "job", ${range}`);
    const { backfills } = (
      await ws.read('job(name: "job") { backfills { nodes { runs { nodes { scheduledFor trigger } } } } }')
    ).job;
    expect(backfills.nodes[0].runs.nodes.reverse()).toEqual(
      slots.map((scheduledFor) => ({ scheduledFor, trigger: 'BACKFILL' })),
    );
  });

  test('is cancelled whole, without starting the runs that waited', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob(job('job', { tasks: GATE }));
    const { id } = await backfill(ws, 'job: "job", from: "2026-06-01", to: "2026-06-20", parallelism: 2');
    await ws.gql(`mutation ($workspace: String!) { cancelBackfill(workspace: $workspace, backfill: "${id}") { id } }`);
    const all = await runsOf(ws, 'job', 'state startedAt');
    expect(all.map((run) => run.state)).toEqual(Array(20).fill('CANCELLED'));
    expect(all.filter((run) => run.startedAt)).toHaveLength(2);
  });

  test('is finished by another server if its own died while creating the runs', async () => {
    const { ws } = await freshDay('10:00');
    const { id: jobId } = await ws.saveJob(job('job'));
    const startedBy = { kind: 'token', id: 'id', name: 'deploy' };
    const row = {
      workspaceId: ws.id,
      id: v7(),
      jobId,
      firstDate: '2026-06-01',
      lastDate: '2026-06-03',
      parallelism: 1,
      startedBy,
    };
    await belfry.app.database.db.insert(backfills).values({ ...row, createdAt: belfry.clock.now() });
    const scheduledFor = Date.parse('2026-06-01');
    const key = `backfill:${row.id}:${scheduledFor}`;
    await belfry.app.runs.start({
      workspaceId: ws.id,
      jobId,
      backfillId: row.id,
      trigger: 'BACKFILL',
      scheduledFor,
      key,
    });
    await belfry.advance('1m');
    expect((await runsOf(ws, 'job', 'date')).map((run) => run.date)).toEqual([
      '2026-06-01',
      '2026-06-02',
      '2026-06-03',
    ]);
  });

  test('that is wrong is refused, and creates nothing', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob(job('job', { schedule: '* * * * 1-5' }));
    for (const [args, error] of [
      ['from: "2026-06-31", to: "2026-07-01"', { issues: [{ path: 'from' }] }],
      ['from: "2026-06-02", to: "2026-06-01"', { issues: [{ path: 'to' }] }],
      ['from: "2026-06-06", to: "2026-06-07"', { message: expect.stringContaining('no slot') }],
      ['from: "2026-06-01", to: "2026-06-01", parallelism: 0', { issues: [{ path: 'parallelism' }] }],
      ['from: "1970-01-01", to: "2999-01-01"', { code: 'LIMIT_EXCEEDED' }],
    ]) {
      await expect(backfill(ws, `job: "job", ${args}`)).rejects.toMatchObject(error);
    }
    expect((await ws.read('job(name: "job") { lastRun { id } backfills { nodes { id } } }')).job).toEqual({
      lastRun: null,
      backfills: { nodes: [] },
    });
  });
});
