import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { storedBytes, tries } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { request } from 'undici';
import { expect, test } from 'vitest';
import type { TestWorkspace } from '../../harness/client';
import { use } from '../../harness/controls';
import { addMember, troubleToldTo } from '../../harness/people';
import { scratchFolder } from '../../harness/process';
import { eventually, INSTANT, runsOf, slotsOf, timeline } from '../../harness/schedules';
import { setStorageQuota, upload } from '../../harness/storage';
import { logOf, outsideWorker } from '../../harness/tasks';
import { until } from '../../harness/until';

const { belfry, freshDay } = await timeline();
const FULL = {
  code: 'LIMIT_EXCEEDED',
  message: expect.stringMatching(/stores 1\.\d MB, and its storage quota is 1 MB/),
};

async function fill(ws: TestWorkspace) {
  for (const name of ['one', 'two']) await upload(ws, name, 600_000);
  await setStorageQuota(belfry, ws, 1);
}

test('the admins are warned once at 80% and told once when it is full, by however many servers', async () => {
  const { ws } = await freshDay('10:05', { trusted: false });
  const other = await belfry.another();
  const admin = await addMember(belfry, ws, 'ADMIN');
  const told = async () => (await troubleToldTo(admin)).map((message) => /with (.*) \(/.exec(message)?.[1]);
  await setStorageQuota(belfry, ws, 1);
  await upload(ws, 'one', 800_000);
  await belfry.settle();
  expect(await told()).toEqual([]);
  await upload(ws.at(other), 'two', 100_000);
  await belfry.settle();
  await eventually(told).toEqual(['storage that is nearly full']);
  await upload(ws, 'three', 200_000);
  for (const server of [belfry, other]) await expect(upload(ws.at(server), 'four', 10)).rejects.toMatchObject(FULL);
  await belfry.settle();
  await other.stop();
  await belfry.restart();
  await belfry.jumpTo(belfry.clock.now() + 2 * 3_600_000);
  expect((await told()).sort()).toEqual(['storage that is full', 'storage that is nearly full']);
});

test('callers are refused new runs and uploads with the reason, until the quota is raised', async () => {
  const { ws, day } = await freshDay('10:05', { trusted: false });
  const job = { name: 'load', tasks: INSTANT };
  await ws.saveJob(job);
  await ws.saveJob({ name: 'beat', schedule: '@yearly', heartbeat: { grace: '1m' } });
  const call = (operation: string) => ws.gql(`mutation ($workspace: String!) { result: ${operation} }`);
  const { startUrl } = (await call('createStartUrl(workspace: $workspace, job: "load") { startUrl }')).result;
  const { pingUrl } = (await ws.read('job(name: "beat") { pingUrl }')).job;
  const earlier = await ws.startRun('load', { idempotencyKey: 'once' });
  await fill(ws);

  const source = JSON.stringify(JSON.stringify({ ...job, description: 'new' }));
  for (const operation of [
    'startRun(workspace: $workspace, job: "load") { id }',
    `startRun(workspace: $workspace, job: "load", test: true, draft: ${source}) { id }`,
    `startBackfill(workspace: $workspace, job: "load", from: "${day(-2)}", to: "${day(-1)}") { id }`,
    `saveJob(workspace: $workspace, definition: ${source}) { id }`,
    `saveJobs(workspace: $workspace, definitions: [${source}]) { id }`,
    'saveScript(workspace: $workspace, name: "new", source: "#!/bin/sh") { name }',
  ]) {
    await expect(call(operation), operation).rejects.toMatchObject(FULL);
  }
  for (const url of [startUrl, pingUrl]) {
    const { statusCode, body } = await request(url, { method: 'POST' });
    expect([statusCode, await body.text()]).toEqual([429, FULL.message]);
  }
  expect(await ws.startRun('load', { idempotencyKey: 'once' })).toBe(earlier);
  await setStorageQuota(belfry, ws, 2);
  await ws.waitForRun(await ws.startRun('load'), 'SUCCESS');
});

test('accepted work ends with its children, and repairs and deletion go on', async () => {
  const { ws } = await freshDay('10:05', { trusted: false });
  await ws.saveJob({ name: 'child', tasks: INSTANT });
  await ws.saveJob({ name: 'parent', tasks: { ask: { gate: {} }, next: { needs: ['ask'], job: 'child' } } });
  await ws.saveJob({ name: 'later', after: ['parent'], tasks: INSTANT });
  const run = await ws.startRun('parent');
  await fill(ws);
  await expect(ws.startRun('parent')).rejects.toMatchObject(FULL);

  await use(ws, 'rejectTask', run, { task: 'ask' });
  await ws.waitForRun(run, 'FAILED');
  await use(ws, 'rerun', run);
  await use(ws, 'approveTask', run, { task: 'ask' });
  await ws.waitForRun(run, 'SUCCESS');
  await belfry.settle();
  expect(await runsOf(ws, 'later')).toMatchObject([{ state: 'FAILED', reason: FULL.message }]);
  await ws.gql('mutation ($workspace: String!) { deleteJob(workspace: $workspace, job: "later") }');
});

test('a refused schedule, heartbeat or continuous job gets one failed run each time that storage is full', async () => {
  const { ws, at } = await freshDay('10:05', { trusted: false });
  await ws.saveJob({ name: 'hourly', schedule: '0 * * * *', tasks: INSTANT });
  await ws.saveJob({ name: 'beat', schedule: '0 * * * *', heartbeat: { grace: '1m' } });
  await ws.saveJob({ name: 'always', continuous: true, tasks: { nap: { wait: '30m' } } });
  await belfry.settle();
  await fill(ws);
  await belfry.moveTo(at('13:30'));
  expect(await slotsOf(ws, 'hourly')).toEqual(['11:00 FAILED']);
  expect(await runsOf(ws, 'beat')).toMatchObject([{ state: 'FAILED', reason: FULL.message }]);
  expect(await runsOf(ws, 'always')).toMatchObject([{ state: 'SUCCESS' }, { state: 'FAILED', reason: FULL.message }]);

  await setStorageQuota(belfry, ws, 2);
  await belfry.moveTo(at('14:01'));
  await eventually(async () => (await runsOf(ws, 'always')).length).toBeGreaterThan(2);
  await setStorageQuota(belfry, ws, 1);
  await belfry.moveTo(at('16:30'));
  expect(await slotsOf(ws, 'hourly')).toEqual(['11:00 FAILED', '14:00 SUCCESS', '15:00 FAILED']);
});

test('past its reserve, a workspace stores next to nothing until it has made room, and then its work goes on', async () => {
  const { ws } = await freshDay('10:05', { trusted: false });
  const admin = await addMember(belfry, ws, 'ADMIN');
  await outsideWorker(ws, belfry.url, { queues: ['own'] });
  const go = join(scratchFolder(), 'go');
  const print = { queue: 'own', shell: `echo before; until [ -e ${go} ]; do sleep 0.05; done; seq 1000` };
  await ws.saveJob({ name: 'load', overlap: 'queue', tasks: { print } });
  await ws.saveJob({ name: 'naps', tasks: { nap: { wait: '1m' } } });
  const [running, queued, waiting] = [await ws.startRun('load'), await ws.startRun('load'), await ws.startRun('naps')];
  await until(() => logOf(ws, running, 'print'));
  await fill(ws);
  await belfry.settle();
  // In place of 100 MB that accepted work has written.
  const { db } = belfry.app.database;
  await db.insert(storedBytes).values({ workspaceId: ws.id, tableName: 'test', writer: 0, bytes: 100 * 2 ** 20 });
  await belfry.settle();
  await eventually(async () => (await troubleToldTo(admin)).join()).toContain('storage that has overflowed');

  writeFileSync(go, '');
  await ws.waitForRun(running, 'SUCCESS');
  expect(await logOf(ws, running, 'print')).toMatch(/before\n\n\[The rest of this log was dropped.*\]\n$/);
  await belfry.advance('61s');
  expect([(await ws.run(queued)).state, (await ws.run(waiting)).state]).toEqual(['QUEUED', 'RUNNING']);
  await expect(ws.startRun('naps')).rejects.toThrow('Its runs, schedules and alerts are on hold');
  expect(await ws.read('usage { overflowed }')).toEqual({ usage: { overflowed: true } });
  const rename = () =>
    ws.gql('mutation ($workspace: String!) { updateWorkspace(workspace: $workspace, name: "a") { id } }');
  await rename();
  await db.update(tries).set({ count: 100 });
  await expect(rename()).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });

  await db.delete(storedBytes).where(eq(storedBytes.tableName, 'test'));
  await ws.gql('mutation ($workspace: String!) { deleteScript(workspace: $workspace, name: "one") }');
  await ws.gql('mutation ($workspace: String!) { deleteHistory(workspace: $workspace, olderThanDays: 0) { id } }');
  await until(async () => {
    await belfry.advance(200);
    return (await ws.run(waiting)).state === 'SUCCESS';
  });
  await ws.waitForRun(queued, 'SUCCESS');
});

test('a trusted workspace is not held to a quota', async () => {
  const { ws } = await freshDay('10:05');
  await fill(ws);
  await ws.saveJob({ name: 'load', tasks: INSTANT });
  await ws.waitForRun(await ws.startRun('load'), 'SUCCESS');
});
