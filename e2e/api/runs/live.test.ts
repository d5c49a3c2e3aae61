import { beforeCommit, events } from '@belfry/db';
import { and, eq, lte } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const proxy = await databaseProxy(belfry.databaseUrl);
const behindProxy = await testBelfry({ databaseUrl: proxy.url });
const target = await endpoint();

const STATUS = `subscription ($workspace: String!, $after: String, $job: String, $run: ID) {
  runStatus(workspace: $workspace, after: $after, job: $job, run: $run) {
    cursor run { id state version job { name } } changedTasks { name state }
  }
}`;

async function tenant() {
  const ws = await belfry.workspace();
  const call = { http: { url: `${target.url}/${ws.slug}` } };
  await ws.saveJob({ name: 'pair', tasks: { a: call, b: { needs: ['a'], ...call } } });
  return { ws, after: (await ws.read('eventCursor')).eventCursor };
}

const hasEnded =
  (id) =>
  ({ runStatus: { run } }) =>
    run.id === id && run.state === 'SUCCESS';
const story = (stream) =>
  stream.events.map(({ runStatus: { run, changedTasks } }) => [run.version, run.state, changedTasks]);

test('a run that ends between a query and its subscription is told whole, each event as it was then', async () => {
  const { ws, after } = await tenant();
  const id = await ws.startRun('pair');
  await ws.waitForRun(id, 'SUCCESS');
  const stream = await ws.subscribe(STATUS, { after });
  await stream.next(hasEnded(id));
  expect(story(stream)).toEqual([
    [1, 'RUNNING', [{ name: 'a', state: 'RUNNING' }]],
    [
      2,
      'RUNNING',
      [
        { name: 'a', state: 'SUCCESS' },
        { name: 'b', state: 'RUNNING' },
      ],
    ],
    [3, 'SUCCESS', [{ name: 'b', state: 'SUCCESS' }]],
  ]);

  const resumed = await ws.subscribe(STATUS, { after: stream.events[0].runStatus.cursor });
  await resumed.next(hasEnded(id));
  expect(resumed.events).toEqual(stream.events.slice(1));
  await Promise.all([stream.close(), resumed.close()]);
});

test('a subscriber far behind catches up in order, while two servers go on writing', async () => {
  const { ws, after } = await tenant();
  const burst = () =>
    Promise.all(Array.from({ length: 200 }, (_, i) => ws.at(i % 2 ? behindProxy : belfry).startRun('pair')));
  await burst();
  const [stream] = await Promise.all([ws.subscribe(STATUS, { after }), burst()]);
  await until(() => stream.events.filter(({ runStatus }) => runStatus.run.state === 'SUCCESS').length === 400);
  expect(stream.events.map(({ runStatus }) => Number(runStatus.cursor))).toEqual(
    stream.events.map((_, i) => Number(after) + i + 1),
  );
  await stream.close();
});

test('a subscription can be narrowed to a job or a run', async () => {
  const { ws, after } = await tenant();
  await ws.saveJob({ name: 'noise', tasks: { only: { wait: '1ms' } } });
  const ids = [await ws.startRun('noise'), await ws.startRun('pair'), await ws.startRun('pair')];
  for (const [filter, wanted] of [
    [{ job: 'pair' }, ids.slice(1)],
    [{ run: ids[2] }, ids.slice(2)],
  ]) {
    const stream = await ws.subscribe(STATUS, { after, ...filter });
    await stream.next(hasEnded(ids[2]));
    expect([...new Set(stream.events.map(({ runStatus }) => runStatus.run.id))]).toEqual(wanted);
    await stream.close();
  }
});

test('a cursor that is malformed, in the future or expired gets an error', async () => {
  const { ws, after } = await tenant();
  await ws.waitForRun(await ws.startRun('pair'), 'SUCCESS');
  await belfry.app.database.db
    .delete(events)
    .where(and(eq(events.workspaceId, ws.id), lte(events.position, Number(after) + 1)));
  for (const [cursor, words] of [
    ['soon', 'not a cursor'],
    ['999', 'not a cursor'],
    [after, 'expired'],
  ]) {
    const stream = await ws.subscribe(STATUS, { after: cursor });
    expect(await stream.ended).toMatchObject({ code: 'BAD_USER_INPUT', message: expect.stringContaining(words) });
  }
});

test('an event whose transaction commits late is not skipped', async () => {
  const { ws, after } = await tenant();
  const { database, events: log } = belfry.app;
  const follower = await log.follow(ws.id, 'record', after);
  const append = (id, whileUncommitted = async (_tx) => {}) =>
    database.db.transaction(async (tx) => {
      log.append(tx, ws.id, [{ kind: 'record', at: 0, data: { id } }]);
      beforeCommit(tx, whileUncommitted);
    });
  let second: Promise<void> | undefined;
  await append('first', async (tx) => {
    // A transaction's last writes all begin at once, so the event may not be written yet.
    await until(() => tx.$count(events, and(eq(events.workspaceId, ws.id), eq(events.kind, 'record'))));
    second = append('second');
    await until(
      async () =>
        (
          await database.sql`select 1 from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'`
        ).length,
    );
  });
  await second;
  expect([(await follower.next()).value.data.id, (await follower.next()).value.data.id]).toEqual(['first', 'second']);
  await follower.return?.();
});

test.each(['cut', 'silence'])('five runs all arrive, in order, when the LISTEN connection is %s', async (fault) => {
  const { ws, after } = await tenant();
  const stream = await ws.at(behindProxy).subscribe(STATUS, { after });
  await until(() => proxy[fault]('listening'));
  const ids = [];
  for (let i = 0; i < 5; i++) ids.push((await ws.waitForRun(await ws.startRun('pair'), 'SUCCESS')).id);
  await stream.next(hasEnded(ids[4]));
  const ended = stream.events.filter(({ runStatus }) => runStatus.run.state === 'SUCCESS');
  expect(ended.map(({ runStatus }) => runStatus.run.id)).toEqual(ids);
  await stream.close();
});

test.each(['answer', 'request'])('a commit whose %s is lost takes effect once', async (lost) => {
  const ws = (await belfry.workspace()).at(behindProxy);
  await ws.saveJob({
    name: 'once',
    params: { mark: '' },
    tasks: { only: { http: { url: `${target.url}/lost-${lost}` } } },
  });
  await ws.waitForRun(await ws.startRun('once'), 'SUCCESS');
  const [id] = await Promise.all([
    ws.startRun('once', { params: { mark: 'doomed-commit' } }),
    proxy.lose(lost, 'doomed-commit'),
  ]);
  expect(await ws.waitForRun(id, 'SUCCESS')).toMatchObject({ version: 2, tasks: [{ attemptCount: 1 }] });
  expect((await ws.read('runs { nodes { id } }')).runs.nodes).toHaveLength(2);
  expect(target.calls.filter((path) => path === `/lost-${lost}`)).toHaveLength(2);
});

test('a task whose output cannot be stored fails, and holds up nothing else', async () => {
  const ws = await belfry.workspace();
  const { sql } = belfry.app.database;
  await sql`alter table tasks add constraint refuses check (output not like '%indigestible%')`;
  const writes = (text) => ({ shell: `echo '"${text}"' > "$BELFRY_OUTPUT"` });
  await ws.saveJob({ name: 'mixed', tasks: { bad: writes('indigestible'), good: writes('fine') } });
  expect((await ws.waitForRun(await ws.startRun('mixed'), 'FAILED')).tasks).toMatchObject([
    { state: 'FAILED', reason: expect.stringContaining('output could not be stored') },
    { state: 'SUCCESS', output: 'fine' },
  ]);
});

test("runs go on while callers' transactions hold every connection that they can get", async () => {
  const { ws } = await tenant();
  const { database, runs, jobs } = belfry.app;
  const jobId = (await ws.read('job(name: "pair") { id }')).job.id;
  jobs.forget(ws.id, jobId);
  const start = () => runs.start({ workspaceId: ws.id, jobId, trigger: 'MANUAL' });
  const started = await Promise.all(Array.from({ length: 30 }, () => database.inWorkspace(ws.id, start)));
  expect(new Set(started.map(({ run }) => run.id)).size).toBe(30);
});
