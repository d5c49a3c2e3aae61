import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from '@belfry/db/cluster';
import { beforeAll, describe, expect, test } from 'vitest';
import { type TestBelfry, testBelfry } from '../harness/belfry';
import { atEnd } from '../harness/cleanup';
import { inWorkspace, type TestWorkspace } from '../harness/client';
import { pictureOf, use } from '../harness/controls';
import { PASSWORD, postAuth } from '../harness/people';
import { runBelfry, scratchFolder } from '../harness/process';
import { logOf, outsideWorker } from '../harness/tasks';
import { until } from '../harness/until';
import { fixtureOf, RELEASES } from './releases';
import { SECRET, sceneWebhook } from './scene';

// The tests of a format share one server and one clock, and run in order.
describe.each(RELEASES)('what commit $commit left when it was killed', ({ format }) => {
  const scene = JSON.parse(readFileSync(join(fixtureOf(format), 'scene.json'), 'utf8'));
  const { runs } = scene;
  let belfry: TestBelfry;
  let ws: TestWorkspace;
  let hook: Awaited<ReturnType<typeof sceneWebhook>>;
  const runsOf = async (job) => (await ws.read(`runs(job: "${job}") { nodes { state trigger params } }`)).runs.nodes;
  const heardOf = (job) => hook.messages.filter(({ data }) => data.job === job).map(({ data }) => data.kind);

  beforeAll(async () => {
    const dataDir = scratchFolder();
    const restored = await runBelfry(['restore', join(fixtureOf(format), 'backup.tar'), '--data-dir', dataDir]);
    expect(restored).toMatchObject({ code: 0, stderr: '' });
    expect(existsSync(join(dataDir, 'postgres/data/PG_VERSION'))).toBe(true);
    const secretKey = readFileSync(join(dataDir, 'secret-key'), 'utf8').trim();
    const cluster = await startCluster(dataDir, { durable: false });
    atEnd(cluster.stop);
    hook = await sceneWebhook(() => belfry.clock.now());
    belfry = await testBelfry({ databaseUrl: cluster.url, frozenAt: scene.killedAt, settings: { secretKey } });
    ws = inWorkspace(belfry, scene.workspace, scene.token);
  }, 300_000);

  test('reads as it did', async () => {
    expect(await ws.read(scene.question)).toEqual(scene.answers);
    expect(await logOf(ws, runs.held, 'count')).toBe('Zürich ***\n');
  });

  test('a password, an invitation, a board and the link of an alert still let in', async () => {
    const { cookie } = await postAuth(belfry, 'sign-in/email', { email: scene.member.email, password: PASSWORD });
    expect(await belfry.client({ cookie }).gql('{ workspaces { role } }')).toEqual({
      workspaces: [{ role: 'OPERATOR' }],
    });
    const link = new URL(scene.acknowledgeUrl);
    const token = link.searchParams.get('token') ?? link.hash.slice(1);
    expect(
      await belfry
        .client()
        .gql(`{ invitation(token: "${scene.invitation}") { role } linkedIncident(token: "${token}") { jobName } }`),
    ).toEqual({ invitation: { role: 'VIEWER' }, linkedIncident: { jobName: 'announced' } });
    expect(await belfry.client(scene.boardToken).gql('{ board { name } }')).toEqual({ board: { name: 'Wall' } });
  });

  test('an idempotency key still gives its run', async () => {
    expect(await ws.startRun('orders', { idempotencyKey: 'orders-key' })).toBe(runs.orders);
  });

  test('a held run goes on with its outputs, params, script and secret, and then the run behind it', async () => {
    await use(ws, 'approveTask', runs.held, { task: 'review' });
    expect(pictureOf(await ws.waitForRun(runs.held, 'SUCCESS', 'FAILED'))).toMatch(/^SUCCESS .*skipped:SKIPPED/);
    expect(await logOf(ws, runs.held, 'load')).toBe(`42 rows to us with a key of ${SECRET.length}\n`);
    await ws.waitForTask(runs.queued, 'review', 'BLOCKED');
  });

  test('a blocked task can be forced', async () => {
    await use(ws, 'forceSuccess', runs.blocked, { task: 'load', resume: true });
    await ws.waitForRun(runs.blocked, 'SUCCESS');
    expect(await ws.run(runs.blocked, 'forced')).toEqual({ forced: true });
  });

  test('a queued task goes to the worker that comes', async () => {
    const worker = await outsideWorker(ws, belfry.url, { queues: ['outside'] });
    await ws.waitForRun(runs.remote, 'SUCCESS');
    await worker.drain(0);
  });

  test('a job that had one of its two upstreams starts after the other, by its start URL', async () => {
    expect(await runsOf('revenue')).toEqual([]);
    expect((await fetch(belfry.url + scene.startPath, { method: 'POST' })).ok).toBe(true);
    await expect.poll(() => runsOf('revenue')).toMatchObject([{ state: 'SUCCESS', trigger: 'UPSTREAM' }]);
  });

  test('a ping URL records a run', async () => {
    expect((await fetch(belfry.url + scene.pingPath)).ok).toBe(true);
    await expect.poll(() => runsOf('backup')).toMatchObject([{ state: 'SUCCESS' }]);
  });

  test('the unsent alert is sent, signed with the stored key, and the sent one is not repeated', async () => {
    await belfry.advance('3m');
    await hook.untilMessages(1);
    expect([heardOf('unannounced'), heardOf('announced'), hook.refused]).toEqual([['alert'], [], []]);
  });

  test('the task that was running is tried again, and its first log is kept', async () => {
    await belfry.advance('30s');
    await until(async () => (await ws.run(runs.interrupted)).tasks[0].state !== 'RUNNING');
    await belfry.advance('30s');
    expect(pictureOf(await ws.waitForRun(runs.interrupted, 'SUCCESS', 'FAILED'))).toBe('SUCCESS only:SUCCESS:2');
    const { task } = await ws.run(runs.interrupted, 'task(name: "only") { log(attempt: 1) { text } }');
    expect(task.log.text).toContain('attempt 1\n');
  });

  test('the forEach and the backfill each run what they had left, once', async () => {
    await belfry.advance('13m');
    await ws.waitForRun(runs.shards, 'SUCCESS');
    expect((await runsOf('shard')).map(({ state, params }) => `${params.n} ${state}`).sort()).toEqual(
      [1, 2, 3, 4, 5].map((n) => `${n} SUCCESS`),
    );
    const { backfill } = await ws.read(`backfill(id: "${scene.backfill}") { counts { state count } }`);
    expect(backfill.counts).toEqual([{ state: 'SUCCESS', count: 3 }]);
  });

  test('the retry comes when it was due', async () => {
    expect(pictureOf(await ws.run(runs.retrying))).toBe('RUNNING only:RETRY_WAIT:1');
    await belfry.advance('4m');
    expect(pictureOf(await ws.waitForRun(runs.retrying, 'SUCCESS', 'FAILED'))).toBe('SUCCESS only:SUCCESS:2');
  });

  test('an open incident sends its one reminder, and its end', async () => {
    await belfry.advance('10m');
    await until(() => heardOf('announced').length);
    await ws.startRun('announced');
    await expect.poll(() => heardOf('announced')).toEqual(['reminder', 'recovery']);
    expect((await ws.read('incidents(job: "announced", open: true) { nodes { id } }')).incidents.nodes).toEqual([]);
  });

  test('the schedule fires its next slot', async () => {
    await belfry.advance('29m');
    await expect.poll(() => runsOf('hourly')).toMatchObject([{ state: 'SUCCESS', trigger: 'SCHEDULE' }]);
  });
});
