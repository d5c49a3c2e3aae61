import { expect, test } from 'vitest';
import { createDispatcher } from '../../../api/src/runs/dispatch/dispatcher';
import { holdingEndpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { saveQueue, startTasks } from '../../harness/tasks';

const belfry = await testBelfry({ settings: { slots: 200 } });
const { sql } = belfry.app.database;

/** Runs of 1,000 tasks on a queue that nobody serves, one for each priority. */
async function backlog(priorities: number[], url = belfry.url) {
  const ws = await belfry.workspace();
  const runs = [];
  for (const [run, priority] of priorities.entries()) {
    const task = (n) => [`t${n}`, { http: { url: `${url}/${run}/${n}` }, queue: 'heap', priority }];
    runs.push(await startTasks(ws, Object.fromEntries(Array.from({ length: 1000 }, (_, n) => task(n)))));
  }
  return { ws, runs };
}

/** A dispatcher with endless room, whose claims are never carried out. */
async function dispatcherFor({ id }) {
  const dispatcher = createDispatcher();
  dispatcher.workers.set('worker', {
    id: 'worker',
    serves: null,
    capabilities: new Set(['http']),
    reserve: () => true,
    unreserve() {},
  });
  const queueRules = { workspace: { id }, queues: new Map([['heap', { servedBy: 'BUILT_IN', limit: null }]]) };
  /** The server's own poll would leave the queue out, since no real worker serves it. */
  async function poll() {
    const [head] = await sql`
      select workspace_id as "workspaceId", queue, requires, rank, run_id as "runId" from tasks
      where workspace_id = ${id} and rank is not null order by rank, run_id limit 1`;
    dispatcher.discovered(head, head);
  }
  await poll();
  const claim = () => dispatcher.claimBacklog(sql, new Map([[id, { queueRules }]]), Infinity);
  const nextRun = async () => (await claim())[0].hint.runId;
  return { poll, claim, nextRun, lostRace: dispatcher.lostRace };
}

test('a server that loses a race for the head works further back, until it next polls', async () => {
  const { ws, runs } = await backlog([0, 0, 0, 0, 0]);
  const { poll, claim, nextRun, lostRace } = await dispatcherFor(ws);
  lostRace((await claim()).slice(0, 3));
  expect(await nextRun()).toBe(runs[0]);
  lostRace(await claim());
  expect(runs.slice(2)).toContain(await nextRun());
  await poll();
  expect(await nextRun()).toBe(runs[0]);
});

test('it never passes over a higher priority to do so', async () => {
  const { ws, runs } = await backlog([0, 0, 0, 0, 5]);
  const { claim, nextRun, lostRace } = await dispatcherFor(ws);
  lostRace(await claim());
  expect(await nextRun()).toBe(runs[4]);
});

test('a poll finds a task whose priority lies between those that a server knows of', async () => {
  const ws = await belfry.workspace();
  const task = (priority) => ({ http: { url: belfry.url }, queue: 'heap', priority });
  const tasks = Array.from({ length: 300 }, (_, n) => [`t${n}`, task(n <= 200 ? 10 : 0)]);
  const known = await startTasks(ws, Object.fromEntries(tasks));
  const { poll, claim } = await dispatcherFor(ws);
  expect(await claim()).toHaveLength(200);
  const between = await startTasks(ws, { only: task(5) });
  await poll();
  const claims = [...(await claim()), ...(await claim())].map(({ hint }) => hint);
  expect(claims.find(({ rank }) => rank > -10).runId).toBe(between);
  expect(claims[0].runId).toBe(known);
});

test('two servers that race through a backlog run each task once', async () => {
  const endpoint = await holdingEndpoint();
  endpoint.open();
  await belfry.another();
  const { ws, runs } = await backlog([0, 0, 0, 0, 0], endpoint.url);
  await saveQueue(ws, { name: 'heap', servedBy: 'BUILT_IN' });
  for (const run of runs) await ws.waitForRun(run, 'SUCCESS');
  expect([endpoint.calls.length, new Set(endpoint.calls).size]).toEqual([5000, 5000]);
});
