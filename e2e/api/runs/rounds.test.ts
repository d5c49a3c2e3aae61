import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { mutation } from '../../harness/rules';
import { until } from '../../harness/until';
import { tasksOf } from '../../tenants/tenant';

const belfry = await testBelfry();
const query = (text: string) => belfry.app.database.sql.unsafe(text);
const start = (ws, job, key?: string) =>
  belfry.app.runs.start({ workspaceId: ws.id, jobId: job.id, trigger: 'MANUAL', key });
/** Too large for a shared round. */
const WIDE = { name: 'wide', tasks: tasksOf(1600, () => ({ wait: '1h' })) };

/** Runs `body` in every statement that `event` names, until the test ends. */
async function onWrite(name: string, event: string, body: string) {
  await query(`create function ${name}() returns trigger language plpgsql as $$ begin ${body}; return new; end $$;
    create trigger ${name} ${event} execute function ${name}()`);
  onTestFinished(async () => void (await query(`drop function ${name} cascade`)));
}

test('a backfill of a large job begins and ends a few runs in each round, also after a restart', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob(WIDE);
  const runsInLargestRound = async () =>
    (
      await query(`select count(distinct run_id)::int as runs from tasks where workspace_id = '${ws.id}'
        group by xmin::text order by 1 desc limit 1`)
    )[0]?.runs;
  await mutation(
    belfry,
    ws,
    'startBackfill',
    { job: 'wide', from: '2020-01-01', to: '2020-01-07', parallelism: 7 },
    'id',
  );
  await belfry.settle();
  expect(await query(`select from runs where workspace_id = '${ws.id}' and state = 'RUNNING'`)).toHaveLength(7);
  expect(await runsInLargestRound()).toBeLessThanOrEqual(4);
  expect(belfry.app.meter.spent().get(ws.id)?.rowsWritten).toBeGreaterThan(7 * 1600);

  await belfry.restart();
  await belfry.jumpTo(belfry.clock.now() + 3_600_000);
  expect(await query(`select from runs where workspace_id = '${ws.id}' and state = 'SUCCESS'`)).toHaveLength(7);
  expect(await runsInLargestRound()).toBeLessThanOrEqual(4);
});

test("a workspace's start and timer do not wait for the statements of large runs", async () => {
  const [first, second, light] = [await belfry.workspace(), await belfry.workspace(), await belfry.workspace()];
  const jobs = [await first.saveJob(WIDE), await second.saveJob(WIDE)];
  const nap = await light.saveJob({ name: 'nap', tasks: { a: { wait: '1m' } } });
  await query('create table go_on ()');
  await onWrite(
    'slow',
    `before insert on tasks for each row when (new.name = 't0')`,
    'while not exists (select from go_on) loop perform pg_sleep(0.02); end loop',
  );
  const large = Promise.all([start(first, jobs[0]), start(second, jobs[1])]);
  const sleeping = () =>
    query(`select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`);
  await until(async () => (await sleeping()).length === 2);

  const { run } = await start(light, nap);
  belfry.clock.set(belfry.clock.now() + 60_000);
  await until(async () => (await query(`select from runs where id = '${run.id}' and state = 'SUCCESS'`)).length > 0);
  expect(await query(`select from runs where workspace_id in ('${first.id}', '${second.id}')`)).toHaveLength(0);
  await query('insert into go_on default values');
  for (const outcome of await large) expect(outcome.run.state).toBe('RUNNING');
  for (const { run } of await large) await belfry.app.runs.command(run.workspaceId, run.id, { type: 'abort' });
});

test('a job that is slow to read holds up no other workspace', async () => {
  const [slow, other] = [await belfry.workspace(), await belfry.workspace()];
  const nap = { name: 'nap', tasks: { a: { wait: '1d' } } };
  const jobs = [await slow.saveJob(nap), await other.saveJob(nap)];
  let goOn = () => {};
  const read = new Promise<void>((resolve) => {
    goOn = resolve;
  });
  const { byId } = belfry.app.jobs;
  const spy = vi.spyOn(belfry.app.jobs, 'byId');
  spy.mockImplementation((id, jobId) => (id === slow.id ? read.then(() => byId(id, jobId)) : byId(id, jobId)));
  onTestFinished(() => spy.mockRestore());
  const waiting = start(slow, jobs[0]);
  await until(() => spy.mock.calls.some(([id]) => id === slow.id));
  expect((await start(other, jobs[1])).run.state).toBe('RUNNING');
  goOn();
  expect((await waiting).run.state).toBe('RUNNING');
});

test('a statement that times out is tried smaller', async () => {
  const ws = await belfry.workspace();
  const job = await ws.saveJob({ name: 'job', tasks: { a: { wait: '1d' } } });
  await onWrite(
    'two_at_most',
    'before insert on run_keys for each row',
    `if length(set_config('test.keys', concat(current_setting('test.keys', true), 'k'), true)) > 2 then raise query_canceled; end if`,
  );
  const outcomes = await Promise.all(Array.from({ length: 9 }, (_, i) => start(ws, job, `key ${i}`)));
  expect(outcomes.map(({ run }) => run.state)).toEqual(Array(9).fill('RUNNING'));
});

test("naming another workspace's run does not hide it from its own", async () => {
  const [own, other] = [await belfry.workspace(), await belfry.workspace()];
  const { run } = await start(own, await own.saveJob({ name: 'job', tasks: { a: { wait: '1d' } } }));
  const answers = await Promise.allSettled(
    [own, other].map((ws) => belfry.app.runs.command(ws.id, run.id, { type: 'pause' })),
  );
  expect(answers).toMatchObject([{ value: { changed: true } }, { reason: { extensions: { code: 'NOT_FOUND' } } }]);
});

test('a large output is in memory only while the version of the job reads it, and is never lost', async () => {
  const ws = await belfry.workspace();
  const text = 'x'.repeat(50_000);
  const url = await serve((_, response) =>
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ text })),
  );
  const reading = (task: string, size: number) => ({
    name: 'job',
    tasks: {
      a: { http: { url } },
      b: { http: { url } },
      check: { needs: ['a', 'b'], wait: '0s', expect: `size(tasks.${task}.output.body.text) == ${size}` },
    },
  });
  await ws.saveJob(reading('a', 0));
  const id = await ws.startRun('job');
  await ws.waitForRun(id, 'FAILED');
  const outputsInMemory = () => belfry.app.runs.inspect(ws.id, id, (run) => Math.round(run.outputBytes / text.length));
  expect(await outputsInMemory()).toBe(1);
  await belfry.restart();
  expect(await outputsInMemory()).toBe(1);

  await ws.saveJob(reading('b', text.length));
  await mutation(belfry, ws, 'retryFailed', { run: id, useLatestVersion: true }, 'id');
  await ws.waitForRun(id, 'SUCCESS');
  const { tasks } = await ws.run(id, 'tasks { output }');
  expect(tasks.map(({ output }) => output?.body.text)).toEqual([text, text, undefined]);
});
