import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { mutation } from '../../harness/rules';
import { runsOf, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();
const newer = (column) => `'{"$v":99,' || substr(${column}, 2)`;

test.each([
  ['definition', `update definitions set parsed = ${newer('parsed')}`],
  ['run input', `update runs set input = ${newer('input')}`],
  ['task memory', `update tasks set memory = ${newer('memory')}`],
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
  const folder = packagePath('db/migrations');
  const file = readdirSync(folder).find((name) => name.endsWith('_periods_of_runs.sql'));
  await sql`update runs set counts_until = null, result = null`;
  await sql.unsafe(readFileSync(`${folder}/${file}`, 'utf8').split('--> statement-breakpoint').at(-1));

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
