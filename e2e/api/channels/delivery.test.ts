import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { slackDouble, weComDouble } from '../../doubles/chat';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { smtpServer } from '../../doubles/smtp';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { addMember } from '../../harness/people';
import { recordsOf, saveChannel, writeRecords } from '../../harness/records';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z' });
const clock = { now: belfry.clock.now };
const RESEND =
  'mutation ($workspace: String!, $id: ID!) { resendNotification(workspace: $workspace, id: $id) { status } }';
const many = (count: number, to: string) => Array.from({ length: count }, (_, n) => ({ to, jobName: `job-${n}` }));

async function withHook(options?: { trusted: boolean }) {
  const [ws, hook] = await Promise.all([belfry.workspace(options), closedAtEnd(webhookDouble(clock))]);
  await saveChannel(ws, 'hook', hook);
  return { ws, hook };
}

test('a silent channel and one that asks for a pause do not delay a healthy one', async () => {
  const { ws, hook: c } = await withHook();
  const [a, b] = await Promise.all([closedAtEnd(webhookDouble(clock)), closedAtEnd(webhookDouble(clock))]);
  a.fail('hang', 1);
  b.fail({ status: 429, headers: { 'retry-after': '30' } }, 1);
  await saveChannel(ws, 'a', a);
  await saveChannel(ws, 'b', b);
  const start = clock.now();
  await writeRecords(belfry, ws, [{ to: 'a' }, { to: 'b' }, { to: 'hook' }]);
  await Promise.all([a.untilRequests(), c.untilMessages()]);
  await until(async () => (await recordsOf(ws))[1].reason);
  await writeRecords(belfry, ws, [{ to: 'b' }]);
  await belfry.jumpTo(start + 10_000);
  expect((await recordsOf(ws))[0]).toMatchObject({
    status: 'PENDING',
    reason: 'There was no answer within 10 seconds.',
  });
  await belfry.advance('25s');
  const times = ({ requests }: typeof a) => requests.map(({ at }) => at - start);
  expect([times(a), times(b), times(c)]).toEqual([[0, 11_000], [0, 30_000, 30_000], [0]]);
  expect(a.requests[0]?.headers['webhook-id']).toBe(a.requests[1]?.headers['webhook-id']);
});

test('backs off from a second, gives up after 24 hours, tells the admins once, and can be sent again', async () => {
  const { ws, hook } = await withHook();
  const [admin, viewer] = await Promise.all([addMember(belfry, ws, 'ADMIN'), addMember(belfry, ws, 'VIEWER')]);
  const INBOX = 'query ($workspace: String!) { workspace(slug: $workspace) { inbox { nodes { kind message } } } }';
  hook.fail({ status: 500 });
  const start = clock.now();
  const [id] = await writeRecords(belfry, ws, [{ to: 'hook' }]);
  for (const wait of [0, 999, 1, 2000, 4000]) await belfry.jumpTo(clock.now() + wait);
  expect(hook.requests.map(({ at }) => at - start)).toEqual([0, 1000, 3000, 7000]);
  await expect(ws.gql(RESEND, { id })).rejects.toMatchObject({ code: 'CONFLICT' });

  await belfry.jumpTo(start + 24 * 3_600_000 - 1);
  expect(await recordsOf(ws)).toMatchObject([{ status: 'PENDING' }]);
  await belfry.jumpTo(start + 24 * 3_600_000);
  expect(await recordsOf(ws)).toMatchObject([{ status: 'FAILED', reason: 'Gave up after 24 hours. HTTP 500' }]);
  hook.fail({ status: 410 });
  await writeRecords(belfry, ws, [{ to: 'hook' }]);
  await belfry.settle();
  expect((await admin.gql(INBOX)).workspace.inbox.nodes).toEqual([
    { kind: 'UNDELIVERED', message: expect.stringContaining('nightly-load could not be reported to hook') },
  ]);
  expect((await viewer.gql(INBOX)).workspace.inbox.nodes).toEqual([]);

  hook.recover();
  await expect(viewer.gql(RESEND, { id })).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await ws.gql(RESEND, { id });
  await belfry.settle();
  expect(hook.messages).toMatchObject([{ id }]);
  expect((await ws.read('channels { lastError }')).channels).toEqual([{ lastError: null }]);
});

test('an admin has one notice for failures that follow each other at once', async () => {
  const [ws, chat] = await Promise.all([belfry.workspace(), closedAtEnd(weComDouble(clock))]);
  const admin = await addMember(belfry, ws, 'ADMIN');
  await saveChannel(ws, 'chat', chat);
  chat.fail({ status: 403 });
  await writeRecords(belfry, ws, many(8, 'chat'));
  await belfry.settle();
  expect(await recordsOf(ws, 'statuses: [FAILED]')).toHaveLength(8);
  const { workspace } = await admin.gql('query ($workspace: String!) { workspace(slug: $workspace) { unreadCount } }');
  expect(workspace.unreadCount).toBe(1);
});

test('a member and a channel with one e-mail address share its digest', async () => {
  const [ws, smtp] = await Promise.all([belfry.workspace(), closedAtEnd(smtpServer())]);
  const { email } = await addMember(belfry, ws, 'VIEWER');
  await belfry.restart({ smtpUrl: smtp.url });
  await saveChannel(ws, 'mail', { ...smtp, config: { ...smtp.config, to: email } });
  await writeRecords(belfry, ws, [...many(10, 'mail'), { to: [email, 'EMAIL'] }, { to: 'mail' }]);
  await belfry.advance('1m');
  expect(smtp.messages.slice(10)).toMatchObject([{ to: [email], subject: `[${ws.slug}] 2 notifications` }]);
  await belfry.restart();
});

test('a failed page is not sent again after its resolve', async () => {
  const [ws, pager] = await Promise.all([belfry.workspace(), closedAtEnd(pagerDutyDouble(clock))]);
  await saveChannel(ws, 'pager', pager);
  pager.fail({ status: 400 }, 1);
  const about = { to: 'pager', incidentId: v7() };
  const [id] = await writeRecords(belfry, ws, [about, { ...about, kind: 'RECOVERY' }]);
  await belfry.settle();
  await expect(ws.gql(RESEND, { id })).rejects.toThrow('nothing resolves');
});

test('a mended channel gets what was backing off at once', async () => {
  const { ws, hook } = await withHook();
  await saveChannel(ws, 'hook', { ...hook, config: { url: hook.config.url } });
  await writeRecords(belfry, ws, [{ to: 'hook' }]);
  await belfry.advance('70s');
  await saveChannel(ws, 'hook', hook);
  await belfry.settle();
  expect(hook.messages).toHaveLength(1);
});

test("records, health and logs show the kind of error, never the URL's token", async () => {
  const { ws, hook } = await withHook();
  hook.fail({ status: 404, body: `Cannot POST ${new URL(hook.config.url).pathname}` });
  await writeRecords(belfry, ws, [{ to: 'hook' }]);
  await belfry.settle();
  expect(await recordsOf(ws)).toMatchObject([{ reason: 'HTTP 404: Cannot POST ***' }]);
  await hook.close();
  await belfry.advance('4s');
  const shown = await ws.read('channels { lastError } notifications { nodes { reason } }');
  expect(shown.notifications.nodes[0].reason).toContain('ECONNREFUSED');
  expect(belfry.logs.filter((line) => line.includes('ECONNREFUSED') && line.includes('"hook"'))).not.toEqual([]);
  expect(JSON.stringify([shown, belfry.logs])).not.toContain('url-token');
  await ws.gql('mutation ($workspace: String!) { deleteChannel(workspace: $workspace, name: "hook") }');
  await belfry.advance('10s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'FAILED', reason: expect.stringContaining('deleted') }]);
});

test('a secret reaches neither the message nor the record, even where a value is cut', async () => {
  const { ws, hook } = await withHook();
  const secret = 'marker-9f8e7d6c5b4a';
  await ws.gql(`mutation ($workspace: String!) { setSecret(workspace: $workspace, name: "KEY", value: "${secret}") }`);
  const facts = { error: `${'x'.repeat(1990)}${secret} and more`, log: `key=${secret}\0`, details: [secret] };
  await writeRecords(belfry, ws, [{ to: 'hook', facts }]);
  await belfry.settle();
  expect(hook.messages[0]?.data.message).toContain('key=***');
  expect(JSON.stringify([hook.requests, await recordsOf(ws)])).not.toContain('marker');
});

test("an untrusted workspace's channels cannot reach a private address", async () => {
  const { ws, hook } = await withHook({ trusted: false });
  const smtp = await closedAtEnd(smtpServer());
  await saveChannel(ws, 'mail', smtp);
  await writeRecords(belfry, ws, [{ to: 'hook' }, { to: 'mail' }]);
  await belfry.settle();
  const refused = { status: 'FAILED', reason: expect.stringContaining('private or local address') };
  expect(await recordsOf(ws)).toMatchObject([refused, refused]);
  expect([...hook.requests, ...smtp.messages]).toEqual([]);
});

test('an acknowledgement drops the undelivered reminders of its actions, and what follows them goes on', async () => {
  const { ws, hook } = await withHook();
  const incidentId = v7();
  hook.fail({ status: 500 }, 1);
  const reminder = { to: 'hook', incidentId, kind: 'REMINDER' } as const;
  const [, other] = await writeRecords(belfry, ws, [reminder, { ...reminder, actionName: 'other' }]);
  await belfry.settle();
  const drop = { incidentId, actionNames: ['tell'], status: 'ACKED' as const, reason: 'Acknowledged.' };
  const { app } = belfry;
  await app.database.db.transaction((tx) => app.delivery.write(tx, ws.id, [], [drop]));
  await belfry.advance('5s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'ACKED', reason: 'Acknowledged.' }, { status: 'SENT' }]);
  expect(hook.messages).toMatchObject([{ id: other }]);
});

test.each([slackDouble, weComDouble])(
  '500 jobs in a minute give a chat at most 12 messages, which name or count them all',
  async (start) => {
    const { ws, hook } = await withHook();
    const chat = await closedAtEnd(start(clock));
    await saveChannel(ws, 'chat', chat);
    for (let n = 0; n < 500; n += 125) {
      await writeRecords(belfry, ws, [...many(500, 'chat').slice(n, n + 125), ...many(5, 'hook')]);
      await belfry.advance('15s');
    }
    await belfry.advance('3m');
    expect(chat.refused).toEqual([]);
    expect(chat.messages).toHaveLength(11);
    const text = chat.messages.map(({ text }) => text).join('\n');
    expect(new Set(text.match(/job-\d+/g)).size + Number(/and (\d+) more/.exec(text)?.[1])).toBe(500);
    expect(await recordsOf(ws, 'destination: "chat", statuses: [SENT]')).toHaveLength(500);
    expect(hook.messages).toHaveLength(20);

    await writeRecords(belfry, ws, [{ to: 'chat' }]);
    await belfry.settle();
    expect(chat.messages).toHaveLength(12);
  },
);

test('two servers send each of 1,000 records once, beside a channel that never answers', async () => {
  const { ws, hook } = await withHook();
  const dead = await closedAtEnd(webhookDouble(clock));
  dead.fail('hang');
  await saveChannel(ws, 'dead', dead);
  const second = await belfry.another();
  await Promise.all(
    [belfry, second].map((server) => writeRecords(server, ws, [...many(100, 'dead'), ...many(500, 'hook')])),
  );
  await hook.untilMessages(1000);
  await until(async () => (await recordsOf(ws, 'destination: "hook", statuses: [PENDING]')).length === 0);
  expect(new Set(hook.messages.map(({ id }) => id)).size).toBe(1000);
  expect(hook.requests).toHaveLength(1000);
  await dead.close();
  await second.stop();
});
