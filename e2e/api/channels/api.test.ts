import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { smtpServer } from '../../doubles/smtp';
import { twilioDouble } from '../../doubles/twilio';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import type { Client } from '../../harness/client';
import { addMember } from '../../harness/people';
import { recordsOf, saveChannel, saveRuleFor, writeRecords } from '../../harness/records';

const smtp = await closedAtEnd(smtpServer());
const hook = await closedAtEnd(webhookDouble());
const belfry = await testBelfry({ settings: { smtpUrl: smtp.url } });

const mutate = (client: Client, name: string, rest: string) =>
  client
    .gql(`mutation ($workspace: String!) { result: ${name}(workspace: $workspace, ${rest} }`)
    .then(({ result }) => result);
const read = async (client: Client, fields: string) =>
  (await client.gql(`query ($workspace: String!) { workspace(slug: $workspace) { ${fields} } }`)).workspace;
const testChannel = async (client: Client, input: object) =>
  (
    await client.gql(
      'mutation ($workspace: String!, $input: ChannelInput!) { testChannel(workspace: $workspace, input: $input) { sent reason } }',
      { input },
    )
  ).testChannel;

describe('channels', () => {
  test('a bad config is refused at its field, and nothing is saved', async () => {
    const ws = await belfry.workspace();
    const { url } = hook.config;
    for (const [type, config, path] of [
      ['WEBHOOK', {}, 'config.url'],
      ['WEBHOOK', { url: 'file:///etc/hosts' }, 'config.url'],
      ['WEBHOOK', { url, secret: 'short' }, 'config.secret'],
      ['SLACK', { url, channel: '#ops' }, 'config'],
      ['SLACK', url, 'config'],
      ['PAGERDUTY', { url, routingKey: 'abc' }, 'config.routingKey'],
      ['EMAIL', { ...smtp.config, to: ['a@example.com', 'nobody'] }, 'config.to.1'],
      ['SMS', { url, accountSid: 'AC1', authToken: 't', from: '+14155550100', to: '555-0123' }, 'config.to'],
      ['TELEGRAM', { url }, 'config.chatId'],
      ['INDEX', { url, index: '../other' }, 'config.index'],
    ] as const)
      await expect(saveChannel(ws, 'ops', { type, config })).rejects.toMatchObject({
        code: 'BAD_USER_INPUT',
        issues: [{ path }],
      });
    expect(await ws.read('channels { name }')).toEqual({ channels: [] });
  });

  test('config is stored encrypted, and is kept only while the URL stays', async () => {
    const ws = await belfry.workspace();
    const { id } = await saveChannel(ws, 'ops', {
      ...hook,
      config: { ...hook.config, url: ` ${hook.config.url}\r\n` },
    });
    const stored = JSON.stringify(await belfry.app.database.sql`select * from channels where id = ${id}`);
    expect(stored).toContain('ops');
    expect(stored).not.toMatch(/url-token|whsec_/);

    const kept = { name: 'ops', type: 'WEBHOOK', config: {}, keepConfig: true };
    expect(await saveChannel(ws, 'ops', kept, { keepConfig: true, sendOn: 'FAILURE' })).toMatchObject({
      id,
      sendOn: 'FAILURE',
    });
    expect(await testChannel(ws, kept)).toEqual({ sent: true, reason: null });
    const unsigned = { ...kept, config: { secret: null } };
    expect(await testChannel(ws, unsigned)).toEqual({ sent: false, reason: 'HTTP 401: bad signature' });
    expect((await ws.read('channels { lastError }')).channels).toEqual([{ lastError: null }]);
  });

  test('a test before saving saves nothing, and leaves no PagerDuty alert open', async () => {
    const [ws, pager] = await Promise.all([belfry.workspace(), closedAtEnd(pagerDutyDouble())]);
    expect(await testChannel(ws, { name: '', type: pager.type, config: pager.config })).toMatchObject({ sent: true });
    expect([...pager.alerts.values()]).toEqual(['resolved']);
    expect(await ws.read('channels { name }')).toEqual({ channels: [] });
  });

  test('a topic names channels that exist, which cannot be deleted while it does', async () => {
    const ws = await belfry.workspace();
    await saveChannel(ws, 'ops', hook);
    await expect(mutate(ws, 'saveTopic', 'name: "all", channels: ["ops", "opz"]) { id }')).rejects.toMatchObject({
      issues: [{ path: 'channels.1' }],
    });
    await mutate(ws, 'saveTopic', 'name: "all", channels: ["ops", "ops"]) { id }');
    expect((await ws.read('topics { name channels { name } }')).topics).toEqual([
      { name: 'all', channels: [{ name: 'ops' }] },
    ]);
    await expect(mutate(ws, 'deleteChannel', 'name: "ops")')).rejects.toMatchObject({ code: 'CONFLICT' });
    await mutate(ws, 'deleteTopic', 'name: "all")');
    await mutate(ws, 'deleteChannel', 'name: "ops")');
    await expect(mutate(ws, 'deleteChannel', 'name: "ops")')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('a channel and a member with the same e-mail address are one address', async () => {
    const ws = await belfry.workspace();
    const { email } = await addMember(belfry, ws, 'VIEWER');
    await saveChannel(ws, 'same', { ...smtp, config: { ...smtp.config, to: email.toUpperCase() } });
    await saveChannel(ws, 'other', smtp);
    const { app } = belfry;
    const { channels, members } = await app.database.inWorkspace(ws.id, (tx) => app.delivery.destinations(tx, ws.id));
    expect(channels.get('same')?.address).toBe(members.get(email)?.reach.EMAIL.address);
    expect(channels.get('same')?.address).not.toBe(channels.get('other')?.address);
  });
});

describe('records', () => {
  test('are searched 10,000 to a page, and the pages together miss no match', async () => {
    const ws = await belfry.workspace();
    await belfry.app.database.sql`
      insert into records (workspace_id, id, created_at, kind, type, status, manual, rule_name, action_name, job_name, destination, reason)
      select ${ws.id}, lpad(to_hex(n), 32, '0')::uuid, now(), 'ALERT', 'ABNORMAL', 'GROUPED', false, 'rule', 'action', n, 'ops',
        case when n in (1, 500, 501) then 'A needle' end
      from generate_series(1, 20500) n`;
    const pages: string[] = [];
    for (let after = null, more = true; more; ) {
      const { nodes, pageInfo } = (
        await ws.read(
          `notifications(search: "needle", after: ${JSON.stringify(after)}) { nodes { jobName } pageInfo { endCursor hasNextPage } }`,
        )
      ).notifications;
      pages.push(nodes.map(({ jobName }: { jobName: string }) => jobName).join());
      ({ endCursor: after, hasNextPage: more } = pageInfo);
    }
    expect(pages).toEqual(['', '501', '500,1']);
  });

  test('are filtered, searched and paged', async () => {
    const ws = await belfry.workspace();
    await saveChannel(ws, 'ops', hook);
    const [runId, incidentId] = [v7(), v7()];
    await writeRecords(belfry, ws, [
      { to: 'ops', jobName: 'a', status: 'THROTTLED', runId },
      { to: 'ops', jobName: 'b', status: 'GROUPED', incidentId, facts: { error: 'Disk 100% FULL' } },
      { to: 'ops', jobName: 'c', status: 'THROTTLED', ruleName: 'other', type: 'BUSY' },
    ]);
    const jobs = async (filter: string) =>
      (await recordsOf(ws, filter)).map(({ jobName }: { jobName: string }) => jobName).join('');
    const filters = {
      'statuses: [THROTTLED, SENT]': 'ac',
      'statuses: [THROTTLED], rule: "failures"': 'a',
      'job: "b"': 'b',
      'types: [BUSY]': 'c',
      [`run: "${runId}"`]: 'a',
      [`incident: "${incidentId}"`]: 'b',
      'run: "not an id"': '',
      'search: "0% full"': 'b',
      'search: "%_"': '',
      'to: "2020-01-01T00:00:00Z"': '',
    };
    for (const [filter, expected] of Object.entries(filters)) expect(await jobs(filter), filter).toBe(expected);
    const { pageInfo } = (
      await ws.read('notifications(first: 2, statuses: [THROTTLED, GROUPED]) { pageInfo { endCursor } }')
    ).notifications;
    expect(await jobs(`after: "${pageInfo.endCursor}", statuses: [THROTTLED, GROUPED]`)).toBe('a');
  });

  test('reach a subscriber as they are written and delivered, also from an earlier cursor', async () => {
    const ws = await belfry.workspace();
    await saveChannel(ws, 'ops', hook);
    const { eventCursor } = await ws.read('eventCursor');
    const [first] = await writeRecords(belfry, ws, [{ to: 'ops', status: 'FILTERED' }]);
    const live = await ws.subscribe(
      'subscription ($workspace: String!, $after: String) { event: notificationRecorded(workspace: $workspace, after: $after) { cursor notification { id status } } }',
      { after: eventCursor },
    );
    expect((await live.next()).event.notification).toEqual({ id: first, status: 'FILTERED' });
    const [second] = await writeRecords(belfry, ws, [{ to: 'ops' }]);
    expect((await live.next(({ event }) => event.notification.status === 'SENT')).event.notification.id).toBe(second);
    await live.close();
  });

  test("quote the log of the child run's task at fault", async () => {
    const ws = await belfry.workspace();
    await saveChannel(ws, 'ops', hook);
    await saveRuleFor(ws, { channel: 'ops' });
    await ws.saveJob({ name: 'child', tasks: { load: { shell: 'echo "the disk is full"; exit 1' } } });
    await ws.saveJob({ name: 'parent', tasks: { call: { job: 'child' } } });
    await ws.waitForRun(await ws.startRun('parent'), 'FAILED');
    await belfry.settle();
    expect(await recordsOf(ws, 'destination: "ops", statuses: [SENT]')).toMatchObject([
      { jobName: 'parent', message: expect.stringContaining('Last log lines:\nthe disk is full') },
    ]);
    const { notifications } = await ws.read(
      'notifications(destination: "ops", statuses: [SENT]) { nodes { failedTask } }',
    );
    expect(notifications.nodes).toEqual([{ failedTask: null }]);
  });

  test("an inbox is its member's alone to read and to mark", async () => {
    const ws = await belfry.workspace();
    const [ada, bob] = await Promise.all([addMember(belfry, ws, 'VIEWER'), addMember(belfry, ws, 'VIEWER')]);
    const [id] = await writeRecords(belfry, ws, [{ to: [ada.email, 'INBOX'] }, { to: [ada.email, 'INBOX'] }]);
    await belfry.settle();
    expect(await mutate(bob, 'markInboxRead', `ids: ["${id}"])`)).toBe(0);
    expect(await mutate(ada, 'markInboxRead', `ids: ["${id}"])`)).toBe(1);
    const fields = 'unreadCount inbox { nodes { unread } }';
    expect(await read(ada, fields)).toEqual({
      unreadCount: 1,
      inbox: { nodes: [{ unread: true }, { unread: false }] },
    });
    expect(await read(bob, fields)).toEqual({ unreadCount: 0, inbox: { nodes: [] } });
  });
});

describe('contact points', () => {
  const codeIn = (text = '') => /\d{6}/.exec(text)?.[0];

  test('a number is used only once it has a carrier and its code has come back', async () => {
    const [ws, twilio] = await Promise.all([belfry.workspace(), closedAtEnd(twilioDouble('SMS'))]);
    const ada = await addMember(belfry, ws, 'VIEWER');
    const missing = async () =>
      (await ws.read('missingContacts(protocols: [INBOX, EMAIL, SMS]) { member protocol }')).missingContacts;
    const propose = () => mutate(ada, 'setContactPoint', 'protocol: SMS, value: "+44 (20) 7946-0123")');
    await expect(propose()).rejects.toMatchObject({ code: 'CONFLICT' });
    await saveChannel(ws, 'texts', twilio);
    await expect(
      mutate(ws, 'saveNotificationSettings', 'input: { phoneChannel: "texts" }) { smsChannel }'),
    ).rejects.toMatchObject({
      issues: [{ path: 'phoneChannel' }],
    });
    await mutate(ws, 'saveNotificationSettings', 'input: { smsChannel: "texts" }) { smsChannel }');
    await expect(mutate(ws, 'deleteChannel', 'name: "texts")')).rejects.toMatchObject({ code: 'CONFLICT' });

    await propose();
    expect(await missing()).toEqual([{ member: ada.email, protocol: 'SMS' }]);
    await mutate(ada, 'confirmContactPoint', `protocol: SMS, code: " ${codeIn(twilio.messages[0]?.text)} ")`);
    expect(await missing()).toEqual([]);
    await writeRecords(belfry, ws, [{ to: [ada.email, 'SMS'] }, { to: [ada.email, 'EMAIL'] }]);
    await belfry.settle();
    expect(twilio.messages.map(({ to }) => to)).toEqual(['+442079460123', '+442079460123']);
    expect(smtp.messages.at(-1)).toMatchObject({ to: [ada.email], subject: expect.stringContaining('failed') });
  });

  test('codes expire, and both guessing and asking are limited', async () => {
    const ws = await belfry.workspace();
    const ada = await addMember(belfry, ws, 'VIEWER');
    const propose = () => mutate(ada, 'setContactPoint', 'protocol: EMAIL, value: "pager@example.com")');
    const confirm = (code = codeIn(smtp.messages.at(-1)?.text)) =>
      mutate(ada, 'confirmContactPoint', `protocol: EMAIL, code: "${code}")`);
    await propose();
    for (let n = 0; n < 5; n++) await expect(confirm('wrong')).rejects.toMatchObject({ issues: [{ path: 'code' }] });
    await expect(confirm()).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
    await belfry.jumpTo(belfry.clock.now() + 16 * 60_000);
    await expect(confirm()).rejects.toThrow('expired');
    for (let n = 0; n < 4; n++) await propose();
    await expect(propose()).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });

    const address = async () => (await read(ada, 'myContactPoints { value }')).myContactPoints[0].value;
    expect(await address()).toBe(ada.email);
    await confirm();
    expect(await address()).toBe('pager@example.com');
    await mutate(ada, 'removeContactPoint', 'protocol: EMAIL)');
    expect(await address()).toBe(ada.email);
  });
});
