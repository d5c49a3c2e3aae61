import { jobs } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { describe, expect, test, vi } from 'vitest';
import { eventually, INSTANT, runsOf, slotsOf, switchJob, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();
const { db, sql } = belfry.app.database;
const scheduled = (name, schedule, more = {}) => ({ name, schedule, tasks: INSTANT, ...more });

const saveJobs = (ws, count: number, job) =>
  ws.gql(
    'mutation ($workspace: String!, $jobs: [String!]!) { saveJobs(workspace: $workspace, definitions: $jobs) { id } }',
    {
      jobs: Array.from({ length: count }, (_, n) => JSON.stringify(job(n))),
    },
  );

const countRuns = async (ws, trigger = 'SCHEDULE') =>
  (
    await sql`select count(*)::int as runs, count(distinct job_id)::int as jobs from runs
      where workspace_id = ${ws.id} and trigger = ${trigger} and state <> 'SKIPPED'`
  )[0];

test("a workspace whose schedules are stuck holds up no other's", async () => {
  const { ws, at } = await freshDay('10:05');
  const stuck = await belfry.workspace();
  for (const one of [ws, stuck]) await one.saveJob(scheduled('job', '@hourly', { overlap: 'allow' }));
  const nextOf = async (one) => (await one.read('job(name: "job") { nextFireAt }')).job.nextFireAt;
  const holder = belfry.app.database.ownConnection({ idle_in_transaction_session_timeout: '0' });
  await holder.begin(async (held) => {
    await held`select from jobs where workspace_id = ${stuck.id} for no key update`;
    for (const hour of [11, 12]) {
      belfry.clock.set(Date.parse(at(`${hour}:00`)));
      await eventually(() => nextOf(ws)).toBe(at(`${hour + 1}:00`));
    }
    expect(await nextOf(stuck)).toBe(at('11:00'));
  });
  await holder.end();
  await belfry.settle();
  for (const one of [ws, stuck]) expect(await slotsOf(one, 'job')).toEqual(['11:00 SUCCESS', '12:00 SUCCESS']);
});

test('each job after another gets one run for each success, though they are too many for one transaction', async () => {
  const { ws } = await freshDay('10:05');
  for (const name of ['first', 'other']) await ws.saveJob({ name, tasks: INSTANT });
  await saveJobs(ws, 520, (n) => ({
    name: `job-${n}`,
    after: n < 10 ? ['first', 'other'] : ['first'],
    tasks: INSTANT,
  }));
  await Promise.all(['first', 'first'].map((name) => ws.startRun(name)));
  await belfry.settle();
  expect(await countRuns(ws, 'UPSTREAM')).toEqual({ runs: 2 * 510, jobs: 510 });
  const [pieces] =
    await sql`select count(distinct xmin::text)::int from upstream_successes where workspace_id = ${ws.id}`;
  expect(pieces.count).toBeGreaterThan(1);
  await ws.startRun('other');
  await belfry.settle();
  expect(await countRuns(ws, 'UPSTREAM')).toEqual({ runs: 2 * 510 + 10, jobs: 520 });
});

describe('the quota of slots', () => {
  const setQuota = (ws, slots: number | null) =>
    belfry.admin.gql(`mutation { setQuotas(workspace: "${ws.slug}", quotas: { slotsPerHour: ${slots} }) { id } }`);

  const tellAdmins = vi.spyOn(belfry.app.supervisor, 'tellAdmins');
  const told = (ws) =>
    tellAdmins.mock.calls.flatMap(([{ workspaceId, about }]) => (workspaceId === ws.id ? about : []));

  test('warns at 80%, and refuses a save or a resume that would pass it, but none that adds no slots', async () => {
    const { ws } = await freshDay('10:05', { trusted: false });
    await setQuota(ws, 100);
    await ws.saveJob(scheduled('minutes', '* * * * *'));
    expect(told(ws)).toEqual([]);
    await ws.saveJob(scheduled('some', '*/3 * * * *'));
    expect(told(ws)).toEqual(['schedules that are near their quota']);

    const refusal = { code: 'LIMIT_EXCEEDED', message: expect.stringContaining('at most 100 slots an hour') };
    await expect(ws.saveJob(scheduled('more', '*/2 * * * *'))).rejects.toMatchObject(refusal);
    await expect(ws.saveJob(scheduled('some', '* * * * *'))).rejects.toMatchObject(refusal);
    await ws.saveJob(scheduled('more', '*/2 * * * *'), { paused: true });
    await expect(switchJob(ws, 'resumeJob', 'more')).rejects.toMatchObject(refusal);
    await switchJob(ws, 'pauseJob', 'some');
    await switchJob(ws, 'resumeJob', 'more');

    await setQuota(ws, 10);
    await ws.saveJob(scheduled('minutes', '* * * * *', { description: 'Edited' }));
    await ws.saveJob(scheduled('minutes', '*/2 * * * *'));
  });

  test('slows what is stored over it, with a reason and one alert, until it is raised', async () => {
    const { ws, at } = await freshDay('10:00', { trusted: false });
    await saveJobs(ws, 10, (n) => scheduled(`job-${n}`, '* * * * * *', { overlap: 'allow' }));
    // As after an upgrade from a version that did not count them.
    await db.update(jobs).set({ slotsPerHour: 0 }).where(eq(jobs.workspaceId, ws.id));
    await setQuota(ws, 7200);
    await belfry.jumpTo(at('10:00:01'));
    for (let second = 2; second <= 8; second++) await belfry.jumpTo(at(`10:00:0${second}`));
    // The first ten, and then two a second, for the jobs that have waited longest.
    const { runs } = await countRuns(ws);
    expect(runs).toBeGreaterThanOrEqual(10 + 2 * 6);
    expect(runs).toBeLessThanOrEqual(10 + 2 * 8);
    expect((await runsOf(ws, 'job-9')).find((run) => run.state === 'SKIPPED').reason).toMatch(
      /^Dropped \d missed slots.* 36,000 slots an hour, and its limit is 7,200\.$/,
    );
    expect(told(ws)).toEqual(['schedules that are over their quota']);

    await setQuota(ws, null);
    await belfry.jumpTo(at('10:00:09'));
    expect((await countRuns(ws)).runs).toBe(runs + 10);
  });

  test('does not slow a workspace within it, whose slots all come at once or after downtime', async () => {
    const { ws, at } = await freshDay('10:05', { trusted: false });
    await setQuota(ws, 400);
    await saveJobs(ws, 11, (n) => scheduled(`job-${n}`, '@hourly', { overlap: 'allow' }));
    // So many slots each that one job's are split between two pieces.
    await belfry.jumpTo(at('17:30', 4));
    expect(await countRuns(ws)).toEqual({ runs: 11 * 103, jobs: 11 });
    expect(told(ws)).toEqual([]);
  });
});
