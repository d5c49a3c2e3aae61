import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { addMember, newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { CHECK, mutation, nextDay, rulesWorkspace } from '../../harness/rules';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });

describe('a new workspace', () => {
  test("tells a failure to the owner's inbox, and says why the e-mail cannot go", async () => {
    const ws = await rulesWorkspace(belfry, { defaults: true });
    const ana = await addMember(belfry, ws, 'EDITOR');
    const { notificationRules } = await ws.read('notificationRules { nodes { type scope enabled } }');
    expect(notificationRules.nodes).toEqual(
      ['ABNORMAL', 'BLOCKED', 'BUSY'].map((type) => ({ type, scope: 'ALL_JOBS', enabled: true })),
    );
    await ws.job('load', { owner: ana.email });
    await ws.fail('load');
    expect(await ws.records()).toMatchObject([
      { status: 'SENT', destination: `${ana.email} (inbox)`, message: expect.stringContaining('load failed') },
      { status: 'SUPPRESSED', destination: `${ana.email} (e-mail)`, reason: expect.stringContaining('no mail server') },
    ]);
  });
});

describe('ABNORMAL', () => {
  test('one failure gives one message, and the next success closes its incident', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.job('load');
    const runId = await ws.fail('load');
    expect(ws.hook.messages).toMatchObject([
      { type: 'abnormal', data: { workspace: ws.slug, job: 'load', runId, state: 'FAILED', failedTask: 'check' } },
    ]);
    expect(await ws.incidents()).toMatchObject([{ type: 'ABNORMAL', failureCount: 1, closedAt: null }]);
    await ws.succeed('load');
    expect(await ws.incidents('closedAt timeline { kind }')).toEqual([
      { closedAt: expect.any(String), timeline: [{ kind: 'OPENED' }, { kind: 'CLOSED' }] },
    ]);
    expect(ws.hook.messages).toHaveLength(1);
  });

  test('a retry that succeeds says nothing, and three failed attempts say it once', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    const retry = { times: 2, delay: '0s' };
    await ws.saveJob({ name: 'second', tasks: { work: { shell: 'test "$BELFRY_ATTEMPT" = 2', retry } } });
    await ws.saveJob({ name: 'never', tasks: { work: { shell: 'echo "attempt $BELFRY_ATTEMPT"; false', retry } } });
    await ws.waitForRun(await ws.startRun('second'), 'SUCCESS');
    await ws.waitForRun(await ws.startRun('never'), 'FAILED');
    expect(await ws.records()).toMatchObject([{ jobName: 'never', message: expect.stringContaining('attempt 3') }]);
  });

  test('reminders keep their interval and their maximum across a restart', async () => {
    const at = await nextDay(belfry);
    const ws = await rulesWorkspace(belfry);
    await ws.job('load');
    await ws.rule({ job: 'load', maxNotifications: 3, minIntervalMinutes: 10 });
    await ws.fail('load');
    await at('02:05');
    await belfry.restart();
    await at('04:00');
    expect(await ws.story('kind')).toEqual(['02:00 SENT ALERT', '02:10 SENT REMINDER', '02:20 SENT REMINDER']);
  });

  test('100 jobs that fail with two servers running give 100 requests', async () => {
    const other = await belfry.another();
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    const names = Array.from({ length: 100 }, (_, n) => `job-${n}`);
    await Promise.all(names.map((name) => ws.job(name)));
    await Promise.all(names.map((name, n) => (n % 2 ? ws : ws.at(other)).startRun(name, { params: { ok: false } })));
    await ws.hook.untilMessages(100);
    expect(await ws.records()).toHaveLength(100);
    expect(ws.hook.requests).toHaveLength(100);
    expect(new Set(ws.hook.messages.map(({ data }) => data.job)).size).toBe(100);
    await other.stop();
  });

  test("a child's failure is reported once, by the top run, with the task at fault and its log", async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.saveJob({
      name: 'leaf',
      params: { odd: 'a\u0000b' },
      tasks: { dig: { shell: 'echo no space left; false' } },
    });
    await ws.saveJob({ name: 'middle', tasks: { down: { job: 'leaf' } } });
    await ws.saveJob({ name: 'top', tasks: { first: { job: 'middle' } } });
    const runId = await ws.startRun('top');
    await ws.waitForRun(runId, 'FAILED');
    expect((await ws.story('jobName')).map((line) => line.slice(6)).sort()).toEqual([
      'SENT top',
      'SUPPRESSED leaf',
      'SUPPRESSED middle',
    ]);
    expect(ws.hook.messages).toMatchObject([
      { data: { job: 'top', runId, failedTask: 'dig', message: expect.stringContaining('no space left') } },
    ]);
  });

  test("the top run reports a child's failure while the child goes on, and its timeout as a timeout", async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule({ ignoreTimeouts: true });
    await ws.job('leaf', { params: { ok: false }, tasks: { ...CHECK, nap: { wait: '1h' } } });
    await ws.saveJob({ name: 'slow', timeout: '1m', tasks: { nap: { wait: '1h' } } });
    await ws.saveJob({ name: 'middle', tasks: { down: { job: 'leaf' } } });
    await ws.saveJob({ name: 'top', tasks: { down: { job: 'middle' } } });
    await ws.saveJob({ name: 'patient', tasks: { down: { job: 'slow' } } });
    const [, patient] = [await ws.startRun('top'), await ws.startRun('patient')];
    await ws.hook.untilMessages(1);
    await belfry.advance('2m');
    await ws.waitForRun(patient, 'FAILED');
    expect(await ws.records(', job: "patient"')).toMatchObject([{ reason: 'The rule ignores timeouts.' }]);
    expect(ws.hook.messages).toMatchObject([{ data: { job: 'top', state: 'RUNNING', failedTask: 'check' } }]);
  });

  test('a child that fails beside a gate is reported once, by the top run', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.job('leaf', {
      params: { ok: false },
      tasks: { check: { ...CHECK.check, wait: '1m' }, first: { wait: '0s' }, ask: { needs: 'first', gate: {} } },
    });
    await ws.saveJob({ name: 'top', tasks: { down: { job: 'leaf' } } });
    const top = await ws.startRun('top');
    const leaf = await until(
      async () => (await ws.read('runs(job: "leaf", states: [BLOCKED]) { nodes { id } }')).runs.nodes[0],
    );
    await belfry.advance('2m');
    await ws.hook.untilMessages(1);
    await ws.call('approveTask', { run: leaf.id, task: 'ask' }, 'id');
    await ws.waitForRun(top, 'FAILED');
    await ws.records();
    expect(ws.hook.messages).toMatchObject([{ data: { job: 'top', failedTask: 'check' } }]);
  });

  test('a child whose parent allows it to fail reports its own failure', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.job('leaf', { params: { ok: false } });
    await ws.saveJob({ name: 'top', tasks: { down: { job: 'leaf', allowFailure: true } } });
    await ws.waitForRun(await ws.startRun('top'), 'SUCCESS');
    expect(await ws.records()).toMatchObject([{ jobName: 'leaf', status: 'SENT' }]);
  });

  test('a timeout notifies unless the rule ignores timeouts, and a test run notifies nobody', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.webhook('other');
    await ws.rule();
    await ws.rule({ name: 'patient', ignoreTimeouts: true, actions: [{ name: 'main', channel: 'other' }] });
    await ws.saveJob({ name: 'slow', timeout: '1m', tasks: { nap: { wait: '1h' } } });
    const slow = await ws.startRun('slow');
    await belfry.advance('2m');
    await ws.waitForRun(slow, 'FAILED');
    await ws.job('load');
    await ws.fail('load', { test: true });
    expect(await ws.records()).toMatchObject([
      { ruleName: 'alerts', status: 'SENT', message: expect.stringContaining('slow timed out') },
      { ruleName: 'patient', status: 'SUPPRESSED', reason: 'The rule ignores timeouts.' },
      { status: 'SUPPRESSED', reason: 'Test runs notify nobody.' },
      { status: 'SUPPRESSED', reason: 'Test runs notify nobody.' },
    ]);
  });
});

describe('the other types', () => {
  test("a topic's channel whose strategy leaves the event out is FILTERED", async () => {
    const ws = await rulesWorkspace(belfry);
    await Promise.all([ws.webhook('a', 'SUCCESS'), ws.webhook('b', 'FAILURE'), ws.webhook('c', 'ALL')]);
    await ws.call('saveTopic', { name: 'team', channels: ['a', 'b', 'c'] }, 'id');
    for (const type of ['SUCCESS', 'ABNORMAL'])
      await ws.rule({ name: type, type, actions: [{ name: 'all', topic: 'team' }] });
    await ws.job('load');
    await ws.succeed('load');
    await ws.fail('load');
    expect((await ws.story('destination', 'outcome')).map((line) => line.slice(6))).toEqual([
      ...['SENT a SUCCESS', 'FILTERED b SUCCESS', 'SENT c SUCCESS'],
      ...['FILTERED a FAILURE', 'SENT b FAILURE', 'SENT c FAILURE'],
    ]);
  });

  test('a person on several e-mail lists gets one message of an event', async () => {
    const ws = await rulesWorkspace(belfry);
    const smtp = await closedAtEnd(smtpServer());
    const lists = { small: ['ana', 'bo'], large: ['Bo', 'cy', 'di'], covered: ['ana', 'di'] };
    for (const [name, people] of Object.entries(lists))
      await ws.channel(name, {
        type: 'EMAIL',
        config: { ...smtp.config, to: people.map((one) => `${one}@example.com`) },
      });
    await ws.rule({ actions: Object.keys(lists).map((name) => ({ name, channel: name })) });
    await ws.job('load');
    await ws.fail('load');
    expect(await ws.records()).toMatchObject([{ status: 'SENT' }, { status: 'SENT' }, { status: 'GROUPED' }]);
    expect(smtp.messages.flatMap(({ to }) => to).sort()).toEqual(
      ['ana', 'bo', 'cy', 'di'].map((one) => `${one}@example.com`),
    );
  });

  test('two held runs are both announced, also to the approver, and releasing one leaves the other open', async () => {
    const ws = await rulesWorkspace(belfry);
    const [owner, approver] = [await addMember(belfry, ws, 'EDITOR'), await addMember(belfry, ws, 'VIEWER')];
    await ws.rule({ type: 'BLOCKED', throttle: '1h', actions: [{ name: 'people', owner: { protocols: ['INBOX'] } }] });
    await ws.saveJob({
      name: 'publish',
      owner: owner.email,
      tasks: { ok: { gate: { message: 'Ship it?', approvers: [approver.email] } } },
    });
    const runs = [await ws.startRun('publish'), await ws.startRun('publish')];
    for (const run of runs) await ws.waitForRun(run, 'BLOCKED');
    const told = runs.flatMap((runId) =>
      [owner, approver].map(({ email }) => ({
        runId,
        status: 'SENT',
        destination: `${email} (inbox)`,
        message: expect.stringContaining('Ship it?'),
      })),
    );
    expect(await ws.records()).toMatchObject(told);
    await mutation(belfry, approver, 'approveTask', { run: runs[0], task: 'ok' }, 'id');
    expect(await ws.incidents('runId closedAt')).toEqual([
      { runId: runs[0], closedAt: expect.any(String) },
      { runId: runs[1], closedAt: null },
    ]);
    await ws.call('cancelRun', { run: runs[1] }, 'id');
    expect((await ws.incidents('closedAt'))[1].closedAt).not.toBeNull();
  });

  test('a block on failure is one message, and its repair is RERUN rather than SUCCESS', async () => {
    const ws = await rulesWorkspace(belfry);
    for (const type of ['BLOCKED', 'SUCCESS', 'ABNORMAL', 'RERUN']) await ws.rule({ name: type, type });
    await ws.job('load', { tasks: { check: { ...CHECK.check, block: 'on-failure' } } });
    const run = await ws.startRun('load', { params: { ok: false } });
    await ws.waitForRun(run, 'BLOCKED');
    await ws.records();
    await ws.call('forceSuccess', { run, task: 'check' }, 'id');
    expect((await ws.story('type')).map((line) => line.slice(6))).toEqual([
      'SENT ABNORMAL',
      'GROUPED BLOCKED',
      'SENT RERUN',
      'GROUPED SUCCESS',
    ]);
    expect(await ws.incidents('closedAt')).not.toContainEqual({ closedAt: null });
  });

  test('CANCEL tells of a cancelled run and a paused schedule, and `ignoreOwn` leaves out the executor', async () => {
    const ws = await rulesWorkspace(belfry);
    const other = await ws.as('OPERATOR');
    await ws.rule({ type: 'CANCEL', ignoreOwn: true });
    await ws.saveJob({ name: 'nap', schedule: '0 0 1 1 *', overlap: 'allow', tasks: { nap: { wait: '1h' } } });
    for (const caller of [ws, other])
      await mutation(belfry, caller, 'cancelRun', { run: await ws.startRun('nap') }, 'id');
    await mutation(belfry, other, 'pauseJob', { job: 'nap' }, 'id');
    expect(await ws.records()).toMatchObject([
      { status: 'SUPPRESSED', outcome: null, reason: expect.stringContaining('is its executor') },
      { status: 'SENT', message: expect.stringContaining('nap was cancelled by operator-') },
      { status: 'SENT', message: expect.stringContaining('nap was paused by operator-') },
    ]);
  });

  test("MODIFIED tells the owner of others' changes, and deleting a job closes its incidents and removes its rules", async () => {
    const ws = await rulesWorkspace(belfry);
    const ana = await addMember(belfry, ws, 'EDITOR');
    const definition = { name: 'load', owner: ana.email, params: { ok: true }, tasks: CHECK };
    await ws.saveJob(definition);
    await ws.rule({
      name: 'edits',
      type: 'MODIFIED',
      job: 'load',
      actions: [{ name: 'owner', owner: { protocols: ['INBOX'] } }],
    });
    await ws.rule();
    await mutation(
      belfry,
      ana,
      'saveJob',
      { definition: JSON.stringify({ ...definition, description: 'Mine.' }) },
      'id',
    );
    await ws.saveJob({ ...definition, description: 'Theirs.' });
    await ws.fail('load');
    await ws.call('deleteJob', { job: 'load' });
    expect(await ws.records('rule: "edits"')).toMatchObject([
      { status: 'SUPPRESSED', reason: 'Its owner made the change.' },
      {
        status: 'SENT',
        destination: `${ana.email} (inbox)`,
        message: expect.stringContaining('was changed by admin-'),
      },
      { status: 'SENT', message: expect.stringContaining('was deleted by admin-') },
    ]);
    expect(await ws.incidents()).toMatchObject([{ closedAt: expect.any(String), job: { name: 'load' } }]);
    expect(await ws.read('notificationRules { nodes { name } }')).toEqual({
      notificationRules: { nodes: [{ name: 'alerts' }] },
    });
  });
});

// Last, since the administrator is everyone's fallback from here on.
test('the first administrator hears of a failure from before anyone had an account', async () => {
  const ws = await rulesWorkspace(belfry, { defaults: true });
  await ws.job('load');
  await ws.fail('load');
  expect(await ws.records()).toMatchObject([{ status: 'SUPPRESSED', reason: expect.stringContaining('has no admin') }]);
  const [email, token] = [newAddress(), tokenOf((await belfry.app.setupLink()) ?? '')];
  await postAuth(belfry, 'sign-up/email', { name: 'First', email, password: PASSWORD, token });
  await belfry.settle();
  expect((await ws.records())[1]).toMatchObject({ status: 'SENT', destination: `${email} (inbox)` });
  const expected = await ws.read('job(name: "load") { whoWouldBeTold { destination } }');
  expect(expected.job.whoWouldBeTold[0].destination).toBe(`${email} (inbox)`);
});
