import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { OPERATIONS, PROTOCOL } from '../../../api/src/workers/remote/protocol';
import { testBelfry } from '../../harness/belfry';
import { outsideWorker, saveQueue, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry();

const TASKS = {
  command: { shell: 'true', priority: 9 },
  call: { http: { url: 'http://127.0.0.1:9/' } },
  query: { sql: { connection: 'postgres://127.0.0.1:9/none', query: 'select 1' } },
};

/** A worker that only listens. Returns the function that gives the kinds of work it has been sent. */
async function listener(ws, capabilities) {
  const hello = {
    protocol: PROTOCOL,
    id: randomUUID(),
    name: 'listener',
    queues: ['default'],
    slots: 8,
    lease: 60_000,
  };
  const work = await (await ws.as('WORKER')).subscribe(OPERATIONS.work, {
    hello: { ...hello, draining: false, holding: [], capabilities },
  });
  await work.next();
  return () => work.events.flatMap(({ answer }) => answer.orders.map((order) => order.work.kind)).sort();
}

test.each([null, 5])('a worker gets only what it says it can run, in a queue with the limit %s', async (limit) => {
  const ws = await belfry.workspace({ trusted: false });
  await saveQueue(ws, { name: 'default', servedBy: 'OUTSIDE', limit });
  const received = await listener(ws, ['http', 'sql', 'something:newer']);
  const run = await startTasks(ws, TASKS);
  await until(() => received().length === 2);
  expect(received()).toEqual(['http', 'sql']);
  expect((await ws.run(run, 'task(name: "command") { state reason }')).task).toEqual({
    state: 'QUEUED',
    reason: expect.stringContaining('No worker that is online there has "process"'),
  });
  expect((await ws.read('queues { missingWorker }')).queues).toEqual([{ missingWorker: true }]);

  await outsideWorker(ws, belfry.url);
  await ws.waitForTask(run, 'command', 'SUCCESS');
  expect((await ws.read('workers { capabilities }')).workers).toContainEqual({
    capabilities: ['process', 'http', 'sql'],
  });
});

test('a worker that does not say, as that of 0.1.0, gets commands, requests and queries', async () => {
  const ws = await belfry.workspace({ trusted: false });
  const received = await listener(ws, undefined);
  await startTasks(ws, TASKS);
  await until(() => received().length === 3);
  expect(received()).toEqual(['http', 'process', 'sql']);
});
