import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EVENT_DATA } from '../../../api/src/events/shapes';
import { packagePath } from '../../../api/src/package';
import { mutation } from '../../harness/rules';
import { runsOf, timeline } from '../../harness/schedules';
import { saveQueue, startTasks } from '../../harness/tasks';

const { belfry, freshDay } = await timeline();
const newer = (column) => `'{"$v":99,' || substr(${column}, 2)`;

function statementsOf(migration) {
  const folder = packagePath('db/migrations');
  const file = readdirSync(folder).find((name) => name.endsWith(`_${migration}.sql`));
  return readFileSync(`${folder}/${file}`, 'utf8').split('--> statement-breakpoint');
}

test.each([
  ['definition', `update definitions set parsed = ${newer('parsed')}`],
  ['run input', `update runs set input = ${newer('input')}`],
  ['task memory', `update tasks set memory = '{"$v":99}'`],
  ['actor', `update runs set started_by = ${newer('started_by')}`],
])('the %s that a newer version stored is refused, and its run is left as it is', async (name, change) => {
  const { ws } = await freshDay('10:00');
  await ws.saveJob({ name: 'job', tasks: { hold: { gate: {} } } });
  const run = await ws.startRun('job');
  await belfry.app.database.sql.unsafe(`${change} where workspace_id = '${ws.id}'`);
  await belfry.restart();
  await expect(mutation(belfry, ws, 'approveTask', { run, task: 'hold' }, 'state')).rejects.toThrow(
    `The stored ${name} has version 99`,
  );
  expect(await ws.run(run, 'state')).toEqual({ state: 'BLOCKED' });
});

test('runs that were stored without their periods and results are given them', async () => {
  const { ws, at, day } = await freshDay('01:00');
  const tasks = { check: { wait: '0s', expect: 'params.ok' } };
  const params = { ok: false, date: '9999-99-99', previousDate: '' };
  await ws.saveJob({ name: 'job', schedule: '0 2 * * *', timezone: 'Asia/Tokyo', params, tasks });
  await belfry.moveTo(at('18:00', 1));
  for (const args of [{ date: '2026-11-02' }, { test: true }])
    await mutation(belfry, ws, 'startRun', { job: 'job', params: { ok: true }, ...args }, 'id');
  await belfry.settle();
  const { sql } = belfry.app.database;
  await sql`update runs set counts_until = null, result = null`;
  await sql.unsafe(statementsOf('periods_of_runs').at(-1));

  const rows = await sql`select result, counts_until from runs where workspace_id = ${ws.id} order by id`;
  expect(rows.map((row) => [row.result, row.counts_until && new Date(row.counts_until).toISOString()])).toEqual([
    ['FAILED', at('16:59:59.999', 1)],
    ['FAILED', `2028${day(1).slice(4)}T16:59:59.999Z`],
    ['SUCCESS', '2026-11-02T14:59:59.999Z'],
    [null, null],
  ]);
  const { id } = (await runsOf(ws, 'job'))[1];
  expect((await ws.read('job(name: "job") { failingRun { id } }')).job.failingRun).toEqual({ id });
});

const dataSteps = statementsOf('requirements_and_reason_codes').filter((step) => step.includes('UPDATE'));

test('of the tasks that were stored without requirements, an untrusted workspace runs only requests on the server', async () => {
  const ws = await belfry.workspace({ trusted: false });
  const run = await startTasks(ws, {
    command: { shell: 'true', queue: 'later', priority: 9 },
    // It fails before it connects.
    call: { http: { url: 'http://127.0.0.1:9/${{ string(1 / 0) }}' }, queue: 'later' },
  });
  await belfry.app.database.sql.unsafe(`
    alter table tasks add column process boolean;
    update tasks set process = requires = 'process', requires = null;
    ${dataSteps[0]}
    alter table tasks drop column process`);
  await belfry.restart();
  await saveQueue(ws, { name: 'later', servedBy: 'BUILT_IN' });
  await ws.waitForTask(run, 'call', 'FAILED');
  expect((await ws.run(run, 'task(name: "command") { state }')).task.state).toBe('QUEUED');
});

test.each([
  ['skip', 'overlap'],
  ['replace', 'replaced'],
])('a run that `overlap: %s` ended before reasons had codes is given its code', async (overlap, code) => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', overlap, tasks: { hold: { gate: {} } } });
  await ws.startRun('job');
  await ws.startRun('job');
  await belfry.settle();
  const { sql } = belfry.app.database;
  const coded = () =>
    sql`select reason, reason_code from runs where workspace_id = ${ws.id} and reason_code is not null`;
  const before = [...(await coded())];
  expect(before).toMatchObject([{ reason_code: code }]);
  await sql.unsafe(`update runs set reason_code = null; ${dataSteps[1]}`);
  expect([...(await coded())]).toEqual(before);
  expect(EVENT_DATA.run.decode({ run: { reason: before[0].reason }, tasks: [], notices: [] }).run.reasonCode).toBe(
    code,
  );
});
