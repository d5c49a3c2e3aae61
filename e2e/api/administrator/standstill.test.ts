import { backfills, spending, storageStates, storedBytes } from '@belfry/db';
import { eq, getTableName, sql } from 'drizzle-orm';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { tenantTables } from '../../../api/src/upkeep/tables';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import type { TestWorkspace } from '../../harness/client';
import { CHECK, mutation, nextDay, rulesWorkspace } from '../../harness/rules';
import { eventually, INSTANT, runsOf, slotsOf } from '../../harness/schedules';
import { administratorOf } from '../../harness/suspension';
import { cancel, outsideWorker, saveQueue, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const [monitor, site] = [await endpoint(), await endpoint()];
const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z', settings: { watchdogUrl: monitor.url } });

const statesOf = async (ws: TestWorkspace, job: string) => (await runsOf(ws, job)).map(({ state }) => state);
const remove = (ws: TestWorkspace) =>
  mutation(belfry, administratorOf(belfry, ws), 'deleteWorkspace', { confirm: ws.slug });

/** A hash of each table's rows, apart from those that only measure. */
async function digest({ id }: TestWorkspace) {
  const measuring: unknown[] = [spending, storedBytes, storageStates];
  const hashes = tenantTables
    .filter((table) => !measuring.includes(table))
    .map((table) => {
      const hash = sql`select md5(string_agg(t::text, '' order by t::text)) from ${table} t where workspace_id = ${id}`;
      return sql`(${hash}) as ${sql.identifier(getTableName(table))}`;
    });
  return { ...(await belfry.app.database.db.execute(sql`select ${sql.join(hashes, sql`, `)}`))[0] };
}

test('work of every kind stands still, the server stays well, and it all carries on after resuming', async () => {
  const [ws, neighbour] = [await rulesWorkspace(belfry), await belfry.workspace()];
  const admin = administratorOf(belfry, ws);
  const late = await ws.webhook('late');
  await ws.saveJob({ name: 'slots', schedule: '2,4 2 * * *', missed: 'all', tasks: INSTANT });
  await neighbour.saveJob({ name: 'slots', schedule: '2,4 2 * * *', tasks: INSTANT });
  await ws.saveJob({ name: 'beat', schedule: '1 2 * * *', heartbeat: { grace: '1m' } });
  await ws.saveJob({ name: 'timer', tasks: { a: { wait: '1m' }, b: { needs: ['a'], wait: '1h' } } });
  await ws.saveJob({ name: 'always', continuous: true, tasks: { a: { wait: '1h' } } });
  await ws.saveJob({ name: 'single', overlap: 'queue', tasks: { a: { wait: '1h' } } });
  await ws.saveJob({ name: 'ready', tasks: { a: { queue: 'unserved', http: { url: `${site.url}/ready` } } } });
  await ws.saveJob({ name: 'child', tasks: INSTANT });
  await ws.saveJob({
    name: 'parent',
    tasks: { a: { http: { url: `${site.url}/held/parent` } }, b: { needs: ['a'], job: 'child' } },
  });
  await ws.saveJob({ name: 'upstream', tasks: { a: { http: { url: `${site.url}/held/upstream` } } } });
  await ws.saveJob({ name: 'downstream', after: ['upstream'], tasks: INSTANT });
  await ws.saveJob({ name: 'failing', params: { ok: false }, tasks: CHECK });
  await ws.saveJob({ name: 'past', tasks: INSTANT });
  await ws.rule({ job: 'failing' });
  await ws.rule({
    name: 'late',
    job: 'timer',
    type: 'UNCOMPLETED',
    longerThan: '2m',
    actions: [{ name: 'a', channel: 'late' }],
  });
  await ws.rule({
    name: 'due',
    job: 'failing',
    type: 'UNCOMPLETED',
    dueBy: '02:03',
    actions: [{ name: 'a', channel: 'late' }],
  });
  ws.hook.fail({ status: 503 });
  const ids = [];
  for (const job of ['timer', 'single', 'single', 'ready', 'parent', 'upstream', 'failing'])
    ids.push(await ws.startRun(job));
  const [timer = '', single = '', , , parent = '', upstream = ''] = ids;
  const backfill = await ws.call('startBackfill', { job: 'past', from: '2027-01-01', to: '2027-01-02' }, 'id');
  await Promise.all([belfry.settle(), site.untilHeld(2), ws.hook.untilRequests()]);
  const [continuous] = await runsOf(ws, 'always');

  await admin.suspend();
  // Each of these would set more work going.
  await belfry.app.database.db
    .update(backfills)
    .set({ filledAt: null, lastDate: '2027-01-04' })
    .where(eq(backfills.id, backfill.id));
  ws.hook.recover();
  site.release();
  await Promise.all([cancel(admin, single), cancel(admin, continuous.id)]);
  await saveQueue(admin, { name: 'unserved', servedBy: 'BUILT_IN' });
  await Promise.all([admin.waitForTask(parent, 'a', 'SUCCESS'), admin.waitForRun(upstream, 'SUCCESS')]);
  await expect(admin.startRun('child')).rejects.toMatchObject({ code: 'SUSPENDED' });
  const refused = { job: 'past', from: '2027-02-01', to: '2027-02-01' };
  await expect(mutation(belfry, admin, 'startBackfill', refused, 'id')).rejects.toMatchObject({ code: 'SUSPENDED' });
  await belfry.settle();
  const before = await digest(ws);
  belfry.logs.length = 0;
  for (const minute of [1, 2, 3, 4, 5]) {
    if (minute === 2) await belfry.restart();
    monitor.calls.length = 0;
    await belfry.jumpTo(`2027-03-01T02:0${minute}:30Z`);
  }

  expect(await digest(ws)).toEqual(before);
  expect(await Promise.all(['single', 'always', 'child', 'downstream'].map((job) => statesOf(admin, job)))).toEqual([
    ['CANCELLED', 'QUEUED'],
    ['CANCELLED'],
    [],
    [],
  ]);
  expect([site.calls.includes('/ready'), ws.hook.messages, late.messages]).toEqual([false, [], []]);
  expect(await slotsOf(neighbour, 'slots')).toEqual(['02:02 SUCCESS', '02:04 SUCCESS']);
  expect(belfry.logs.filter((line) => /"level":"(warn|error)"/.test(line))).toEqual([]);
  expect([(await request(`${belfry.url}/readyz`)).statusCode, monitor.calls.length]).toEqual([200, 1]);

  await admin.resume();
  await belfry.advance('20s');
  const jobs = ['slots', 'beat', 'always', 'single', 'ready', 'parent', 'downstream', 'past'];
  await eventually(() => Promise.all(jobs.map(async (job) => `${job}: ${await statesOf(ws, job)}`))).toEqual([
    'slots: SUCCESS,SUCCESS',
    'beat: FAILED',
    'always: CANCELLED,RUNNING',
    'single: CANCELLED,RUNNING',
    'ready: SUCCESS',
    'parent: SUCCESS',
    'downstream: SUCCESS',
    'past: SUCCESS,SUCCESS,SUCCESS,SUCCESS',
  ]);
  expect((await runsOf(ws, 'beat'))[0].reason).toContain('The workspace was suspended');
  await Promise.all([ws.waitForTask(timer, 'a', 'SUCCESS'), ws.hook.untilMessages(), late.untilMessages(2)]);
  await Promise.all([remove(ws), remove(neighbour)]);
});

test('a slot that passes during a short suspension is missed, not late', async () => {
  const moveTo = await nextDay(belfry);
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', schedule: '1 2 * * *', missed: 'none', tasks: INSTANT });
  await administratorOf(belfry, ws).suspend();
  await moveTo('02:01');
  await belfry.advance('10s');
  await administratorOf(belfry, ws).resume();
  await belfry.settle();
  expect(await slotsOf(ws, 'job')).toEqual(['02:01 SKIPPED']);
});

test("an outside worker's lease does not run out, and it reports its result afterwards", async () => {
  const server = await testBelfry({ settings: { leaseMs: 1000 } });
  const [ws, neighbour] = [await server.workspace({ trusted: false }), await server.workspace({ trusted: false })];
  const admin = administratorOf(server, ws);
  await outsideWorker(ws, server.url, { lease: 2000 });
  const run = await startTasks(ws, { a: { http: { url: `${site.url}/held/outside` } } });
  await until(() => site.isHolding('/held/outside'));
  await admin.suspend();

  // A lease that began later and has run out shows that this one would have.
  await server.app.database.sql`
    insert into workers select (json_populate_record(w, json_build_object(
      'workspace_id', ${neighbour.id}::text, 'id', gen_random_uuid(), 'seen_at', now(), 'lease_ms', 3000))).*
    from workers w where workspace_id = ${ws.id}`;
  await until(async () => (await neighbour.read('workers { state }')).workers[0].state === 'LOST');
  site.release();
  expect((await admin.run(run)).state).toBe('RUNNING');
  await admin.resume();
  await ws.waitForRun(run, 'SUCCESS');
});

test.each(['a suspension', 'downtime'])(
  'after %s, a worker has 30 s to report before a timeout counts',
  async (gap) => {
    const ws = await belfry.workspace({ trusted: false });
    const admin = administratorOf(belfry, ws);
    const worker = await outsideWorker(ws, belfry.url);
    const path = `/held/${ws.slug}`;
    const run = await startTasks(ws, { a: { http: { url: site.url + path }, timeout: '10m' } });
    await until(() => site.isHolding(path));
    if (gap === 'downtime') {
      await belfry.stop();
      await belfry.jumpTo(belfry.clock.now() + 3_600_000);
      await belfry.restart();
    } else {
      await admin.suspend();
      await until(() => worker.said.join().includes('suspended this workspace: Too much load'));
      await belfry.jumpTo(belfry.clock.now() + 3_600_000);
      await admin.resume();
    }
    await belfry.advance('29s');
    expect((await ws.run(run)).state).toBe('RUNNING');
    await belfry.advance('2s');
    expect((await ws.waitForRun(run, 'FAILED')).reason).toContain('Timed out after 10m');
    await remove(ws);
  },
);

test('a suspended workspace can be deleted', async () => {
  const ws = await belfry.workspace();
  await startTasks(ws, { a: { http: { url: `${site.url}/held/deleted` } } });
  await until(() => site.isHolding('/held/deleted'));
  await administratorOf(belfry, ws).suspend();
  await remove(ws);
  await until(() => !site.isHolding('/held/deleted'));
  await until(async () => {
    await belfry.advance('2s');
    return Object.values(await digest(ws)).every((hash) => hash === null);
  });
  await until(() => belfry.app.suspensions.ids().length === 0);
});
