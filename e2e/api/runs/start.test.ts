import { expect, test, vi } from 'vitest';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const other = await belfry.another();
const target = await endpoint();
const call = (path) => ({ http: { url: target.url + path } });
const instant = { tasks: { only: { wait: '1ms' } } };

test('a run takes its params over the defaults, and its tasks run in order', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({
    name: 'ordered',
    params: { region: 'eu', day: 1 },
    tasks: { last: { needs: ['first'], ...call('/ordered/last') }, first: call('/ordered/${{ params.region }}') },
  });
  const run = await ws.waitForRun(await ws.startRun('ordered', { params: { region: 'us' } }), 'SUCCESS');
  expect(run).toMatchObject({ trigger: 'MANUAL', params: { region: 'us', day: 1 }, jobVersion: 1 });
  expect(run.tasks.map((task) => [task.name, task.attemptCount])).toEqual([
    ['last', 1],
    ['first', 1],
  ]);
  expect(target.calls.filter((path) => path.startsWith('/ordered'))).toEqual(['/ordered/us', '/ordered/last']);
});

test('a bad start is refused by name and leaves no run', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'picky', params: { region: 'eu' }, ...instant });
  await expect(ws.startRun('picky', { params: { regoin: 'us' } })).rejects.toMatchObject({
    code: 'BAD_USER_INPUT',
    issues: [{ path: 'params.regoin', message: expect.stringContaining('region') }],
  });
  await expect(ws.startRun('picky', { params: [1] })).rejects.toMatchObject({ code: 'BAD_USER_INPUT' });
  await expect(ws.startRun('picky', { params: { region: 'x'.repeat(65_536) } })).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
  });
  await expect(ws.startRun('picky', { idempotencyKey: 'k'.repeat(257) })).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
  });
  await expect(ws.startRun('absent')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect((await ws.as('VIEWER')).startRun('picky')).rejects.toMatchObject({ code: 'FORBIDDEN' });
  expect((await ws.read('runs { nodes { id } }')).runs.nodes).toEqual([]);
});

test('params keep text that PostgreSQL refuses, also once another server has read them back', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'odd', params: { text: '' }, tasks: { hold: { gate: {} } } });
  const params = { text: 'a\0b \ud83d "123" \\u0000' };
  const id = await ws.startRun('odd', { params });
  await ws
    .at(other)
    .gql(`mutation ($workspace: String!) { approveTask(workspace: $workspace, run: "${id}", task: "hold") { id } }`);
  expect(await ws.waitForRun(id, 'SUCCESS')).toMatchObject({ params });
});

test('one idempotency key gives one run, however many servers are asked at once', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'once', tasks: { only: call('/once') } });
  await ws.saveJob({ name: 'twin', ...instant });
  const ids = await Promise.all(
    Array.from({ length: 20 }, (_, i) => ws.at(i % 2 ? other : belfry).startRun('once', { idempotencyKey: 'k' })),
  );
  expect(new Set(ids).size).toBe(1);
  await ws.waitForRun(ids[0], 'SUCCESS');
  expect(await ws.startRun('once', { idempotencyKey: 'k' })).toBe(ids[0]);
  expect(await ws.startRun('twin', { idempotencyKey: 'k' })).not.toBe(ids[0]);
  expect(target.calls.filter((path) => path === '/once')).toHaveLength(1);
});

test('a run uses the version that another server has just saved', async () => {
  const ws = await belfry.workspace();
  for (let version = 1; version <= 5; version++) {
    await ws.saveJob({ name: 'moving', description: `v${version}`, ...instant });
    expect(await ws.run(await ws.at(other).startRun('moving'))).toMatchObject({ jobVersion: version });
  }
});

test('a param that another server has just added is not refused', async () => {
  const ws = await belfry.workspace();
  for (let version = 1; version <= 10; version++) {
    const params = { [`p${version}`]: version };
    await ws.saveJob({ name: 'growing', params, ...instant });
    expect(await ws.run(await ws.at(other).startRun('growing', { params }))).toMatchObject({ params });
  }
});

test('a task that has not been decided says what it waits for', async () => {
  const ws = await belfry.workspace();
  const tasks = { a: { gate: {} }, b: { needs: 'a', wait: '1s' }, c: { needs: ['a', 'b'], wait: '1s' } };
  await ws.saveJob({ name: 'line', overlap: 'queue', tasks });
  await ws.startRun('line');
  expect((await ws.run(await ws.startRun('line'))).tasks.map(({ reason }) => reason)).toEqual([
    'Waits for its run to begin.',
    'Waits for "a" to end.',
    'Waits until "a" and "b" have ended.',
  ]);
});

test('a repeated idempotency key gets its run, even if that took the last place in the quota', async () => {
  const ws = await belfry.workspace({ trusted: false });
  await belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { unfinishedRuns: 1 }) { id } }`);
  await ws.saveJob({ name: 'held', tasks: { gate: { gate: {} } } });
  const id = await ws.startRun('held', { idempotencyKey: 'once' });
  expect(await ws.startRun('held', { idempotencyKey: 'once' })).toBe(id);
  await expect(ws.startRun('held', { idempotencyKey: 'other' })).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
});

test('runs are listed newest first, in pages, and by job, state and time', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'good', ...instant });
  await ws.saveJob({ name: 'held', tasks: { gate: { gate: {} }, after: { needs: ['gate'], wait: '1s' } } });
  const early = await ws.startRun('good');
  await ws.waitForRun(early, 'SUCCESS');
  await belfry.advance('1m');
  const middle = await ws.startRun('held');
  const late = await ws.startRun('good');
  await ws.waitForRun(late, 'SUCCESS');
  const since = (await ws.run(middle)).createdAt;
  const ids = async (args) => (await ws.read(`runs(${args}) { nodes { id } }`)).runs.nodes.map((run) => run.id);

  const { runs } = await ws.read('runs(first: 2) { nodes { id } pageInfo { endCursor hasNextPage } }');
  expect(runs).toEqual({ nodes: [{ id: late }, { id: middle }], pageInfo: { endCursor: middle, hasNextPage: true } });
  expect(await ids(`after: "${middle}"`)).toEqual([early]);
  expect(await ids('job: "good"')).toEqual([late, early]);
  expect(await ids('states: [BLOCKED]')).toEqual([middle]);
  expect(await ids(`from: "${since}"`)).toEqual([late, middle]);
  expect(await ids(`to: "${since}"`)).toEqual([early]);
  await expect(ids('first: 501')).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  await expect(ids('after: "x"')).rejects.toMatchObject({ code: 'BAD_USER_INPUT' });
  expect((await ws.read('job(name: "good") { lastRun { id } }')).job.lastRun.id).toBe(late);

  const { taskStateCounts } = await ws.read(`taskStateCounts(from: "${since}") { state count }`);
  expect(taskStateCounts).toHaveLength(11);
  expect(taskStateCounts.filter(({ count }) => count > 0)).toEqual([
    { state: 'PENDING', count: 1 },
    { state: 'BLOCKED', count: 1 },
    { state: 'SUCCESS', count: 1 },
  ]);
});

async function overlapping(overlap) {
  const ws = await belfry.workspace();
  await ws.saveJob({
    name: 'job',
    overlap,
    params: { n: 0 },
    tasks: { only: call(`/held/${overlap}/\${{ params.n }}`) },
  });
  const first = await ws.startRun('job', { params: { n: 1 } });
  await until(() => target.isHolding(`/held/${overlap}/1`));
  return { ws, first, second: await ws.at(other).startRun('job', { params: { n: 2 } }) };
}

test('overlap: queue holds a run until the earlier one ends, and says so', async () => {
  const { ws, first, second } = await overlapping('queue');
  expect(await ws.run(second)).toMatchObject({ state: 'QUEUED', reason: `Waiting for run ${first} to end.` });
  target.release('/held/queue/1');
  await ws.waitForRun(second, 'RUNNING');
});

test('overlap: skip drops the new run', async () => {
  const { ws, first, second } = await overlapping('skip');
  expect(await ws.run(second)).toMatchObject({ state: 'SKIPPED', reason: expect.stringContaining('earlier run') });
  expect(await ws.run(first)).toMatchObject({ state: 'RUNNING' });
});

test('overlap: replace cancels the earlier run, and begins once it is gone', async () => {
  const { ws, first, second } = await overlapping('replace');
  const { startedAt } = await ws.waitForRun(second, 'RUNNING');
  const replaced = await ws.run(first);
  expect(replaced).toMatchObject({ state: 'CANCELLED', reason: 'Replaced by a newer run.' });
  expect(replaced.endedAt <= startedAt).toBe(true);
});

test('overlap: queue never lets two runs go at once across servers', async () => {
  const ws = await belfry.workspace();
  const step = (name) => call(`/single/\${{ run.id }}/${name}`);
  await ws.saveJob({ name: 'single', overlap: 'queue', tasks: { a: step('a'), b: { needs: ['a'], ...step('b') } } });
  const ids = await Promise.all(Array.from({ length: 30 }, (_, i) => ws.at(i % 2 ? other : belfry).startRun('single')));
  for (const id of ids) await ws.waitForRun(id, 'SUCCESS');
  const calls = target.calls.filter((path) => path.startsWith('/single/'));
  expect(calls).toHaveLength(60);
  for (let i = 0; i < 60; i += 2) expect(calls[i + 1]).toBe(calls[i].replace(/a$/, 'b'));
});

test('a job starts even if it is saved again whenever it has been read', async () => {
  const ws = await belfry.workspace();
  const { id } = await ws.saveJob({ name: 'restless', ...instant });
  const { jobs, database } = belfry.app;
  const { byId } = jobs;
  const saving = vi.spyOn(jobs, 'byId').mockImplementation(async (...key) => {
    const job = await byId(...key);
    await database.sql`
      update jobs set revision = revision + 1 where id = (select id from jobs where id = ${id} for update skip locked)`;
    return job;
  });
  const run = await ws.startRun('restless').finally(() => saving.mockRestore());
  await ws.waitForRun(run, 'SUCCESS');
});

test('a wide fan that two servers share runs each task once', async () => {
  const [small, smaller] = [await belfry.another({ slots: 5 }), await belfry.another({ slots: 3 })];
  const ws = (await belfry.workspace()).at(small);
  const names = Array.from({ length: 300 }, (_, i) => `t${i}`);
  const tasks = Object.fromEntries(names.map((name) => [name, call(`/fan/${name}`)]));
  await ws.saveJob({ name: 'fan', tasks: { ...tasks, join: { needs: names, ...call('/fan/join') } } });
  await ws.waitForRun(await ws.startRun('fan'), 'SUCCESS');
  const calls = target.calls.filter((path) => path.startsWith('/fan/'));
  expect(calls.toSorted()).toEqual([...names, 'join'].map((name) => `/fan/${name}`).sort());
  expect(calls.at(-1)).toBe('/fan/join');
  await Promise.all([small.stop(), smaller.stop()]);
});

test('the metrics count attempts, commits and ended runs', async () => {
  const alone = await testBelfry();
  const ws = await alone.workspace();
  await ws.saveJob({ name: 'counted', tasks: { a: call('/counted'), b: { needs: ['a'], ...call('/counted') } } });
  await ws.waitForRun(await ws.startRun('counted'), 'SUCCESS');
  expect((await alone.app.metrics.metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      'belfry_tasks_started_total 2',
      'belfry_commit_duration_seconds_count 3',
      'belfry_runs_ended_total{state="SUCCESS"} 1',
    ]),
  );
});
