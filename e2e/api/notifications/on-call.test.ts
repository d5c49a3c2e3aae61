import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { testBelfry } from '../../harness/belfry';
import { addMember } from '../../harness/people';
import { CHECK, mutation, nextDay, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-03-27T12:00:00Z' });

type Workspace = Awaited<ReturnType<typeof rulesWorkspace>>;

/** The workspaces share a clock, so one that is done stops what would go on firing. */
async function retire(ws: Workspace, ...jobs: string[]) {
  const { notificationRules } = await ws.read('notificationRules { nodes { name } }');
  await ws.call('deleteNotificationRules', {
    rules: notificationRules.nodes.map(({ name }: { name: string }) => name),
  });
  await Promise.all(jobs.map((job) => ws.call('pauseJob', { job }, 'id')));
}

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

describe('silences', () => {
  test('paged at 02:00, silenced at 02:05, fixed at 02:30: one resolve, and what is still open notifies at the end', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    const pager = await ws.channel('pager', await closedAtEnd(pagerDutyDouble()), 'FAILURE');
    await ws.rule({ actions: [{ name: 'page', channel: 'pager' }] });
    for (const name of ['load', 'other']) await ws.job(name, { tags: ['etl'] });
    await ws.fail('load');
    await at('02:05');
    const { id } = await ws.call('createSilence', { tags: ['etl'], until: today('09:00'), comment: 'On it.' }, 'id');
    await ws.fail('other');
    await at('02:30');
    await ws.succeed('load');
    expect(pager.messages.map((event) => event.event_action)).toEqual(['trigger', 'resolve']);
    expect([...pager.alerts.values()]).toEqual(['resolved']);
    await at('03:00');
    await ws.call('endSilence', { id }, 'id');
    expect(await ws.story('jobName')).toEqual([
      '02:00 SENT load',
      '02:05 SILENCED other',
      '02:30 SENT load',
      '03:00 SENT other',
    ]);
    await expect(ws.call('endSilence', { id }, 'id')).rejects.toMatchObject({ code: 'CONFLICT' });
  });

  test('a maintenance window holds scheduled runs, and catches up what it said it would', async () => {
    const at = await nextDay(belfry, '01:30');
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ type: 'BUSY' });
    for (const missed of ['all', 'latest']) await ws.job(missed, { schedule: '0 * * * *', missed });
    const window = await ws.call(
      'createSilence',
      { until: today('04:30'), comment: 'Upgrade.', hold: true },
      'catchUp { jobName slots caughtUp }',
    );
    expect(window.catchUp).toEqual([
      { jobName: 'all', slots: 3, caughtUp: 3 },
      { jobName: 'latest', slots: 3, caughtUp: 1 },
    ]);
    const succeeded = async (job: string) =>
      (await ws.read(`runs(job: "${job}", states: [SUCCESS]) { nodes { id } }`)).runs.nodes.length;
    await at('04:29');
    expect(await succeeded('all')).toBe(0);
    await at('04:45');
    expect([await succeeded('all'), await succeeded('latest'), await ws.records()]).toEqual([3, 1, []]);
    await retire(ws, 'all', 'latest');
  });

  test('a bad silence is refused at its field', async () => {
    const ws = await rulesWorkspace(belfry);
    const good = { until: new Date(belfry.clock.now() + 60_000).toISOString(), comment: 'Why.' };
    for (const [path, bad] of Object.entries({
      until: { until: '2020-01-01T00:00:00Z' },
      comment: { comment: ' ' },
      'jobs.0': { jobs: ['nope'] },
    }))
      await expect(ws.call('createSilence', { ...good, ...bad }, 'id')).rejects.toMatchObject({ issues: [{ path }] });
  });
});

describe('the acknowledge link', () => {
  const nobody = belfry.client();
  const look = (token: string) =>
    nobody.gql('query ($token: String!) { linkedIncident(token: $token) { jobName acknowledged } }', { token });
  const press = (token: string) =>
    nobody.gql('mutation ($token: String!) { acknowledgeByLink(token: $token) { acknowledged } }', { token });

  async function alerted(rule?: object) {
    const ws = await rulesWorkspace(belfry);
    await ws.webhook('boss');
    await ws.rule(rule);
    await ws.job('load');
    await ws.fail('load');
    return { ws, token: new URL(ws.hook.messages[0]?.data.acknowledgeUrl ?? '').searchParams.get('token') ?? '' };
  }

  test('opening it changes nothing, its button stops the escalation, and no record shows it', async () => {
    const actions = [
      { name: 'main', channel: 'hook' },
      { name: 'boss', channel: 'boss', escalateAfter: '15m' },
    ];
    const { ws, token } = await alerted({ actions });
    expect(await look(token)).toEqual({ linkedIncident: { jobName: 'load', acknowledged: false } });
    expect((await ws.statuses('load'))[0].ackState).toBe('ACKABLE');
    expect(await press(token)).toEqual({ acknowledgeByLink: { acknowledged: true } });
    await belfry.advance('1h');
    const records = await ws.records();
    expect(records).toMatchObject([
      { status: 'SENT' },
      { status: 'SUPPRESSED' },
      { status: 'ACKED', reason: 'Acknowledged by the link sent to hook.' },
    ]);
    expect(JSON.stringify(records)).not.toContain(token);
  });

  test('an altered or expired link gets a clear answer and changes nothing', async () => {
    const { ws, token } = await alerted();
    const swapped = (at: number) => token.slice(0, at) + (token[at] === 'A' ? 'B' : 'A') + token.slice(at + 1);
    for (const altered of ['', 'ünsinn', token.slice(0, -1), `${token}A`, swapped(30), swapped(46), swapped(60)])
      await expect(press(altered)).rejects.toMatchObject({
        code: 'BAD_USER_INPUT',
        message: expect.stringContaining('not valid'),
      });
    await belfry.jumpTo(belfry.clock.now() + 73 * 3_600_000);
    for (const use of [look, press]) await expect(use(token)).rejects.toThrow(/expired/);
    expect((await ws.statuses('load'))[0].ackState).toBe('ACKABLE');
  });
});

describe('why was I (not) told?', () => {
  const EXPLANATION = 'explanation { summary rules { name note records { status reason } } }';

  test('a run and its incident list every rule that covers the job, or say that none does', async () => {
    const ws = await rulesWorkspace(belfry);
    for (const name of ['load', 'other']) await ws.job(name);
    const unnoticed = await ws.fail('load');
    expect((await ws.run(unnoticed, EXPLANATION)).explanation).toEqual({
      summary: 'Nobody was told: no rule covers this job.',
      rules: [],
    });
    await belfry.advance('1m');
    for (const rule of [
      { name: 'off', enabled: false },
      { name: 'cheer', type: 'SUCCESS' },
      { name: 'elsewhere', job: 'other' },
      {},
    ])
      await ws.rule(rule);
    const expected = {
      summary: 'Told hook.',
      rules: [
        { name: 'alerts', note: null, records: [{ status: 'SENT', reason: null }] },
        { name: 'off', note: 'The rule is switched off.', records: [] },
        { name: 'cheer', note: expect.stringContaining('when a run succeeds'), records: [] },
      ],
    };
    expect((await ws.run(await ws.fail('load'), EXPLANATION)).explanation).toEqual(expected);
    expect(await ws.incidents(EXPLANATION)).toEqual([{ explanation: expected }]);
    expect((await ws.run(unnoticed, EXPLANATION)).explanation.rules[0].note).toBe('The rule did not exist yet.');
  });

  test('who would be told is what a failure then records', async () => {
    const ws = await rulesWorkspace(belfry);
    const ana = await addMember(belfry, ws, 'EDITOR');
    await ws.job('load', { owner: ana.email });
    await ws.rule({
      actions: [
        { name: 'main', channel: 'hook' },
        { name: 'owner', owner: { protocols: ['INBOX', 'SMS'] } },
      ],
    });
    for (const statuses of [
      ['PENDING', 'PENDING', 'SUPPRESSED'],
      ['GROUPED', 'GROUPED', 'SUPPRESSED'],
    ]) {
      const { whoWouldBeTold } = (await ws.read('job(name: "load") { whoWouldBeTold { destination status reason } }'))
        .job;
      expect(whoWouldBeTold.map(({ status }: { status: string }) => status)).toEqual(statuses);
      const records = await ws.records(`run: "${await ws.fail('load')}"`);
      expect(records).toMatchObject(
        whoWouldBeTold.map((one: { status: string }) => ({ ...one, status: one.status.replace('PENDING', 'SENT') })),
      );
    }
  });

  test('rules that reach nobody are listed with the reason', async () => {
    const ws = await rulesWorkspace(belfry);
    await addMember(belfry, ws, 'ADMIN');
    await ws.webhook('cheers', 'SUCCESS');
    await ws.rule();
    await ws.rule({ name: 'filtered', actions: [{ name: 'main', channel: 'cheers' }] });
    await ws.rule({ name: 'numberless', actions: [{ name: 'main', owner: { protocols: ['SMS'] } }] });
    expect((await ws.read('rulesThatReachNobody { name reachesNobody }')).rulesThatReachNobody).toEqual([
      { name: 'filtered', reachesNobody: 'cheers: The channel takes only successes.' },
      { name: 'numberless', reachesNobody: expect.stringContaining('no confirmed number') },
    ]);
  });
});

test('incidents can be followed live, and only an operator acknowledges one', async () => {
  const ws = await rulesWorkspace(belfry);
  await ws.rule();
  await ws.job('load', { tasks: CHECK });
  const { eventCursor } = await ws.read('eventCursor');
  const live = await ws.subscribe(
    'subscription ($workspace: String!, $after: String) { incidentChanged(workspace: $workspace, after: $after) { incident { id closedAt } } }',
    { after: eventCursor },
  );
  await ws.fail('load');
  const { id } = (await live.next()).incidentChanged.incident;
  await expect(
    mutation(belfry, await ws.as('VIEWER'), 'acknowledgeIncident', { incident: id }, 'id'),
  ).rejects.toMatchObject({ code: 'FORBIDDEN' });
  expect(await ws.call('acknowledgeIncident', { incident: id }, 'actionStatuses { ackState }')).toEqual({
    actionStatuses: [{ ackState: 'ACKED' }],
  });
  await ws.succeed('load');
  await live.next(({ incidentChanged }) => incidentChanged.incident.closedAt);
  await live.close();
});
