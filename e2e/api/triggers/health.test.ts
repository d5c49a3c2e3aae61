import { describe, expect, test } from 'vitest';
import { CHECK, rulesWorkspace } from '../../harness/rules';
import { INSTANT, runsOf, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();
const LONG_AGO = '2026-11-02';

/** `orders` and `customers` run at 02:00 and `revenue` after both. `orders` fails unless it is given `ok`. */
async function pipeline({ schedule = '0 2 * * *' } = {}) {
  const { at, day } = await freshDay('01:00');
  const ws = await rulesWorkspace(belfry);
  await ws.job('orders', { params: { ok: false }, ...(schedule && { schedule }) });
  await ws.job('customers', schedule ? { schedule } : {});
  await ws.job('revenue', { after: ['orders', 'customers'] });
  await ws.rule();
  async function run(job, args) {
    await belfry.advance('1s');
    const { id } = await ws.call('startRun', { job, params: { ok: true }, ...args }, 'id');
    await belfry.advance('1s');
    return id;
  }
  const health = async (job = 'orders') =>
    (await ws.read(`job(name: "${job}") { lastRun { id } failingRun { id } }`)).job;
  const open = async () =>
    (await ws.incidents()).filter(({ closedAt }) => !closedAt).map(({ type, job }) => `${type} ${job.name}`);
  const datesOf = async (job) => (await runsOf(ws, job, 'date')).map(({ date }) => date);
  return { ws, at, day, run, health, open, datesOf };
}

describe("after today's run has failed", () => {
  const fixed = { params: { ok: true }, tasks: CHECK };
  const asParent = (args) => async (scene) => {
    await scene.ws.job('parent', { tasks: { child: { job: 'orders', params: { ok: true } } } });
    await scene.run('parent', args);
  };

  test.each([
    ['a run for an old date', ({ run }) => run('orders', { date: LONG_AGO })],
    ['a run for yesterday', ({ run, day }) => run('orders', { date: day(-1) })],
    ['a run for tomorrow', ({ run, day }) => run('orders', { date: day(1) })],
    [
      'a test of a draft',
      ({ run }) => run('orders', { test: true, draft: JSON.stringify({ name: 'orders', ...fixed }) }),
    ],
    ['the child of a run for an old date', asParent({ date: LONG_AGO })],
    ['the child of a test', asParent({ test: true })],
    [
      'a backfill',
      async ({ ws }) => {
        await ws.job('orders', { schedule: '0 2 * * *' });
        await ws.call('startBackfill', { job: 'orders', from: '2026-11-01', to: '2026-11-03' }, 'id');
      },
    ],
  ])('the success of %s changes nothing', async (_, succeed) => {
    const scene = await pipeline();
    const { ws, at, health, open, datesOf } = scene;
    await ws.rule({ name: 'due', job: 'orders', type: 'UNCOMPLETED', dueBy: '06:00' });
    await belfry.moveTo(at('03:00'));
    const [{ id }] = await runsOf(ws, 'orders');
    await succeed(scene);
    await belfry.moveTo(at('06:01'));
    expect((await runsOf(ws, 'orders')).at(-1).state).toBe('SUCCESS');
    expect(await health()).toEqual({ lastRun: { id }, failingRun: { id } });
    expect(await open()).toEqual(['ABNORMAL orders', 'UNCOMPLETED orders']);
    expect(await datesOf('revenue')).toEqual([]);
    const input = { name: 'due', scope: 'ONE_JOB', job: 'orders', type: 'UNCOMPLETED', dueBy: '06:00' };
    const { workspace } = await ws.gql(
      'query ($workspace: String!, $input: NotificationRuleInput!) { workspace(slug: $workspace) { backtest(input: $input) { messageCount } } }',
      { input: { ...input, actions: [{ name: 'main', channel: 'hook' }] } },
    );
    expect(workspace.backtest.messageCount).toBe(1);
  });

  test.each([
    ['by hand', () => ({})],
    ["for today's date", (day) => ({ date: day() })],
  ])('a success %s ends the incident and starts the jobs after it', async (_, args) => {
    const { at, day, run, health, open, datesOf } = await pipeline();
    await belfry.moveTo(at('03:00'));
    await run('orders', { date: LONG_AGO });
    const id = await run('orders', args(day));
    expect(await health()).toEqual({ lastRun: { id }, failingRun: null });
    expect(await open()).toEqual([]);
    expect(await datesOf('revenue')).toEqual([day()]);
  });

  test('a run for that date repairs it on the next day too', async () => {
    const { at, day, run, health, open } = await pipeline();
    await belfry.moveTo(at('01:00', 1));
    await run('orders', { date: day() });
    expect([(await health()).failingRun, await open()]).toEqual([null, []]);
  });

  test("the repair of yesterday's run is for yesterday", async () => {
    const { ws, at, day, health, open, datesOf } = await pipeline();
    await belfry.moveTo(at('03:00', 1));
    const [yesterday, today] = await runsOf(ws, 'orders');
    await ws.call('forceSuccess', { run: yesterday.id, task: 'check', reason: 'Loaded by hand.' }, 'state');
    await belfry.advance('1s');
    expect((await health()).failingRun).toEqual({ id: today.id });
    expect(await open()).toEqual(['ABNORMAL orders']);
    expect(await datesOf('revenue')).toEqual([day()]);
  });
});

test('a failure for an old date alerts, and the job is not failing', async () => {
  const { run, health, open } = await pipeline({ schedule: '' });
  const id = await run('orders');
  await run('orders', { date: LONG_AGO, params: { ok: false } });
  expect(await health()).toEqual({ lastRun: { id }, failingRun: null });
  expect(await open()).toEqual(['ABNORMAL orders']);
  await run('orders', { date: LONG_AGO });
  expect(await open()).toEqual([]);
});

test('a job is failing while its repair goes on, and after that is cancelled', async () => {
  const { ws, run, health } = await pipeline({ schedule: '' });
  await ws.job('orders', { tasks: { check: { wait: '1m', expect: 'params.ok' } } });
  await run('orders');
  const id = await run('orders', { params: { ok: false } });
  await belfry.advance('2m');
  for (const control of ['retryFailed', 'cancelRun']) {
    await ws.call(control, { run: id }, 'state');
    expect((await health()).failingRun).toEqual({ id });
  }
});

test('a success for an old date does not end a series of failures', async () => {
  const { ws, run, open } = await pipeline({ schedule: '' });
  await ws.rule({ afterFailures: 2 });
  await run('orders', { params: { ok: false } });
  await run('orders', { date: LONG_AGO });
  await run('orders', { params: { ok: false } });
  expect(await open()).toEqual(['ABNORMAL orders']);
});

describe('after', () => {
  test('does not use the success of an upstream job that has failed since', async () => {
    const { day, run, datesOf } = await pipeline({ schedule: '' });
    await run('orders');
    await run('orders', { params: { ok: false } });
    await run('customers');
    expect(await datesOf('revenue')).toEqual([]);
    await run('orders');
    expect(await datesOf('revenue')).toEqual([day()]);
  });

  test("runs for an old date once every upstream job has, which leaves the downstream job's health alone", async () => {
    const { ws, day, run, health, open, datesOf } = await pipeline({ schedule: '' });
    await run('revenue', { params: { ok: false } });
    await ws.rule({ name: 'due', job: 'revenue', type: 'UNCOMPLETED', dueBy: '06:00' });
    await run('customers');
    for (const job of ['orders', 'customers']) await run(job, { date: LONG_AGO });
    expect(await datesOf('revenue')).toEqual([day(), LONG_AGO]);
    await belfry.advance('6h');
    expect((await health('revenue')).failingRun).not.toBeNull();
    expect(await open()).toEqual(['ABNORMAL revenue', 'UNCOMPLETED revenue']);
    await run('orders');
    expect(await datesOf('revenue')).toEqual([day(), LONG_AGO, day()]);
  });

  test('with a schedule is not released by an old date, nor by the slot before', async () => {
    const { ws, at, run } = await pipeline();
    await ws.job('by-hand');
    await ws.job('copy', { after: 'customers' });
    for (const after of ['by-hand', 'copy'])
      await ws.saveJob({ name: `mail-${after}`, schedule: '0 8 * * *', after, tasks: INSTANT });
    await run('by-hand');
    await belfry.moveTo(at('09:00'));
    await ws.job('customers', { schedule: '0 2 * * *', params: { ok: false } });
    await run('by-hand', { params: { ok: false } });
    await run('by-hand', { date: LONG_AGO });
    await belfry.moveTo(at('09:00', 1));
    for (const job of ['mail-by-hand', 'mail-copy'])
      expect((await runsOf(ws, job)).map(({ state }) => state)).toEqual(['SUCCESS', 'QUEUED']);
  });
});
