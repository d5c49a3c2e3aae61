import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { holdingEndpoint } from '../../doubles/sites';
import { createDatabase } from '../../harness/database';
import { belfryProcess, runBelfry, scratchFolder, spawnBelfry } from '../../harness/process';
import { endOf, isAlive, printedPid, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const LEASE_MS = 1500;
const database = await databaseProxy(await createDatabase());
const belfry = await belfryProcess({ databaseUrl: database.url, env: { BELFRY_LEASE: `${LEASE_MS}ms` } });
const WAIT = 'echo "pid $$"; until [ -e go ]; do sleep 0.02; done; echo done';

async function withWorker() {
  const ws = await belfry.workspace({ trusted: false });
  const { token } = await ws.as('WORKER');
  return { ws, worker: spawnBelfry(['worker', '--url', belfry.url, '--token', token, '--lease', '2s']) };
}

test('after kill -9 of the server no process is left, and after a restart nothing stays RUNNING', async () => {
  const ws = await belfry.workspace();
  const shell = '[ $BELFRY_ATTEMPT = 2 ] || { sleep 600 & echo "pid $!"; wait; }';
  const [once, again] = [
    await startTasks(ws, { only: { shell } }),
    await startTasks(ws, { only: { shell, retry: { times: 1, delay: '1ms' } } }),
  ];
  const pids = [await printedPid(ws, once), await printedPid(ws, again)];
  await belfry.restart('SIGKILL');
  await until(() => !pids.some(isAlive));
  expect(await endOf(ws, once)).toMatchObject({
    state: 'FAILED',
    attemptCount: 1,
    reason: expect.stringContaining('was lost'),
  });
  expect(await endOf(ws, again)).toMatchObject({ state: 'SUCCESS', attemptCount: 2 });
});

test('an outage of the database that is longer than the lease costs no running work', async () => {
  const ws = await belfry.workspace();
  const [ending, lasting] = [scratchFolder(), scratchFolder()];
  const runs = [
    await startTasks(ws, { only: { shell: WAIT, cwd: ending } }),
    await startTasks(ws, { only: { shell: WAIT, cwd: lasting } }),
  ];
  for (const run of runs) await printedPid(ws, run);
  database.refuse(true);
  database.cut();
  writeFileSync(`${ending}/go`, '');
  // Leases run on real time.
  await sleep(LEASE_MS * 1.5);
  database.refuse(false);
  for (const run of runs) {
    expect(await endOf(ws, run)).toMatchObject({ state: 'SUCCESS', log: expect.stringMatching(/^pid \d+\ndone\n$/) });
    writeFileSync(`${lasting}/go`, '');
  }
});

test('on SIGTERM the server lets a running task finish', async () => {
  const ws = await belfry.workspace();
  const cwd = scratchFolder();
  const run = await startTasks(ws, { only: { shell: WAIT, cwd }, next: { needs: ['only'], shell: 'true' } });
  await printedPid(ws, run);
  const stopped = belfry.kill('SIGTERM');
  await until(async () => !(await fetch(`${belfry.url}/readyz`)).ok);
  writeFileSync(`${cwd}/go`, '');
  expect((await stopped).code).toBe(0);
  await belfry.restart();
  expect((await ws.waitForRun(run, 'SUCCESS')).tasks).toMatchObject([{ attemptCount: 1 }, { attemptCount: 1 }]);
});

test('a killed worker leaves no process, and its attempt fails as lost', async () => {
  const { ws, worker } = await withWorker();
  const run = await startTasks(ws, { only: { shell: 'sleep 600 & echo "pid $!"; wait' } });
  const pid = await printedPid(ws, run);
  await worker.kill('SIGKILL');
  await until(() => !isAlive(pid));
  expect((await endOf(ws, run)).reason).toContain('was lost');
});

test('a worker drains on SIGTERM, and a second signal stops what is left', async () => {
  const { ws, worker } = await withWorker();
  const cwd = scratchFolder();
  const [quick, slow] = [
    await startTasks(ws, { only: { shell: WAIT, cwd } }),
    await startTasks(ws, { only: { shell: 'echo "pid $$"; sleep 600' } }),
  ];
  for (const run of [quick, slow]) await printedPid(ws, run);
  worker.child.kill('SIGTERM');
  await until(() => worker.output.stderr.includes('Finishing'));
  writeFileSync(`${cwd}/go`, '');
  expect((await endOf(ws, quick)).state).toBe('SUCCESS');
  expect((await worker.kill('SIGTERM')).code).toBe(0);
  expect((await endOf(ws, slow)).reason).toContain('shut down');
});

test('by default a worker takes many requests at once, and few commands', async () => {
  const { ws, worker } = await withWorker();
  // Until it has joined, the built-in worker would take the requests.
  await until(async () => (await ws.read('workers { id }')).workers.length);
  const endpoint = await holdingEndpoint();
  const many = (task: object) => Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`t${n}`, task]));
  await startTasks(ws, many({ shell: 'sleep 600' }));
  await startTasks(ws, many({ http: { url: endpoint.url } }));
  await endpoint.untilHeld(40);
  expect((await ws.read('queues { running waiting }')).queues).toEqual([{ running: 56, waiting: 24 }]);
  await worker.kill('SIGKILL');
});

test('a worker with a wrong token or flag says so and exits', async () => {
  const { token } = await belfry.workspace();
  const start = (...args: string[]) => runBelfry(['worker', '--url', belfry.url, '--token', token, ...args]);
  expect(await start()).toMatchObject({ code: 1, stderr: expect.stringContaining('WORKER') });
  expect((await start('--lease', 'soon')).stderr).toContain('lease: Write a length of time');
});
