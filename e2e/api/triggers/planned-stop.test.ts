import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { scratchFolder, spawnBelfry } from '../../harness/process';
import { rulesWorkspace } from '../../harness/rules';
import { eventually, runsOf, slotsOf } from '../../harness/schedules';

const belfry = await testBelfry({ frozenAt: '2027-03-01T10:59:50Z' });
const FOR_EVER = { shell: 'sleep 600' };

async function untilRunning(ws, job: string, count = 1) {
  const states = async () => (await runsOf(ws, job, 'tasks { state }')).map((run) => run.tasks[0].state);
  await eventually(async () => (await states())[count - 1]).toBe('RUNNING');
}

test('a slot that comes while the server drains gets its run, which the next server carries out', async () => {
  const ws = await belfry.workspace();
  const cwd = scratchFolder();
  await ws.saveJob({ name: 'hourly', schedule: '@hourly', missed: 'none', tasks: { only: { shell: 'true' } } });
  await ws.saveJob({ name: 'slow', tasks: { only: { shell: 'until [ -e go ]; do sleep 0.02; done', cwd } } });
  await ws.startRun('slow');
  await untilRunning(ws, 'slow');

  const stopped = belfry.stop();
  belfry.clock.set(Date.parse('2027-03-01T11:00:00Z'));
  await eventually(() => runsOf(ws, 'hourly')).toHaveLength(1);
  writeFileSync(`${cwd}/go`, '');
  await stopped;
  await belfry.jumpTo('2027-03-01T11:05:00Z');
  await belfry.restart();
  await eventually(() => slotsOf(ws, 'hourly')).toEqual(['11:00 SUCCESS']);
  expect(await slotsOf(ws, 'slow')).toEqual(['none SUCCESS']);
});

test('a planned stop of the server or of a worker restarts a continuous job, and alerts nobody', async () => {
  const ws = await rulesWorkspace(belfry);
  await ws.rule();
  await ws.saveJob({ name: 'part', tasks: { only: FOR_EVER } });
  await ws.saveJob({ name: 'direct', continuous: true, tasks: { only: FOR_EVER } });
  await ws.saveJob({ name: 'parent', continuous: true, tasks: { only: { job: 'part' } } });
  for (const job of ['direct', 'part']) await untilRunning(ws, job);

  await belfry.restart();
  await belfry.advance('1s');
  for (const job of ['direct', 'part']) await untilRunning(ws, job, 2);
  for (const job of ['direct', 'parent']) {
    expect(await slotsOf(ws, job)).toEqual(['none CANCELLED', 'none RUNNING']);
    await ws.call('pauseJob', { job }, 'id');
  }

  const { token } = await ws.as('WORKER');
  const worker = spawnBelfry(['worker', '--url', belfry.url, '--token', token, '--queue', 'outside']);
  await ws.saveJob({ name: 'outside', continuous: true, tasks: { only: { ...FOR_EVER, queue: 'outside' } } });
  await untilRunning(ws, 'outside');
  await worker.kill('SIGTERM');
  expect((await runsOf(ws, 'outside'))[0]).toMatchObject({
    state: 'CANCELLED',
    reason: expect.stringContaining('stopped'),
  });
  expect(await ws.incidents()).toEqual([]);
});
