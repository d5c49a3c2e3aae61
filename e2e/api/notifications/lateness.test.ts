import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { CHECK, nextDay, retire, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-03-27T12:00:00Z' });

const today = (time: string) => `${new Date(belfry.clock.now()).toISOString().slice(0, 10)}T${time}:00Z`;

describe('UNCOMPLETED', () => {
  test('due by 06:00 Berlin: held, still going and never created, on both days that the clocks change', async () => {
    for (const [eve, due] of [
      ['2027-03-27T12:00:00Z', '2027-03-28T04:00:00.000Z'],
      ['2027-10-30T12:00:00Z', '2027-10-31T05:00:00.000Z'],
    ] as const) {
      await belfry.jumpTo(eve);
      const ws = await rulesWorkspace(belfry);
      const nightly = { schedule: '0 1 * * *', timezone: 'Europe/Berlin' };
      await ws.rule({ type: 'UNCOMPLETED', dueBy: '6:00' });
      await ws.job('held', { ...nightly, tasks: { ok: { gate: {} } } });
      await ws.job('going', { ...nightly, tasks: { nap: { wait: '8h' } } });
      await ws.saveJob({ name: 'never', ...nightly, tasks: { nap: { wait: '0s' } } }, { paused: true });
      await ws.job('punctual', nightly);
      await ws.job('manual');
      await belfry.advance('22h');
      const records = await ws.records();
      expect(records.map(({ jobName }: { jobName: string }) => jobName).sort()).toEqual(['going', 'held', 'never']);
      expect(records).toMatchObject(Array(3).fill({ type: 'UNCOMPLETED', status: 'SENT', createdAt: due }));
      const open = (await ws.incidents()).filter(({ closedAt }: { closedAt: string }) => !closedAt);
      expect(open.map(({ job }: { job: { name: string } }) => job.name).sort()).toEqual(['held', 'never']);
      await retire(ws, 'held', 'going', 'punctual');
    }
  });

  test('`longerThan` reports a run once, and two rules tell one address once', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    await ws.job('slow', { tasks: { nap: { wait: '1h' } } });
    await ws.rule({ type: 'UNCOMPLETED', longerThan: '20m', sendResolved: true });
    await ws.rule({ name: 'own', job: 'slow', type: 'UNCOMPLETED', longerThan: '20m' });
    await ws.startRun('slow');
    await at('04:00');
    expect(await ws.story('ruleName', 'kind')).toEqual([
      '02:20 SENT own ALERT',
      '02:20 GROUPED alerts ALERT',
      '03:00 SENT alerts RECOVERY',
    ]);
  });

  test('a run that is repaired hours later has not been going for those hours', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    await ws.job('load', { tasks: { ...CHECK, nap: { needs: ['check'], wait: '1h' } } });
    await ws.rule({ type: 'UNCOMPLETED', longerThan: '20m' });
    const run = await ws.fail('load');
    await at('09:00');
    await ws.call('forceSuccess', { run, task: 'check', resume: true }, 'id');
    await at('10:30');
    expect(await ws.story()).toEqual(['09:20 SENT']);
  });

  test('a run shows its forecast once there is history, and `warnEarly` notifies before the deadline', async () => {
    const at = await nextDay(belfry, '00:00');
    const ws = await rulesWorkspace(belfry);
    await ws.job('load', {
      tasks: { a: { wait: '10m' }, b: { needs: ['a'], wait: '20m' }, c: { needs: ['a'], wait: '5m' } },
    });
    const forecast = async (id: string) => (await ws.run(id, 'forecast { finishAt reason }')).forecast;
    const [first = ''] = await Promise.all([1, 2, 3].map(() => ws.startRun('load')));
    expect(await forecast(first)).toEqual({ finishAt: null, reason: expect.stringContaining('too little history') });
    await at('05:00');
    expect(await forecast(first)).toBeNull();
    await ws.rule({ job: 'load', type: 'UNCOMPLETED', dueBy: '06:00', warnEarly: true });
    await ws.startRun('load');
    await at('05:40');
    const late = await ws.startRun('load');
    await at('05:55');
    expect(await forecast(late)).toEqual({ finishAt: new Date(today('06:10')).toISOString(), reason: null });
    await at('06:30');
    expect(await ws.records()).toMatchObject([
      {
        runId: late,
        createdAt: expect.stringContaining('T05:40'),
        message: expect.stringContaining('is not expected to finish by 06:00'),
      },
    ]);
    expect(await ws.incidents()).toMatchObject([{ closedAt: expect.stringContaining('T06:10') }]);
    await retire(ws);
  });
});

describe('BUSY', () => {
  test('a task without a worker, a run behind another and skipped slots are reported, and a backfill is not', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ type: 'BUSY' });
    const nap = { nap: { wait: '25m' } };
    await ws.job('unserved', { tasks: { work: { shell: 'true', queue: 'gpu' } } });
    await ws.job('filled', { tasks: { work: { shell: 'true', queue: 'gpu' } } });
    await ws.job('queued', { overlap: 'queue', tasks: nap });
    await ws.job('skipped', { overlap: 'skip', schedule: '1,5 2 * * *', tasks: nap });
    const stuck = await ws.startRun('unserved');
    await ws.call('startBackfill', { job: 'filled', from: '2027-06-01', to: '2027-06-02' }, 'id');
    await at('02:02');
    await Promise.all([ws.startRun('queued'), ws.startRun('queued')]);
    await at('02:20');
    expect(await ws.story('jobName')).toEqual(['02:10 SENT unserved', '02:12 SENT queued', '02:15 SENT skipped']);
    await ws.call('cancelRun', { run: stuck }, 'id');
    await at('02:40');
    expect(await ws.incidents('closedAt')).not.toContainEqual({ closedAt: null });
    await retire(ws, 'skipped');
  });

  test('50 jobs that wait for a failed one are named in its message, and send none of their own', async () => {
    const at = await nextDay(belfry, '01:59');
    const ws = await rulesWorkspace(belfry);
    for (const type of ['ABNORMAL', 'BUSY']) await ws.rule({ name: type, type });
    await ws.rule({ name: 'late', type: 'UNCOMPLETED', dueBy: '03:00' });
    await ws.job('source', { schedule: '0 2 * * *', params: { ok: false } });
    const names = Array.from({ length: 50 }, (_, n) => `report-${n}`);
    await Promise.all(names.map((name) => ws.job(name, { schedule: '0 2 * * *', after: ['source'] })));
    await at('03:30');
    const records = await ws.records();
    const sent = ws.hook.messages;
    expect(sent.map(({ type, data }) => `${type} ${data.job}`)).toEqual(['abnormal source', 'uncompleted source']);
    for (const name of names) expect(sent[0]?.data.message).toMatch(new RegExp(`${name}[,.]`));
    expect(records.filter(({ reason }: { reason: string }) => reason?.includes('It waits for source'))).toHaveLength(
      100,
    );
    await retire(ws, 'source', ...names);
  });
});

test('a continuous job that stops is reported, and has recovered once it has stayed up a minute', async () => {
  const at = await nextDay(belfry);
  const ws = await rulesWorkspace(belfry);
  await ws.rule();
  await ws.saveJob({ name: 'stream', continuous: true, tasks: { listen: { wait: '10m' } } });
  await at('02:15');
  expect(await ws.records()).toMatchObject([
    { status: 'SENT', message: expect.stringContaining('stream stopped unasked') },
  ]);
  expect(await ws.incidents()).toMatchObject([{ closedAt: expect.stringContaining('T02:11') }]);
  await retire(ws, 'stream');
});
