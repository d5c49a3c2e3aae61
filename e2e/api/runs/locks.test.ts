import { connect } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { expect, onTestFinished, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';
import { saveQueue } from '../../harness/tasks';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const target = await endpoint();

test('a server that goes silent halfway through a statement loses its locks', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', tasks: { a: { wait: '0s' } } });
  const proxy = await databaseProxy(belfry.databaseUrl);
  const silentServer = connect(proxy.url);
  atEnd(silentServer.close);

  const wentSilent = proxy.lose('the rest', 'never_bound');
  silentServer.db
    .transaction(async (tx) => {
      await tx.execute(sql`select from event_counters for update`);
      await tx.execute(sql`select ${'a value'}::text as never_bound`);
    })
    .catch(() => {});
  await wentSilent;

  await ws.waitForRun(await ws.startRun('job'), 'SUCCESS');
  expect(belfry.logs.join()).toContain('a silent server had left open');
});

test.each([
  ['a unique violation', 'unique_violation'],
  ['a division by zero', 'division_by_zero'],
])('%s is not taken for a conflict: its request fails alone, and is not replayed', async (_what, code) => {
  const ws = await belfry.workspace();
  const job = await ws.saveJob({ name: 'job', tasks: { a: { wait: '1h' } } });
  await belfry.app.database.sql.unsafe(`
    create sequence ${code}_tries;
    create function ${code}() returns trigger language plpgsql as $$ begin perform nextval('${code}_tries'); raise ${code}; end $$;
    create trigger ${code} before insert on run_keys for each row when (new.key = '${code}') execute function ${code}()`);
  const start = (key) => belfry.app.runs.start({ workspaceId: ws.id, jobId: job.id, trigger: 'MANUAL', key });
  const outcomes = await Promise.allSettled([start(code), start('fine')]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  // Once with its neighbour, and once alone.
  expect(await belfry.app.database.sql.unsafe(`select last_value::int from ${code}_tries`)).toEqual([
    { last_value: 2 },
  ]);
});

/** Holds a lock from another session, until the returned function is called. */
async function hold(statement: string) {
  const connection = belfry.app.database.ownConnection({ idle_in_transaction_session_timeout: '0' });
  await connection.unsafe(`begin; ${statement}`);
  const release = () => connection.end({ timeout: 0 });
  onTestFinished(release);
  return release;
}

test.each([
  ['job', 'jobs', {}],
  ['job, which queues its runs,', 'jobs', { overlap: 'queue' }],
  ['event counter', 'event_counters', {}],
  ['running run', 'runs', {}],
  ['queue', 'queues', {}],
])('a workspace whose %s is held locked is put off, while the others go on', async (_what, table, more) => {
  const [stuck, other] = await Promise.all([belfry.workspace(), belfry.workspace()]);
  await saveQueue(stuck, { name: 'default', limit: 5 });
  const call = { http: { url: target.url }, timeout: '1d' };
  const jobs = await Promise.all([
    stuck.saveJob({ name: 'job', ...more, tasks: { a: call } }),
    other.saveJob({ name: 'job', tasks: { nap: { wait: '1h' }, a: { needs: ['nap'], ...call } } }),
    stuck.saveJob({ name: 'nap', tasks: { nap: { wait: '1h' } } }),
  ]);
  const napping = await stuck.startRun('nap');
  await belfry.settle();
  const release = await hold(`select from ${table} where workspace_id = '${stuck.id}' for update`);

  // Both are in one batch. Then a timer of each is due in the same tick.
  const start = (ws, job) => belfry.app.runs.start({ workspaceId: ws.id, jobId: job.id, trigger: 'MANUAL' });
  const [waiting, { run }] = [start(stuck, jobs[0]), await start(other, jobs[1])];
  belfry.clock.set(belfry.clock.now() + 3_600_000);
  await other.waitForRun(run.id, 'SUCCESS');
  const waitingForLock = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(async () => (await belfry.app.database.sql.unsafe(waitingForLock)).length > 0);

  await release();
  for (const id of [(await waiting).run.id, napping]) await stuck.waitForRun(id, 'SUCCESS');
  expect((await stuck.read('runs { nodes { id } }')).runs.nodes).toHaveLength(2);
});

test('a request that has waited ten seconds for a lock is refused, and the administrator is told', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', tasks: { a: { wait: '0s' } } });
  const release = await hold(`select from jobs where workspace_id = '${ws.id}' for update`);
  await expect(ws.startRun('job')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(belfry.logs.join()).toContain(`workspace ${ws.id} were refused`);
  await release();
  await ws.waitForRun(await ws.startRun('job'), 'SUCCESS');
});

test('a task whose start cannot be stored keeps no other from starting', async () => {
  const ws = await belfry.workspace();
  await belfry.app.database.sql`alter table tasks add constraint stays check (name <> 'doomed' or state <> 'RUNNING')`;
  const call = { http: { url: target.url } };
  await ws.saveJob({ name: 'job', tasks: { doomed: { ...call, priority: 5 }, b: call, c: call } });
  const run = await ws.startRun('job');
  for (const task of ['b', 'c']) await ws.waitForTask(run, task, 'SUCCESS');
  expect(belfry.logs.join()).toContain(`A change to run ${run} failed`);
  await belfry.app.database.sql`alter table tasks drop constraint stays`;
  await ws.waitForRun(run, 'SUCCESS');
});
