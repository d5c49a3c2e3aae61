import postgres from 'postgres';
import { expect, test } from 'vitest';
import { atEnd } from '../../harness/cleanup';
import { belfryProcess } from '../../harness/process';
import { INSTANT } from '../../harness/schedules';
import { until } from '../../harness/until';

test('100 schedules get exactly one run for each of 10 slots, though one of two servers is killed as they fire', async () => {
  const doomed = await belfryProcess();
  await belfryProcess({ databaseUrl: doomed.databaseUrl });
  const sql = postgres(doomed.databaseUrl, { max: 1 });
  atEnd(() => sql.end());
  const ws = await doomed.workspace();
  const job = (n) => ({ name: `job-${n}`, schedule: '0 0 1 1 *', missed: 'all', tasks: INSTANT });
  await Promise.all(Array.from({ length: 100 }, (_, n) => ws.saveJob(job(n))));

  // Ten slots are suddenly overdue. The first server is told at once, by the save of a job that is due in a second.
  await sql`update jobs set next_fire_at = date_trunc('year', now()) - interval '9 years'`;
  await ws.saveJob({ name: 'nudge', schedule: '* * * * * *', tasks: INSTANT });
  const count = async () => {
    const [row] = await sql`
      select count(*)::int as runs, count(distinct (job_id, scheduled_for))::int as slots,
        count(*) filter (where state = 'SUCCESS')::int as succeeded
      from runs where job_id in (select id from jobs where name <> 'nudge')`;
    return row;
  };
  await until(async () => (await count()).runs > 0);
  await doomed.kill();

  await until(async () => (await count()).succeeded >= 1000, 60_000);
  await until(async () => (await sql`select from jobs where name <> 'nudge' and next_fire_at < now()`).length === 0);
  expect(await count()).toEqual({ runs: 1000, slots: 1000, succeeded: 1000 });
});
