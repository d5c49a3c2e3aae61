import { mergeClosedWriters, migrate, storedBytes, tasks } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import postgres from 'postgres';
import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { scheduleCleanups } from '../../../api/src/upkeep/cleanups';
import { deleteOldRuns } from '../../../api/src/upkeep/old-runs';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { use } from '../../harness/controls';
import { addMember, troubleToldTo } from '../../harness/people';
import { INSTANT, runsOf } from '../../harness/schedules';
import { setStorageQuota, storedBy, upload } from '../../harness/storage';
import { until } from '../../harness/until';

const DAY = 86_400_000;
const belfry = await testBelfry({ frozenAt: '2027-01-01T12:00:00Z' });
const execute = (statement: string) => belfry.app.database.db.execute(sql.raw(statement));

const ran = async (ws: TestWorkspace, job: string, params?: object) =>
  (await ws.waitForRun(await ws.startRun(job, { params }), 'SUCCESS', 'FAILED')).id;

/** Calls a mutation that deletes history, and waits for its end. Retention rests on the clock. */
async function deleting(ws: TestWorkspace, mutation: string, args: string) {
  await ws.gql(`mutation { ${mutation}(workspace: "${ws.slug}", ${args}) { id } }`);
  await until(async () => {
    await belfry.advance(200);
    return !(await ws.read('deletingHistory')).deletingHistory;
  });
}

test('the count that writes keep is the one that an upgrade makes afresh, and tells a workspace that is over', async () => {
  const ws = await belfry.workspace();
  const admin = await addMember(belfry, ws, 'ADMIN');
  const other = await belfry.another();
  const noisy = { shell: 'seq 20000; exit 1' };
  await ws.saveJob({ name: 'load', params: { note: '' }, tasks: { noisy, next: { needs: ['noisy'], wait: '1s' } } });
  await ran(ws, 'load');
  await deleting(ws, 'deleteHistory', 'olderThanDays: 0');
  const run = await ran(ws.at(other), 'load', { note: 'é'.repeat(20_000) });
  await use(ws, 'rerun', run);
  await ws.waitForRun(run, 'FAILED');
  await use(ws, 'forceSuccess', run, { task: 'noisy', output: 'x'.repeat(300_000), resume: false });
  await upload(ws, 'large', 900_000);
  await belfry.settle();
  await Promise.all([other.stop(), belfry.stop()]);

  const connection = postgres(belfry.databaseUrl, { max: 1, onnotice() {} });
  const counts = () => connection`select table_name, sum(bytes) from stored_bytes
    where workspace_id = ${ws.id} group by 1 having sum(bytes) <> 0 order by 1`;
  const kept = await counts();
  for (const { name } of await connection`select proname as name from pg_proc where proname like 'count\\_%'`) {
    await connection`drop function ${connection(name)} cascade`;
  }
  await connection`delete from stored_bytes`;
  await connection`update workspaces set trusted = false, quotas = quotas || '{"storageMegabytes": 1}' where id = ${ws.id}`;
  await migrate(belfry.databaseUrl);
  expect(await counts()).toEqual(kept);
  await connection.end();

  await belfry.restart();
  await belfry.settle();
  expect(await troubleToldTo(admin)).toEqual([
    expect.stringMatching(/stores 1\.[4-6] MB, and its storage quota is 1 MB/),
  ]);
});

test('a later table counts by itself, and merging the rows of closed connections changes no count', async () => {
  const ws = await belfry.workspace();
  await execute('create table later (workspace_id uuid, note text); create policy own_rows_only on later using (true)');
  await migrate(belfry.databaseUrl);
  await belfry.settle();
  const before = await storedBy(belfry, ws);
  const connection = postgres(belfry.databaseUrl, { max: 1 });
  await connection`insert into later values (${ws.id}, repeat('a', 100000))`;
  await connection.end();
  const { db } = belfry.app.database;
  await until(async () => {
    await mergeClosedWriters(db);
    const rows = await db.select().from(storedBytes).where(eq(storedBytes.tableName, 'later'));
    return rows.every(({ writer }) => writer === 0);
  });
  expect((await storedBy(belfry, ws)) - before).toBe(100_352);
  await execute('delete from later; drop table later');
  expect(await storedBy(belfry, ws)).toBe(before);
});

test('a full workspace frees space at once, and keeps what is unfinished, its latest run and its audit log', async () => {
  const ws = await belfry.workspace({ trusted: false });
  await ws.saveJob({ name: 'child', params: { note: '' }, tasks: INSTANT });
  await ws.saveJob({ name: 'load', tasks: { call: { job: 'child', params: { note: 'x'.repeat(60_000) } } } });
  await ws.saveJob({ name: 'held', tasks: { ask: { gate: {} } } });
  const held = await ws.startRun('held');
  const all = [];
  for (let count = 0; count < 6; count++) all.push(await ran(ws, 'load'));
  await upload(ws, 'large', 900_000);
  await setStorageQuota(belfry, ws, 1);
  await expect(ws.startRun('load')).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });

  await ws.gql(`mutation { deleteScript(workspace: "${ws.slug}", name: "large") }`);
  await deleting(ws, 'deleteHistory', 'olderThanDays: 0');
  expect(await storedBy(belfry, ws)).toBeLessThan(250_000);
  expect(await runsOf(ws, 'load')).toMatchObject([{ id: all.at(-1) }]);
  expect(await runsOf(ws, 'child')).toHaveLength(1);
  expect((await ws.run(held)).state).toBe('BLOCKED');
  expect((await ws.read('auditLog { nodes { action } }')).auditLog.nodes).toContainEqual({ action: 'createWorkspace' });
  await ran(ws, 'load');
});

test('a shorter retention deletes at once and from then on, in that workspace alone', async () => {
  const [ws, other] = [await belfry.workspace(), await belfry.workspace()];
  const counts = async () => [(await runsOf(ws, 'load')).length, (await runsOf(other, 'load')).length];
  for (const each of [ws, other]) await each.saveJob({ name: 'load', tasks: INSTANT });
  for (const days of [5, 0, 0]) {
    for (const each of [ws, other]) await ran(each, 'load');
    await belfry.jumpTo(belfry.clock.now() + days * DAY);
  }
  for (const days of [0, 91]) {
    await expect(deleting(ws, 'setRetention', `days: ${days}`)).rejects.toMatchObject({ issues: [{ path: 'days' }] });
  }
  await deleting(ws, 'setRetention', 'days: 3');
  expect([await ws.read('retentionDays'), await counts()]).toEqual([{ retentionDays: 3 }, [2, 3]]);
  await belfry.jumpTo(belfry.clock.now() + 4 * DAY);
  await belfry.advance('1m');
  expect(await counts()).toEqual([1, 3]);
});

test('no step of retention deletes more than its rows, or much more than 4 MB', async () => {
  const ws = await belfry.workspace();
  const { db } = belfry.app.database;
  await ws.saveJob({ name: 'load', tasks: INSTANT });
  const [runId] = [await ran(ws, 'load'), await ran(ws, 'load')];
  const task = { workspaceId: ws.id, runId, runVersion: 1, state: 'SUCCESS', attemptCount: 1 } as const;
  const output = 'x'.repeat(1_000_000);
  await db
    .insert(tasks)
    .values(Array.from({ length: 300 }, (_, i) => ({ ...task, name: `t${i}`, output: i < 12 ? output : null })));
  // Left by a crash.
  await db.insert(tasks).values({ ...task, runId: v7(), name: 'orphan', output });

  let stored = await storedBy(belfry, ws);
  for await (const rows of deleteOldRuns({ db, rows: 100, workspaceId: ws.id, cutoff: belfry.clock.now() + 1 })) {
    const left = await storedBy(belfry, ws);
    expect(rows).toBeLessThanOrEqual(100);
    expect(stored - left).toBeLessThan(5_300_000);
    stored = left;
  }
  expect(await db.$count(tasks, eq(tasks.workspaceId, ws.id))).toBe(1);
});

test('a cleanup whose step fails is tried with smaller steps, and its rows are charged', async () => {
  const account = v7();
  const tried: number[] = [];
  async function* start(rows: number) {
    tried.push(rows);
    if (rows > 5) await execute('set local statement_timeout = 1; select pg_sleep(1)');
    yield rows;
  }
  const wanted = [{ account, part: '', start }];
  const alarms = { ...belfry.app.alarms, register: belfry.app.alarms.registerLocal };
  scheduleCleanups({ ...belfry.app, alarms }, 'a test', DAY, async () => wanted.splice(0));
  await until(async () => {
    await belfry.advance(200);
    return belfry.app.meter.spent().get(account)?.rowsWritten === 5;
  });
  expect(tried).toEqual([500, 50, 5]);
});
