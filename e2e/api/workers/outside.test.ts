import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { OPERATIONS, PROTOCOL } from '../../../api/src/workers/remote/protocol';
import { addressOf, relay } from '../../doubles/relay';
import { holdingEndpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { scratchFolder } from '../../harness/process';
import {
  cancel,
  endOf,
  isAlive,
  logOf,
  outsideWorker,
  printedPid,
  runTask,
  saveQueue,
  setSecret,
  startTasks,
} from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry({ settings: { leaseMs: 2000 } });
const tenant = () => belfry.workspace({ trusted: false });
const WAIT = 'until [ -e go ]; do sleep 0.02; done';

describe('belfry worker', () => {
  test("takes over the default queue, and runs every kind of task on the tenant's side", async () => {
    const ws = await tenant();
    const endpoint = await holdingEndpoint();
    endpoint.open();
    await setSecret(ws, 'KEY', 'marker-c41b90');
    const run = await startTasks(ws, {
      only: { shell: 'echo "${#KEY} $KEY"; echo 7 > "$BELFRY_OUTPUT"', env: { KEY: '${{ secrets.KEY }}' } },
      call: { needs: ['only'], http: { url: `${endpoint.url}/\${{ tasks.only.output }}` } },
      query: { needs: ['only'], sql: { connection: belfry.databaseUrl, query: 'select 1' } },
    });
    await outsideWorker(ws, belfry.url);
    await ws.waitForRun(run, 'SUCCESS');
    expect([await logOf(ws, run), endpoint.calls]).toEqual(['13 ***\n', ['/7']]);
    expect(await ws.read('queues { servedBy workers } workers { name state slots lease running }')).toEqual({
      queues: [{ servedBy: 'OUTSIDE', workers: 1 }],
      workers: [{ name: 'box', state: 'ONLINE', slots: 8, lease: '2m', running: 0 }],
    });
  });

  test('sends a large log whole, and keeps to its slots', async () => {
    const ws = await tenant();
    await outsideWorker(ws, belfry.url, { slots: 2 });
    const { run } = await runTask(ws, { shell: 'head -c 9000000 /dev/zero | tr "\\0" "\\1"' });
    expect((await ws.run(run, 'tasks { log(limit: 0) { size } }')).tasks[0].log.size).toBe(9_000_000);
    const endpoint = await holdingEndpoint();
    const call = { http: { url: endpoint.url } };
    const calls = await startTasks(ws, { a: call, b: call, c: call });
    await endpoint.untilHeld(2);
    expect((await ws.read('queues { running waiting }')).queues).toEqual([{ running: 2, waiting: 1 }]);
    endpoint.open();
    await ws.waitForRun(calls, 'SUCCESS');
  });

  test('rides out a restart that is longer than its lease, with no line lost or repeated', async () => {
    const ws = await tenant();
    const cwd = scratchFolder();
    await setSecret(ws, 'KEY', 'marker-5d1e77');
    const worker = await outsideWorker(ws, belfry.url, { lease: 2000 });
    const shell = `printf 'before marker-'; ${WAIT}; echo '5d1e77 after'; touch done`;
    const run = await startTasks(ws, { only: { shell, cwd } });
    await until(() => logOf(ws, run));
    const canary = await startTasks(ws, { only: { shell: 'echo "pid $$"; sleep 600', retry: 1 } });
    const pid = await printedPid(ws, canary);
    await belfry.stop();
    writeFileSync(`${cwd}/go`, '');
    // Past its lease it stops the task that could start elsewhere, and only that one.
    await until(() => existsSync(`${cwd}/done`) && !isAlive(pid));
    await belfry.restart();
    expect(await endOf(ws, run)).toMatchObject({ state: 'SUCCESS', attemptCount: 1, log: 'before *** after\n' });
    expect((await ws.waitForTask(canary, 'only', 'RETRY_WAIT')).tasks[0].reason).toContain('cut off');
    await cancel(ws, canary);
    worker.drain(0);
  });

  test('moves to another server with its task, and is told there of a cancel that it missed', async () => {
    const ws = await tenant();
    const other = await belfry.another();
    const path = await relay(addressOf(belfry.url));
    const worker = await outsideWorker(ws, `http://127.0.0.1:${path.port}`);
    const start = () => startTasks(ws, { only: { shell: 'echo "pid $$"; sleep 600' } });
    const runs = [await start(), await start()] as const;
    const pids = [await printedPid(ws, runs[0]), await printedPid(ws, runs[1])];
    path.cut();
    await cancel(ws, runs[0]);
    path.cut(addressOf(other.url));
    await ws.waitForRun(runs[0], 'CANCELLED');
    expect([pids.map(isAlive), worker.joins()]).toEqual([[false, true], 2]);
    await cancel(ws, runs[1]);
    await ws.waitForRun(runs[1], 'CANCELLED');
    expect(pids.map(isAlive)).toEqual([false, false]);
    await other.stop();
  });

  test('is given again a task that was lost on its way', async () => {
    const ws = await tenant();
    const path = await relay(addressOf(belfry.url));
    await outsideWorker(ws, `http://127.0.0.1:${path.port}`, { lease: 5000 });
    path.swallow();
    const run = await startTasks(ws, { only: { shell: 'echo once' } });
    await ws.waitForTask(run, 'only', 'RUNNING');
    path.mend();
    expect(await endOf(ws, run)).toMatchObject({ state: 'SUCCESS', attemptCount: 1, log: 'once\n' });
  });

  test('drains: it finishes what it has and takes nothing new', async () => {
    const ws = await tenant();
    const endpoint = await holdingEndpoint();
    const worker = await outsideWorker(ws, belfry.url);
    const run = await startTasks(ws, {
      only: { http: { url: endpoint.url } },
      next: { needs: ['only'], shell: 'true' },
    });
    await endpoint.untilHeld(1);
    worker.drain(60_000);
    await until(async () => (await ws.read('workers { state }')).workers[0].state === 'DRAINING');
    endpoint.open();
    expect(await worker.ended).toBeUndefined();
    expect((await ws.run(run)).tasks).toMatchObject([{ state: 'SUCCESS' }, { state: 'QUEUED' }]);
    expect((await ws.read('workers { state }')).workers).toEqual([{ state: 'STOPPED' }]);
  });

  test('ends when its token is revoked, and kills its tasks', async () => {
    const ws = await tenant();
    const worker = await outsideWorker(ws, belfry.url);
    const pid = await printedPid(ws, await startTasks(ws, { only: { shell: 'echo "pid $$"; sleep 600' } }));
    const { id } = (await ws.read('tokens { id role }')).tokens.find(({ role }: { role: string }) => role === 'WORKER');
    await ws.gql(`mutation ($workspace: String!) { revokeToken(workspace: $workspace, id: "${id}") }`);
    expect(await worker.ended).toMatchObject({ message: expect.stringContaining('token') });
    await until(() => !isAlive(pid));
  });
});

/** A worker that does only what the test tells it to, and sends no heartbeat. */
async function puppet(
  ws: TestWorkspace,
  { id = randomUUID(), lease = 60_000, holding = [] as string[] } = {},
  as?: TestWorkspace,
) {
  const caller = as ?? (await ws.as('WORKER'));
  const hello = {
    protocol: PROTOCOL,
    id,
    name: 'puppet',
    queues: ['default'],
    slots: 4,
    lease,
    draining: false,
    holding,
  };
  const socket = await caller.subscribe(OPERATIONS.work, { hello });
  return {
    ...socket,
    id,
    caller,
    first: (await socket.next()).answer,
    order: async () => (await socket.next(({ answer }) => answer.orders.length)).answer.orders[0],
    succeed: async (key: string, worker = id) =>
      (await caller.gql(OPERATIONS.report, { worker, progress: [{ key, result: { ok: true } }] })).answer[0],
  };
}

describe('the server', () => {
  test("gives a worker its task's secrets and no others", async () => {
    const ws = await tenant();
    await setSecret(ws, 'MINE', 'for-this-task');
    await setSecret(ws, 'OTHER', 'for-another');
    const worker = await puppet(ws);
    await startTasks(ws, { only: { shell: 'true', env: { KEY: '${{ secrets.MINE }}' } } });
    expect((await worker.order()).work.env.KEY).toBe('for-this-task');
    expect(JSON.stringify(worker.events)).not.toContain('for-another');
  });

  test("takes a report only from the attempt's own worker", async () => {
    const ws = await tenant();
    const owner = await puppet(ws);
    const run = await startTasks(ws, { only: { shell: 'true' } });
    const { key } = await owner.order();
    for (const other of [await puppet(ws, { holding: [key] }), await puppet(await tenant(), { holding: [key] })]) {
      expect(other.first.stops).toEqual([key]);
      expect(await other.succeed(key)).toBeNull();
      await expect(other.succeed(key, owner.id)).rejects.toMatchObject({ code: 'CONFLICT' });
    }
    await expect(puppet(ws, { id: owner.id })).rejects.toMatchObject({ code: 'FORBIDDEN' });
    expect((await ws.run(run)).state).toBe('RUNNING');
    await owner.succeed(key);
    expect((await ws.run(run)).state).toBe('SUCCESS');
  });

  test("stores a worker's odd text and places without holding up anyone's log", async () => {
    const ws = await tenant();
    await setSecret(ws, 'KEY', 'marker-0a77');
    const worker = await puppet(ws);
    const run = await startTasks(ws, { only: { shell: 'true' } });
    const { key } = await worker.order();
    const text = 'a\0 \ud800 marker-0a77 ';
    for (const progress of [
      { log: { from: 0, text } },
      { log: { from: Number.MAX_SAFE_INTEGER, text } },
      { log: { from: 0, text }, result: { ok: false, reason: text.repeat(10_000), output: { [text]: text } } },
    ]) {
      await worker.caller.gql(OPERATIONS.report, { worker: worker.id, progress: [{ key, ...progress }] });
    }
    const ended = await endOf(ws, run);
    expect(ended).toMatchObject({ state: 'FAILED', log: expect.stringContaining('a\uFFFD \uFFFD ***') });
    expect(JSON.stringify(ended)).not.toContain('marker');
    expect((await runTask(await belfry.workspace(), { shell: 'echo fine' })).log).toBe('fine\n');
  });

  test.each(['running', 'cancelling'])(
    'frees the one slot of a queue whose worker goes silent while %s',
    async (stage) => {
      const ws = await tenant();
      await saveQueue(ws, { name: 'default', limit: 1, servedBy: 'OUTSIDE' });
      const run = await startTasks(ws, { only: { shell: 'true' } });
      const next = await startTasks(ws, { only: { shell: 'true' } });
      const silent = await puppet(ws, { lease: 2000 });
      const { key } = silent.first.orders[0] ?? (await silent.order());
      if (stage === 'cancelling') await cancel(ws, run);
      await outsideWorker(ws, belfry.url);
      expect((await endOf(ws, next)).state).toBe('SUCCESS');
      const ended = await endOf(ws, run);
      expect(ended).toMatchObject(
        stage === 'running' ? { state: 'FAILED', reason: 'Its worker (puppet) was lost.' } : { state: 'CANCELLED' },
      );
      expect((await ws.read('workers { state }')).workers).toEqual([{ state: 'ONLINE' }, { state: 'LOST' }]);

      const back = await puppet(ws, { id: silent.id, holding: [key] }, silent.caller);
      expect([back.first.stops, await back.succeed(key)]).toEqual([[key], null]);
      expect(await endOf(ws, run)).toEqual(ended);
    },
  );
});
