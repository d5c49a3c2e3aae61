import { writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { createDatabase } from '../../harness/database';
import { belfryProcess, scratchFolder } from '../../harness/process';
import { until } from '../../harness/until';

const untilExists = (file: string) => `until [ -e '${file}' ]; do sleep 0.05; done`;

test('without its database it stays up and says so, and work goes on once that is back', async () => {
  const proxy = await databaseProxy(await createDatabase());
  const belfry = await belfryProcess({ databaseUrl: proxy.url });
  const status = async (path: string) => (await fetch(belfry.url + path)).status;
  const tenant = await belfry.workspace();
  const signal = `${scratchFolder()}/go`;
  await tenant.saveJob({
    name: 'steady',
    tasks: { a: { shell: untilExists(signal) }, b: { needs: ['a'], shell: 'true' } },
  });
  const run = await tenant.startRun('steady');
  await tenant.waitForTask(run, 'a', 'RUNNING');

  proxy.refuse(true);
  proxy.cut();
  await writeFile(signal, '');
  expect([await status('/readyz'), await status('/healthz')]).toEqual([503, 200]);
  await expect(tenant.saveJob({ name: 'other', tasks: { a: { wait: '1s' } } })).rejects.toMatchObject({
    code: 'UNAVAILABLE',
  });
  await expect(tenant.startRun('steady')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  const subscriber = await tenant.subscribe(
    'subscription ($workspace: String!) { runStatus(workspace: $workspace) { cursor } }',
  );
  expect(await subscriber.ended).toMatchObject({ code: 1013 });

  proxy.refuse(false);
  await until(async () => (await status('/readyz')) === 200);
  const { tasks } = await tenant.waitForRun(run, 'SUCCESS');
  expect(tasks.map(({ attemptCount }) => attemptCount)).toEqual([1, 1]);
  expect((await tenant.read('runs { nodes { id } }')).runs.nodes).toEqual([{ id: run }]);
  expect(belfry.output.stderr).not.toContain('Nothing caught an error');
});

test('after kill -9 every accepted run is there, none stays running, and schedules go on', async () => {
  const belfry = await belfryProcess({ dataDir: scratchFolder(), env: { BELFRY_LEASE: '2s' } });
  const tenant = await belfry.workspace();
  await tenant.saveJob({ name: 'ticking', schedule: '* * * * * *', tasks: { a: { wait: '1ms' } } });
  await tenant.saveJob({ name: 'long', tasks: { a: { shell: 'sleep 600' } } });
  await tenant.saveJob({ name: 'short', tasks: { a: { shell: 'true', retry: { times: 1, delay: '1ms' } } } });
  const long = await tenant.startRun('long');
  await tenant.waitForTask(long, 'a', 'RUNNING');
  const accepted = await Promise.all(Array.from({ length: 40 }, () => tenant.startRun('short')));

  await belfry.restart('SIGKILL');
  const restartedAt = Date.now();
  for (const id of accepted) await tenant.waitForRun(id, 'SUCCESS');
  expect((await tenant.waitForRun(long, 'FAILED')).tasks[0].reason).toMatch(/lost/i);
  await until(async () => {
    const { runs } = await tenant.read('runs(job: "ticking", states: [SUCCESS], first: 1) { nodes { scheduledFor } }');
    return Date.parse(runs.nodes[0].scheduledFor) > restartedAt;
  });
});

test('on SIGTERM it stops being ready, lets a running task finish, and exits cleanly', async () => {
  const belfry = await belfryProcess();
  const tenant = await belfry.workspace();
  const signal = `${scratchFolder()}/go`;
  await tenant.saveJob({ name: 'steady', tasks: { a: { shell: untilExists(signal) } } });
  const run = await tenant.startRun('steady');
  await tenant.waitForTask(run, 'a', 'RUNNING');

  const ended = belfry.kill('SIGTERM');
  await until(async () => (await fetch(`${belfry.url}/readyz`)).status === 503);
  await writeFile(signal, '');
  const { code, stderr } = await ended;
  expect(code).toBe(0);
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).level),
  ).not.toContain('error');
  await belfry.restart();
  expect(await tenant.run(run)).toMatchObject({ state: 'SUCCESS', tasks: [{ attemptCount: 1 }] });
});
