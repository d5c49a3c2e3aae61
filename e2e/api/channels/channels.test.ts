import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import {
  dingTalkDouble,
  discordDouble,
  feishuDouble,
  slackDouble,
  teamsDouble,
  telegramDouble,
  weComDouble,
} from '../../doubles/chat';
import { closedAtEnd } from '../../doubles/double';
import { pagerDutyDouble } from '../../doubles/pagerduty';
import { indexDouble } from '../../doubles/search-index';
import { smtpServer } from '../../doubles/smtp';
import { twilioDouble } from '../../doubles/twilio';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { recordsOf, saveChannel, writeRecords } from '../../harness/records';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z' });
const clock = { now: belfry.clock.now };

const CHATS = { slackDouble, teamsDouble, discordDouble, telegramDouble, weComDouble, dingTalkDouble, feishuDouble };
const SERVICES = {
  ...CHATS,
  webhookDouble,
  pagerDutyDouble,
  indexDouble,
  smsDouble: () => twilioDouble('SMS'),
  phoneDouble: () => twilioDouble('PHONE'),
};

async function channelTo<Double extends { type: string; config: object; close(): Promise<void> }>(
  starting: Promise<Double>,
  changes = {},
) {
  const double = await closedAtEnd(starting);
  const ws = await belfry.workspace();
  await saveChannel(ws, 'ops', { ...double, config: { ...double.config, ...changes } });
  async function send(...drafts: object[]) {
    await writeRecords(
      belfry,
      ws,
      drafts.map((draft) => ({ to: 'ops', ...draft })),
    );
    await belfry.settle();
    return recordsOf(ws);
  }
  return { double, ws, send };
}

const TRACE = '💥 at <Frame> "quoted" & 加载 *x*\n'.repeat(55_000);

describe.each(Object.entries(SERVICES))('%s', (_name, start) => {
  test('takes a 2 MB stack trace with emoji, and the job, state and link survive', async () => {
    const { double, ws, send } = await channelTo<Awaited<ReturnType<typeof start>>>(start(clock));
    const [record] = await send({ facts: { error: TRACE, log: TRACE, details: Array(12).fill(TRACE.slice(0, 3000)) } });
    expect(double.refused).toEqual([]);
    expect(record).toMatchObject({ status: 'SENT', deliveryAttempts: 1 });
    const received = JSON.stringify(double.messages);
    expect(received).toContain('nightly-load failed');
    expect(received).not.toMatch(/\\ud[89a-f]/);
    if (double.type === 'PHONE') return;
    expect(received).toContain('State: FAILED');
    expect(received.replaceAll('&amp;', '&')).toContain(`/run?w=${ws.slug}&id=1`);
  });

  test('is tried again after a 503', async () => {
    const { double, ws, send } = await channelTo<Awaited<ReturnType<typeof start>>>(start(clock));
    double.fail({ status: 503, body: 'upstream down' }, 1);
    expect(await send({})).toMatchObject([{ status: 'PENDING', reason: 'HTTP 503: upstream down' }]);
    await belfry.jumpTo(clock.now() + 1100);
    expect(await recordsOf(ws)).toMatchObject([{ status: 'SENT', reason: null, deliveryAttempts: 2 }]);
  });
});

describe.each(Object.entries(CHATS))('%s', (_name, start) => {
  test('is kept within its rate, in order, and pings nobody for a value', async () => {
    const { double, send } = await channelTo<Awaited<ReturnType<typeof start>>>(start(clock));
    const error = '<!channel> <@U1> @everyone <at user_id="all">x</at>';
    const jobs = ['a', 'b', 'c', 'd', 'e', 'f'];
    await send(...jobs.map((jobName) => ({ jobName, facts: { error } })));
    await belfry.advance('7s');
    expect(double.refused).toEqual([]);
    expect(double.messages.map(({ text, pings }) => [text[0], pings])).toEqual(jobs.map((job) => [job, false]));
  });
});

test.each([
  ['slackDouble', (url: string) => ({ url: `${url}x` }), 'no_service'],
  ['teamsDouble', (url: string) => ({ url: `${url}x` }), 'HTTP 401'],
  ['discordDouble', (url: string) => ({ url: `${url}x` }), '50027'],
  ['telegramDouble', () => ({ chatId: 7 }), 'chat not found'],
  ['weComDouble', (url: string) => ({ url: `${url}x` }), '93000'],
  ['dingTalkDouble', () => ({ secret: 'SECwrong' }), '310000'],
  ['feishuDouble', () => ({ secret: 'wrong' }), '19021'],
  ['pagerDutyDouble', () => ({ routingKey: 'x'.repeat(32) }), 'Invalid routing key'],
  ['indexDouble', () => ({ apiKey: 'wrong' }), 'security_exception'],
  ['smsDouble', () => ({ authToken: 'wrong' }), '20003'],
  ['phoneDouble', () => ({ from: '+14155550199' }), '21210'],
] as const)('%s: a wrong setting fails for good, with what the service said', async (name, wrong, said) => {
  const started = await SERVICES[name](clock);
  const { ws, send } = await channelTo(Promise.resolve(started), wrong(started.config.url));
  expect(await send({})).toMatchObject([{ status: 'FAILED', reason: expect.stringContaining(said) }]);
  expect((await ws.read('channels { lastError }')).channels[0].lastError).toContain(said);
});

test.each([
  ['weComDouble', { status: 200, body: { errcode: 45009 } }, 60_000],
  ['dingTalkDouble', { status: 200, body: { errcode: 410100 } }, 600_000],
  ['dingTalkDouble', { status: 200, body: { errcode: 660026 } }, 60_000],
  ['feishuDouble', { status: 200, body: { code: 11232 } }, 1000],
  ['feishuDouble', { status: 400, body: { code: 9499, msg: 'too many request' } }, 1000],
  ['telegramDouble', { status: 429, body: { ok: false, parameters: { retry_after: 7 } } }, 7000],
  ['discordDouble', { status: 429, body: { retry_after: 2.5 } }, 2500],
  ['pagerDutyDouble', { status: 429 }, 30_000],
  ['smsDouble', { status: 400, body: { code: 21611 } }, 1000],
] as const)('%s: waits as long as "too fast" means there', async (name, reply, wait) => {
  const { double, send } = await channelTo(Promise.resolve(await SERVICES[name](clock)));
  double.fail(reply, 1);
  await send({});
  await belfry.jumpTo(clock.now() + wait - 1);
  expect(double.requests).toHaveLength(1);
  await belfry.jumpTo(clock.now() + 1);
  expect(double.messages).toHaveLength(1);
});

const teamsSays = (status: number) =>
  `Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error ${status} with ContextId 1`;

test.each([
  ['teamsDouble', teamsSays(429), 'PENDING'],
  ['teamsDouble', teamsSays(502), 'PENDING'],
  ['teamsDouble', teamsSays(413), 'FAILED'],
  ['teamsDouble', '1', 'SENT'],
  ['slackDouble', { ok: false, error: 'not_authed' }, 'FAILED'],
  ['weComDouble', { errcode: 777 }, 'PENDING'],
  ['dingTalkDouble', { errcode: 777 }, 'PENDING'],
  ['dingTalkDouble', { errcode: '0' }, 'SENT'],
  ['feishuDouble', { code: 777, StatusCode: 0 }, 'PENDING'],
  ['feishuDouble', { code: 9499, msg: 'Bad Request' }, 'FAILED'],
  ...Object.keys(SERVICES).map((name) => [name, '<!doctype html>', name === 'webhookDouble' ? 'SENT' : 'FAILED']),
])('%s: a 200 with the body %j leaves the record %s', async (name, body, status) => {
  const { double, send } = await channelTo(Promise.resolve(await SERVICES[name as keyof typeof SERVICES](clock)));
  double.fail({ status: 200, body }, 1);
  expect(await send({})).toMatchObject([{ status }]);
});

test('a webhook gets the documented body, with the record as its id', async () => {
  const { double, ws, send } = await channelTo(webhookDouble(clock));
  const runId = v7();
  const [record] = await send({ facts: { runId, acknowledgeUrl: 'https://belfry.example/acknowledge?t=signed' } });
  expect(double.messages).toMatchObject([
    {
      id: record.id,
      type: 'abnormal',
      timestamp: new Date(clock.now()).toISOString(),
      data: { workspace: ws.slug, job: 'nightly-load', runId, state: 'FAILED', failedTask: 'load' },
    },
  ]);
  expect(double.messages[0]?.data.message).toContain('t=signed');
  expect(record.message).not.toContain('t=signed');
});

test('a webhook is retried after a 404 or a redirect, and left alone after a 410', async () => {
  const { double, ws, send } = await channelTo(webhookDouble(clock));
  double.fail({ status: 404 }, 1);
  await send({});
  double.fail({ status: 307, headers: { location: double.config.url } }, 1);
  await belfry.advance('1s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'PENDING', reason: 'HTTP 307' }]);
  double.fail({ status: 410 }, 1);
  await belfry.advance('2s');
  expect(await send({})).toMatchObject([{ status: 'FAILED' }, { status: 'FAILED' }]);
  expect(double.requests).toHaveLength(3);
  await saveChannel(ws, 'ops', double);
  expect((await send({})).at(-1).status).toBe('SENT');
});

test('PagerDuty gets trigger, acknowledge and resolve in order under one key, though the trigger fails at first', async () => {
  const { double, send } = await channelTo(pagerDutyDouble(clock));
  const incidentId = v7();
  double.fail({ status: 500 }, 1);
  await send({ incidentId }, { incidentId, kind: 'ACKNOWLEDGEMENT' }, { incidentId, kind: 'RECOVERY' });
  expect(double.requests).toHaveLength(1);
  await belfry.advance('1s');
  expect(double.messages).toMatchObject([
    { event_action: 'trigger', dedup_key: incidentId, payload: { severity: 'critical' } },
    { event_action: 'acknowledge', dedup_key: incidentId },
    { event_action: 'resolve', dedup_key: incidentId },
  ]);
  expect(double.alerts.get(incidentId)).toBe('resolved');
});

test('Telegram follows a group that became a supergroup', async () => {
  const { send } = await channelTo(telegramDouble(clock), { chatId: -100 });
  expect(await send({})).toMatchObject([{ status: 'SENT' }]);
});

test("a custom message takes its protocol's text, keeps its own markup and escapes only values", async () => {
  const content = JSON.stringify({ default: 'plain ${job_name}', slack: '<!here> ${error}', http: 'hook ${error}' });
  const draft = { template: { format: 'JSON', content }, facts: { error: '<b> ${job_name}' } };
  const texts = [];
  for (const start of [slackDouble, weComDouble]) {
    const { double, send } = await channelTo(start(clock));
    await send(draft);
    texts.push(double.messages[0]?.text);
  }
  const { double, send } = await channelTo(webhookDouble(clock));
  await send(draft);
  expect([...texts, double.messages[0]?.data.message]).toEqual([
    '<!here> &lt;b&gt; ${job_name}',
    'plain nightly-load',
    'hook <b> ${job_name}',
  ]);
});

describe('e-mail', () => {
  test('goes through SMTP, marked as automatic and threaded by incident', async () => {
    const { double, ws, send } = await channelTo(smtpServer());
    const incidentId = v7();
    const [record] = await send({ incidentId, facts: { happened: 'failed\r\nBcc: x@example.com', error: TRACE } });
    const [mail] = double.messages;
    expect(mail).toMatchObject({
      to: ['oncall@example.com'],
      subject: `[${ws.slug}] nightly-load failed Bcc: x@example.com`,
      messageId: `<${record.id}@belfry>`,
    });
    expect(mail?.text).toContain('Reason: 💥');
    expect(mail?.headers.get('auto-submitted')).toBe('auto-generated');
    expect(mail?.headers.get('references')).toBe(`<${incidentId}@belfry>`);
  });

  test('is tried again only for the recipients who were refused for now', async () => {
    const { double, ws, send } = await channelTo(smtpServer(), { to: 'a@example.com, b@example.com; c@example.com' });
    double.refusals.set('b@example.com', 451).set('c@example.com', 550);
    expect(await send({})).toMatchObject([{ status: 'PENDING' }]);
    double.refusals.delete('b@example.com');
    await belfry.advance('1s');
    expect(double.messages.map(({ to }) => to)).toEqual([['a@example.com'], ['b@example.com']]);
    expect(await recordsOf(ws)).toMatchObject([{ status: 'SENT' }]);
  });

  test('fails for good on a wrong password, or when everyone is refused', async () => {
    const { double, ws, send } = await channelTo(smtpServer());
    double.refusals.set('oncall@example.com', 550);
    await send({});
    await saveChannel(ws, 'ops', { ...double, config: { ...double.config, url: double.url.replace('7c1e', 'oops') } });
    expect(await send({})).toMatchObject([
      { status: 'FAILED', reason: expect.stringContaining('No such mailbox') },
      { status: 'FAILED', reason: expect.stringContaining('535') },
    ]);
  });
});
