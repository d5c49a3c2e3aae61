import { describe, expect, test } from 'vitest';
import { headOfEachList } from '../../../api/src/runs/dispatch/ready-tasks';
import { holdingEndpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { use } from '../../harness/controls';
import { endOf, outsideWorker, saveQueue, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry({ settings: { slots: 20, processSlots: 2, allowedRanges: ['127.0.0.1/32'] } });

const calls = (url: string, count: number, more: object = {}) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`t${n}`, { http: { url }, ...more }]));
const QUEUES = 'queues { name servedBy limit running waiting }';

describe.each([1, 2])('with %d server(s)', (count) => {
  async function servers() {
    const ws = await belfry.workspace();
    const other = count === 2 ? await belfry.another() : undefined;
    return { ws, second: other ? ws.at(other) : ws, stop: () => other?.stop() };
  }

  test("a queue's limit is reached and never passed", async () => {
    const { ws, second, stop } = await servers();
    const endpoint = await holdingEndpoint();
    await saveQueue(ws, { name: 'default', limit: 3 });
    const runs = await Promise.all([ws, second, ws, second].map((at) => startTasks(at, calls(endpoint.url, 6))));
    for (let left = 24; left > 0; left -= 2) {
      await endpoint.untilHeld(Math.min(left, 3));
      endpoint.release(2);
    }
    for (const run of runs) await ws.waitForRun(run, 'SUCCESS');
    expect([endpoint.most(), endpoint.calls.length]).toEqual([3, 24]);
    await stop();
  });

  test('queuesChanged speaks at once, and when a queue is set up at any server', async () => {
    const { ws, second, stop } = await servers();
    const changes = await ws.subscribe('subscription ($workspace: String!) { queuesChanged(workspace: $workspace) }');
    expect(await changes.next()).toEqual({ queuesChanged: true });
    await saveQueue(second, { name: 'default', limit: 3 });
    expect(await changes.next()).toEqual({ queuesChanged: true });
    await changes.close();
    await stop();
  });

  test('waiting tasks start by priority, and then by age', async () => {
    const { ws, second, stop } = await servers();
    const endpoint = await holdingEndpoint();
    await saveQueue(ws, { name: 'default', limit: 1 });
    const call = (name: string, priority: number) => ({ only: { http: { url: `${endpoint.url}/${name}` }, priority } });
    await startTasks(ws, call('first', 0));
    await endpoint.untilHeld(1);
    const last = await startTasks(ws, call('low', -5));
    await startTasks(ws, call('older', 0));
    await startTasks(second, call('high', 10));
    await startTasks(second, call('newer', 0));
    expect((await ws.run(last)).tasks[0].reason).toContain('whose limit is 1');
    endpoint.open();
    await endOf(ws, last);
    expect(endpoint.calls).toEqual(['/first', '/high', '/older', '/newer', '/low']);
    await stop();
  });
});

test.each([
  ['a higher priority', 10],
  ['an older run', 0],
])('a task of %s that became ready at another server goes ahead of a backlog', async (_what, priority) => {
  const ws = await belfry.workspace();
  const other = await belfry.another({ slots: 0 });
  const endpoint = await holdingEndpoint();
  const urgent = { http: { url: `${endpoint.url}/urgent` }, priority, needs: ['first'] };
  const older = await startTasks(ws, { first: { shell: 'false' }, urgent });
  await ws.waitForRun(older, 'FAILED');
  const backlog = await startTasks(ws, calls(endpoint.url, 100));
  await endpoint.untilHeld(20);

  await use(ws.at(other), 'forceSuccess', older, { task: 'first', resume: true });
  await belfry.settle();
  endpoint.release(1);
  await until(() => endpoint.calls.length > 20);
  endpoint.open();
  await ws.waitForRun(backlog, 'SUCCESS');
  await other.stop();
  expect(endpoint.calls.indexOf('/urgent')).toBe(20);
});

test('1,000 tasks on a full queue do not hold up 100 on an idle one, and go once the limit is lifted', async () => {
  const ws = await belfry.workspace();
  const [slow, quick] = [await holdingEndpoint(), await holdingEndpoint()];
  quick.open();
  await saveQueue(ws, { name: 'narrow', servedBy: 'BUILT_IN', limit: 1 });
  const backlog = await startTasks(ws, calls(slow.url, 1000, { queue: 'narrow' }));
  await ws.waitForRun(await startTasks(ws, calls(quick.url, 100)), 'SUCCESS');
  await slow.untilHeld(1);
  expect((await ws.read(QUEUES)).queues).toEqual([
    { name: 'default', servedBy: 'BUILT_IN', limit: null, running: 0, waiting: 0 },
    { name: 'narrow', servedBy: 'BUILT_IN', limit: 1, running: 1, waiting: 999 },
  ]);
  expect(await saveQueue(ws, { name: 'narrow', limit: null })).toEqual({
    name: 'narrow',
    servedBy: 'BUILT_IN',
    limit: null,
  });
  await slow.untilHeld(20);
  slow.open();
  await ws.waitForRun(backlog, 'SUCCESS');
});

test("a tenant whose dead endpoint fills every slot does not stop another's tasks", async () => {
  const [greedy, modest] = [await belfry.workspace(), await belfry.workspace()];
  const [dead, healthy] = [await holdingEndpoint(), await holdingEndpoint()];
  healthy.open();
  const stuck = await startTasks(greedy, calls(dead.url, 50));
  await dead.untilHeld(20);
  await modest.waitForRun(
    await startTasks(modest, { ...calls(healthy.url, 5), command: { shell: 'true' } }),
    'SUCCESS',
  );
  expect(dead.most()).toBe(20);
  expect(await belfry.app.metrics.metrics()).toContain('\nbelfry_built_in_tasks 20\n');
  dead.open();
  await greedy.waitForRun(stuck, 'SUCCESS');
});

test('an untrusted workspace runs no more at once than its quota', async () => {
  const ws = await belfry.workspace({ trusted: false });
  const endpoint = await holdingEndpoint();
  await belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { runningTasks: 4 }) { id } }`);
  const run = await startTasks(ws, calls(endpoint.url, 10));
  await endpoint.untilHeld(4);
  const waiting = (await ws.run(run)).tasks.filter(({ state }: { state: string }) => state === 'QUEUED');
  expect(waiting).toHaveLength(6);
  expect(waiting[0].reason).toContain("workspace's limit is 4");
  endpoint.open();
  await ws.waitForRun(run, 'SUCCESS');
  expect(endpoint.most()).toBe(4);
});

test("that quota holds on each server, and a queue's limit over all of them", async () => {
  const ws = await belfry.workspace({ trusted: false });
  await belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { runningTasks: 4 }) { id } }`);
  const other = await belfry.another();
  for (const [limit, most] of [
    [null, 8],
    [5, 5],
  ] as const) {
    const endpoint = await holdingEndpoint();
    await saveQueue(ws, { name: `up to ${most}`, servedBy: 'BUILT_IN', limit });
    const tasks = calls(endpoint.url, 10, { queue: `up to ${most}` });
    const runs = [await startTasks(ws, tasks), await startTasks(ws.at(other), tasks)];
    await endpoint.untilHeld(most);
    endpoint.open();
    for (const run of runs) await ws.waitForRun(run, 'SUCCESS');
    expect(endpoint.most()).toBe(most);
  }
  await other.stop();
});

test('a task that no worker can take says so, with the command that starts one', async () => {
  const ws = await belfry.workspace({ trusted: false });
  const run = await startTasks(ws, { command: { shell: 'true' }, call: { http: { url: belfry.url }, queue: "ana's" } });
  const command = `belfry worker --url ${belfry.url} --token TOKEN`;
  const { tasks } = await ws.run(run);
  expect(tasks).toMatchObject([
    { state: 'QUEUED', reason: expect.stringContaining(command) },
    { state: 'QUEUED', reason: expect.stringContaining(`${command} --queue 'ana'\\''s'`) },
  ]);
  const missing = async () => (await ws.read('missingWorkers { name waiting }')).missingWorkers;
  expect(await missing()).toEqual([
    { name: 'default', waiting: 1 },
    { name: "ana's", waiting: 1 },
  ]);
  await saveQueue(ws, { name: "ana's", servedBy: 'BUILT_IN' });
  await until(async () => (await missing()).length === 1);
});

test('a bad queue is refused at its field, and a deleted one is as new', async () => {
  const ws = await belfry.workspace();
  await expect(saveQueue(ws, { name: 'a', limit: 0 })).rejects.toMatchObject({ issues: [{ path: 'limit' }] });
  await expect(saveQueue(ws, { name: ' ' })).rejects.toMatchObject({ issues: [{ path: 'name' }] });
  await saveQueue(ws, { name: 'default', limit: 2, servedBy: 'OUTSIDE' });
  await ws.gql('mutation ($workspace: String!) { deleteQueue(workspace: $workspace, name: "default") }');
  expect((await ws.read(QUEUES)).queues).toMatchObject([{ name: 'default', servedBy: 'BUILT_IN', limit: null }]);
});

test('forgetting the settings of default leaves it with its outside worker, also while that is away', async () => {
  const ws = await belfry.workspace();
  const worker = await outsideWorker(ws, belfry.url);
  for (const leave of [() => {}, () => worker.drain(0)]) {
    await leave();
    await saveQueue(ws, { name: 'default', limit: 2 });
    await ws.gql('mutation ($workspace: String!) { deleteQueue(workspace: $workspace, name: "default") }');
    expect((await ws.read(QUEUES)).queues).toMatchObject([{ name: 'default', servedBy: 'OUTSIDE', limit: null }]);
  }
});

test('a worker that joins finds its tasks among hundreds of queues that nobody serves', async () => {
  const ws = await belfry.workspace();
  const endpoint = await holdingEndpoint();
  const tasks = Array.from({ length: 300 }, (_, n) => [
    `t${n}`,
    { http: { url: `${endpoint.url}/${n}` }, queue: `q${n}` },
  ]);
  await startTasks(ws, Object.fromEntries(tasks));
  await belfry.settle();
  expect((await headOfEachList(belfry.app.database.sql)).filter((list) => list.workspaceId === ws.id)).toEqual([]);
  await outsideWorker(ws, belfry.url, { queues: ['q7', 'q299'] });
  await saveQueue(ws, { name: 'q8', servedBy: 'BUILT_IN', limit: 1 });
  await endpoint.untilHeld(3);
  expect(endpoint.calls.sort()).toEqual(['/299', '/7', '/8']);
  endpoint.open();
});
