import { backfills } from '@belfry/db';
import { v7 } from 'uuid';
import { describe, expect, test, vi } from 'vitest';
import { addMember, troubleToldTo } from '../../harness/people';
import { mutation } from '../../harness/rules';
import { eventually, runsOf, slotsOf, timeline } from '../../harness/schedules';

const { belfry, freshDay } = await timeline();

describe('a backfill', () => {
  test('that is cancelled while it is being created starts no run, and stops being created', async () => {
    const { ws } = await freshDay('10:00');
    await ws.saveJob({ name: 'job', schedule: '* * * * *', tasks: { work: { wait: '1h' } } }, { paused: true });
    // The first runs are kept back until the cancel has been answered, as if another server were slow to create them.
    let goOn = () => {};
    const cancelled = new Promise((resolve) => {
      goOn = resolve;
    });
    const { start } = belfry.app.runs;
    const spy = vi
      .spyOn(belfry.app.runs, 'start')
      .mockImplementation((request) => cancelled.then(() => start(request)));
    const starting = mutation(
      belfry,
      ws,
      'startBackfill',
      { job: 'job', from: '2026-06-01', to: '2026-06-02' },
      'counts { state count }',
    );
    await eventually(() => spy.mock.calls.length).toBeGreaterThan(0);
    await mutation(belfry, ws, 'cancelBackfill', { backfill: spy.mock.calls[0][0].backfillId }, 'id');
    spy.mockRestore();
    goOn();
    expect((await starting).counts).toEqual([{ state: 'CANCELLED', count: 500 }]);
    await belfry.advance('1m');
    const all = await runsOf(ws, 'job', 'id startedAt');
    expect([all.length, all.filter((run) => run.startedAt)]).toEqual([500, []]);
    await mutation(belfry, ws, 'rerun', { run: all[0].id }, 'state');
    await ws.waitForRun(all[0].id, 'RUNNING');
  });

  test('that cannot be finished after a crash is reported to the admins', async () => {
    const { ws } = await freshDay('10:00');
    const admin = await addMember(belfry, ws, 'ADMIN');
    const { id: jobId } = await ws.saveJob(
      { name: 'job', schedule: '* * * * *', tasks: { work: { wait: '1h' } } },
      { paused: true },
    );
    const range = { firstDate: '2026-01-01', lastDate: '2026-12-31', parallelism: 1 };
    const startedBy = { kind: 'token', id: 'id', name: 'deploy' };
    await belfry.app.database.db
      .insert(backfills)
      .values({ workspaceId: ws.id, id: v7(), jobId, ...range, startedBy, createdAt: belfry.clock.now() });
    await belfry.advance('1m');
    await eventually(() => troubleToldTo(admin)).toEqual([
      expect.stringContaining('"job" from 2026-01-01 to 2026-12-31'),
    ]);
  });

  test.each([
    ['a gate', { gate: {} }],
    ["a child's gate", { job: 'approval' }],
  ])("whose run reaches %s lets tonight's go ahead", async (_, held) => {
    const { ws, at } = await freshDay('01:30');
    await ws.saveJob({ name: 'approval', tasks: { hold: { gate: {} } } });
    const hold = { ...held, needs: 'work', if: 'run.trigger == "BACKFILL"' };
    await ws.saveJob({ name: 'job', schedule: '0 2 * * *', tasks: { work: { wait: '1h' }, hold } });
    await mutation(belfry, ws, 'startBackfill', { job: 'job', from: '2026-06-01', to: '2026-06-02' }, 'id');
    await belfry.moveTo(at('02:10'));
    const [first, second, tonight] = await runsOf(ws, 'job');
    expect(tonight).toMatchObject({ state: 'QUEUED', reason: `Waiting for run ${first.id} to end.` });
    await belfry.moveTo(at('02:30'));
    await ws.waitForRun(tonight.id, 'RUNNING');
    await belfry.moveTo(at('03:30'));
    await ws.waitForRun(tonight.id, 'SUCCESS');
    await eventually(() => ws.run(second.id, 'reason')).toEqual({ reason: `Waiting for run ${first.id} to end.` });
  });
});

describe('while its worker is away', () => {
  const job = (more) => ({
    name: 'job',
    schedule: '* * * * *',
    tasks: { work: { shell: 'true', queue: 'away' } },
    ...more,
  });

  test.each([
    [{ missed: 'none', overlap: 'allow' }, ['SKIPPED', 'SKIPPED', 'RUNNING']],
    [{ missed: 'none', overlap: 'queue' }, ['SKIPPED', 'SKIPPED', 'RUNNING']],
    [{ missed: 'latest', overlap: 'allow' }, ['SKIPPED', 'SKIPPED', 'RUNNING']],
    [{ missed: 'latest', overlap: 'queue' }, ['RUNNING', 'SKIPPED', 'QUEUED']],
    [{ missed: 'all', overlap: 'allow' }, ['RUNNING', 'RUNNING', 'RUNNING']],
    [{ missed: 'none', overlap: 'skip' }, ['SKIPPED', 'SKIPPED', 'RUNNING']],
  ])('a job with %j has the runs %j', async (policy, states) => {
    const { ws, at } = await freshDay('10:00:30');
    await ws.saveJob(job(policy));
    await belfry.moveTo(at('10:03:30'));
    await eventually(async () => (await runsOf(ws, 'job')).map(({ state }) => state)).toEqual(states);
  });

  test('a run that has started a task is kept', async () => {
    const { ws, at } = await freshDay('10:00:30');
    const tasks = { first: { wait: '1s' }, work: { shell: 'true', queue: 'away', needs: 'first' } };
    await ws.saveJob(job({ missed: 'none', overlap: 'allow', tasks }));
    await belfry.moveTo(at('10:02:30'));
    expect(await slotsOf(ws, 'job')).toEqual(['10:01 RUNNING', '10:02 RUNNING']);
  });

  test('the dropped slots raise the default alert about long waits', async () => {
    const { ws, at } = await freshDay('10:00:30');
    await ws.saveJob(job({ schedule: '*/5 * * * *', missed: 'none', overlap: 'allow' }));
    await belfry.moveTo(at('10:26'));
    await eventually(async () => (await ws.read('incidents { nodes { type closedAt } }')).incidents.nodes).toEqual([
      { type: 'BUSY', closedAt: null },
    ]);
  });
});
