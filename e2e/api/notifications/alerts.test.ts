import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { telegramDouble } from '../../doubles/chat';
import { closedAtEnd } from '../../doubles/double';
import { indexDouble } from '../../doubles/search-index';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { addMember, newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { writeRecords } from '../../harness/records';
import { nextDay, rulesWorkspace } from '../../harness/rules';
import { until } from '../../harness/until';

const smtp = await closedAtEnd(smtpServer());
const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z', settings: { smtpUrl: smtp.url } });

const list = (...to: string[]) => ({ ...smtp, config: { ...smtp.config, to } });
const mailsTo = (address: string) => smtp.messages.filter(({ to }) => to.includes(address));
const toChannels = (...names: string[]) => names.map((name) => ({ name, channel: name }));

describe('no alert is lost or late', () => {
  test('a job that fails 500 times is one incident, and the first failure of another arrives at once', async () => {
    const ws = await rulesWorkspace(belfry);
    await Promise.all([ws.job('noisy', { overlap: 'allow' }), ws.job('quiet'), ws.rule()]);
    for (let round = 0; round < 10; round++) {
      await Promise.all(Array.from({ length: 50 }, () => ws.startRun('noisy', { params: { ok: false } })));
      await belfry.advance('1m');
    }
    await ws.fail('quiet');
    expect(await ws.incidents()).toMatchObject([{ failureCount: 500 }, { failureCount: 1 }]);
    expect(ws.hook.messages.map(({ data }) => data.job)).toEqual(['noisy', 'quiet']);
  });

  test('a timeout that a rule ignores does not hide a later failure of the same run', async () => {
    const ws = await rulesWorkspace(belfry);
    const all = await ws.webhook('all');
    await ws.rule({ ignoreTimeouts: true });
    await ws.rule({ name: 'everything', actions: toChannels('all') });
    const tasks = { slow: { shell: 'sleep 600', timeout: '1m' }, wrong: { wait: '5m', expect: 'false' } };
    await ws.job('load', { tasks });
    const run = await ws.startRun('load');
    await ws.waitForTask(run, 'slow', 'RUNNING');
    await belfry.advance('1m');
    await ws.waitForTask(run, 'slow', 'FAILED');
    await belfry.advance('4m');
    await ws.waitForRun(run, 'FAILED');
    await ws.records();
    expect([ws.hook, all].map(({ messages }) => messages.map(({ data }) => data.failedTask))).toEqual([
      ['wrong'],
      ['slow'],
    ]);
    expect(await ws.incidents()).toMatchObject([{ failureCount: 1 }, { failureCount: 1 }]);
  });

  test("a backfill's incident stays open until every slot that failed is repaired, in whatever order", async () => {
    const ws = await rulesWorkspace(belfry);
    await Promise.all([ws.job('load', { params: { ok: false } }), ws.rule({ sendResolved: true })]);
    await ws.call('startBackfill', { job: 'load', from: '2027-01-01', to: '2027-01-03' }, 'id');
    await until(async () => (await ws.incidents())[0]?.failureCount === 3);
    const [third, second, first] = (await ws.read('runs { nodes { id } }')).runs.nodes;
    await ws.job('load', { tasks: { check: { wait: '0s' } } });
    const repairs = [
      ['retryFailed', third, { useLatestVersion: true }],
      ['forceSuccess', first, { task: 'check' }],
      ['rerun', second, { useLatestVersion: true }],
    ] as const;
    for (const [control, { id }, args] of repairs) {
      expect(await ws.incidents()).toMatchObject([{ closedAt: null }]);
      await ws.call(control, { run: id, ...args }, 'id');
      await ws.waitForRun(id, 'SUCCESS');
    }
    await ws.records();
    expect(ws.hook.messages.map(({ data }) => data.message)).toEqual([
      expect.stringContaining("The run is for a backfill's slot: 2027-01-01T00:00:00.000Z."),
      expect.stringContaining('has recovered'),
    ]);
  });

  test("a message that the workspace's throttle put off goes once that is lifted", async () => {
    const ws = await rulesWorkspace(belfry);
    const throttle = (defaultThrottle: string) =>
      ws.call('saveNotificationSettings', { input: { defaultThrottle } }, 'defaultThrottle');
    await Promise.all([ws.job('load'), ws.rule(), throttle('12h')]);
    const at = await nextDay(belfry);
    await ws.fail('load');
    await ws.succeed('load');
    await ws.fail('load');
    await at('02:30');
    await throttle('10m');
    expect(await ws.story()).toEqual(['02:00 SENT', '02:00 THROTTLED', '02:30 SENT']);
  });

  test("the instance's administrator can use the link in a message from a workspace without members", async () => {
    const [email, token] = [newAddress(), tokenOf((await belfry.app.setupLink()) ?? '')];
    await postAuth(belfry, 'sign-up/email', { name: 'First', email, password: PASSWORD, token });
    const ws = await rulesWorkspace(belfry, { defaults: true });
    await ws.job('load');
    await ws.fail('load');
    const link = /Acknowledge: (\S+)/.exec(mailsTo(email)[0]?.text ?? '')?.[1] ?? '';
    const pressed = await belfry
      .client()
      .gql('mutation ($token: String!) { acknowledgeByLink(token: $token) { acknowledged } }', {
        token: tokenOf(link),
      });
    expect(pressed.acknowledgeByLink.acknowledged).toBe(true);
  });

  test('an owner who is no member gets a record that says so, and the admins are told', async () => {
    const ws = await rulesWorkspace(belfry);
    const admin = await addMember(belfry, ws, 'ADMIN');
    await ws.rule({ actions: [{ name: 'main', owner: { protocols: ['INBOX'] } }] });
    await ws.job('load', { owner: 'left@example.com' });
    await ws.fail('load');
    expect(await ws.records()).toMatchObject([
      { status: 'SENT', destination: `${admin.email} (inbox)` },
      { status: 'SUPPRESSED', destination: 'left@example.com', reason: expect.stringContaining('not a member') },
    ]);
  });
});

describe('no message is one too many', () => {
  test('a reminder is withdrawn by a recovery that is decided in the same transaction', async () => {
    const ws = await rulesWorkspace(belfry);
    const incidentId = v7();
    const drops = [{ incidentId, status: 'SUPPRESSED' as const, reason: 'It closed.' }];
    await writeRecords(belfry, ws, [{ to: 'hook', kind: 'REMINDER', incidentId }], { drops });
    expect(await ws.records()).toMatchObject([{ status: 'SUPPRESSED' }]);
    expect(ws.hook.requests).toEqual([]);
  });

  test('the end of an incident reaches a channel once, though its URL changed between two messages', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.job('load');
    await ws.rule({ sendResolved: true, actions: [{ name: 'main', channel: 'hook', everyFailure: true }] });
    await ws.fail('load');
    const moved = await ws.webhook('hook');
    await ws.fail('load');
    await ws.succeed('load');
    expect(moved.messages.map(({ data }) => data.kind)).toEqual(['alert', 'recovery']);
  });

  test('a person on two e-mail lists gets one digest of a storm', async () => {
    const ws = await rulesWorkspace(belfry);
    const [both, one, other] = [newAddress(), newAddress(), newAddress()];
    await ws.channel('data', list(both, one));
    await ws.channel('ops', list(both, other));
    await ws.job('load');
    await ws.rule({ type: 'SUCCESS', actions: toChannels('data', 'ops') });
    for (let count = 0; count < 12; count++) await ws.waitForRun(await ws.startRun('load'), 'SUCCESS');
    await belfry.advance('61s');
    await ws.records();
    expect([both, one, other].map((address) => mailsTo(address).length)).toEqual([11, 11, 11]);
  });

  test('nobody hears of the end of an incident whose one shared e-mail was refused', async () => {
    const ws = await rulesWorkspace(belfry);
    const [both, one] = [newAddress(), newAddress()];
    await ws.channel('data', list(both, one));
    await ws.channel('ops', list(both));
    await ws.job('load');
    await ws.rule({ sendResolved: true, actions: toChannels('data', 'ops') });
    for (const address of [both, one]) smtp.refusals.set(address, 550);
    await ws.fail('load');
    smtp.refusals.clear();
    await ws.succeed('load');
    expect(await ws.records()).toMatchObject([{ status: 'FAILED' }, { status: 'GROUPED' }]);
  });
});

describe('a message says enough', () => {
  test('of a failing ping, its body, however long that takes to store', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    await ws.saveJob({ name: 'backup', schedule: '0 0 1 1 *', heartbeat: { grace: '5m' } });
    const { pingUrl } = (await ws.read('job(name: "backup") { pingUrl }')).job;
    const { sql } = belfry.app.database;
    const { ping } = await sql.begin(async (tx) => {
      await tx`lock table log_chunks in exclusive mode`;
      const ping = fetch(`${pingUrl}/1`, { method: 'POST', body: 'The disk is full.' });
      await until(
        async () => (await sql`select from pg_locks where relation = 'log_chunks'::regclass and not granted`).length,
      );
      await ws.records();
      return { ping };
    });
    await ping;
    await ws.records();
    expect(ws.hook.messages).toMatchObject([{ data: { message: expect.stringContaining('The disk is full.') } }]);
  });

  test('of a run for another date, that it is', async () => {
    const ws = await rulesWorkspace(belfry);
    await ws.rule();
    for (const [index, date] of ['2027-01-01', '2099-01-01', undefined].entries()) {
      await ws.job(`load-${index}`);
      const { id } = await ws.call('startRun', { job: `load-${index}`, params: { ok: false }, date }, 'id');
      await ws.waitForRun(id, 'FAILED');
      await ws.records();
    }
    const periods = ws.hook.messages.map(({ data }) => /The run is for (.*)\./.exec(data.message)?.[1]);
    expect(periods).toEqual(['a past date', 'a future date', undefined]);
  });

  test('of 50 jobs with long names that a failure holds up, every name', async () => {
    const ws = await rulesWorkspace(belfry);
    await Promise.all([ws.job('load'), ws.rule()]);
    const names = Array.from({ length: 50 }, (_, at) => `warehouse-finance-reporting-daily-revenue-by-region-${at}-x`);
    await Promise.all(names.map((name) => ws.job(name, { after: ['load'] })));
    await ws.fail('load');
    expect(names.filter((name) => !ws.hook.messages[0]?.data.message.includes(name))).toEqual([]);
  });
});

test('deleting a channel waits for a delivery that is being stored, and holds nothing that it needs', async () => {
  const ws = await rulesWorkspace(belfry);
  const { sql } = belfry.app.database;
  const { deleted } = await sql.begin(async (tx) => {
    const [holder] = await tx`select pg_backend_pid() as pid from notifiers where workspace_id = ${ws.id} for update`;
    const deleted = ws.call('deleteChannel', { name: 'hook' });
    await until(
      async () => (await sql`select from pg_stat_activity where ${holder?.pid} = any(pg_blocking_pids(pid))`).length,
    );
    await tx`select from channels where workspace_id = ${ws.id} for update nowait`;
    return { deleted };
  });
  expect(await deleted).toBe(true);
});

test('a URL can name the index or the chat by itself', async () => {
  const ws = await rulesWorkspace(belfry);
  const [index, chat] = [await closedAtEnd(indexDouble()), await closedAtEnd(telegramDouble())];
  await ws.channel('index', { ...index, config: { url: `${index.origin}/alerts/`, apiKey: index.config.apiKey } });
  await ws.channel('chat', { ...chat, config: { url: `${chat.config.url}?chat_id=${chat.config.chatId}` } });
  await Promise.all([ws.job('load'), ws.rule({ actions: toChannels('index', 'chat') })]);
  await ws.fail('load');
  expect(await ws.records()).toMatchObject([{ status: 'SENT' }, { status: 'SENT' }]);
});
