import { describe, expect, test } from 'vitest';
import { dingTalkDouble, slackDouble } from '../../doubles/chat';
import { closedAtEnd } from '../../doubles/double';
import { indexDouble } from '../../doubles/search-index';
import { smtpServer } from '../../doubles/smtp';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { addMember } from '../../harness/people';
import { recordsOf, saveChannel, writeRecords } from '../../harness/records';
import { mutation } from '../../harness/rules';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-03-01T02:00:00Z' });
const clock = { now: belfry.clock.now };
const AN_HOUR_OFF = { status: 429, headers: { 'retry-after': '3600' } };
const slack = () => closedAtEnd(slackDouble(clock));

describe('what waits for a broken channel goes within 15 seconds', () => {
  test.each([3, 30])('of a new URL, despite Retry-After: %i messages', async (count) => {
    const [ws, broken, working] = await Promise.all([belfry.workspace(), slack(), slack()]);
    broken.fail(AN_HOUR_OFF);
    await saveChannel(ws, 'ops', broken);
    await writeRecords(belfry, ws, Array(count).fill({ to: 'ops' }));
    await belfry.advance('61s');
    await saveChannel(ws, 'ops', broken, { sendOn: 'FAILURE' });
    await belfry.advance('5s');
    await saveChannel(ws, 'ops', working);
    await belfry.advance('15s');
    expect(await recordsOf(ws, 'statuses: [SENT]')).toHaveLength(count);
    expect([broken.requests.length, working.refused]).toEqual([1, []]);
  });

  test('of a new secret at the same URL', async () => {
    const [ws, robot] = await Promise.all([belfry.workspace(), closedAtEnd(dingTalkDouble(clock))]);
    robot.fail({ status: 200, body: { errcode: 410100 } }, 1);
    await saveChannel(ws, 'ops', { ...robot, config: { ...robot.config, secret: 'SECold' } });
    await writeRecords(belfry, ws, [{ to: 'ops' }]);
    await belfry.advance('5s');
    await saveChannel(ws, 'ops', robot);
    await belfry.advance('15s');
    expect(robot.messages).toHaveLength(1);
  });

  test('of a new URL that was saved during the try that got Retry-After', async () => {
    const [ws, broken, working] = await Promise.all([belfry.workspace(), slack(), slack()]);
    const answer = broken.answerLater();
    await saveChannel(ws, 'ops', broken);
    await writeRecords(belfry, ws, [{ to: 'ops' }]);
    await broken.untilRequests();
    await saveChannel(ws, 'ops', working);
    answer(AN_HOUR_OFF);
    await belfry.advance('15s');
    expect(working.messages).toHaveLength(1);
  });

  test('of another channel being chosen to carry e-mail to members', async () => {
    const [ws, busy, working] = await Promise.all([
      belfry.workspace(),
      closedAtEnd(smtpServer()),
      closedAtEnd(smtpServer()),
    ]);
    const { email } = await addMember(belfry, ws, 'VIEWER');
    const carryBy = (emailChannel: string) =>
      mutation(belfry, ws, 'saveNotificationSettings', { input: { emailChannel } }, 'emailChannel');
    busy.refusals.set(email, 451);
    await saveChannel(ws, 'busy', busy);
    await saveChannel(ws, 'working', working);
    await carryBy('busy');
    await writeRecords(belfry, ws, [{ to: [email, 'EMAIL'] }]);
    await belfry.advance('70s');
    await carryBy('working');
    await belfry.advance('15s');
    expect(working.messages).toMatchObject([{ to: [email] }]);
  });
});

test('a message that is being retried is not sent to someone who has been removed', async () => {
  const [ws, smtp] = await Promise.all([belfry.workspace(), closedAtEnd(smtpServer())]);
  const { email } = await addMember(belfry, ws, 'VIEWER');
  await saveChannel(ws, 'mail', smtp);
  await mutation(belfry, ws, 'saveNotificationSettings', { input: { emailChannel: 'mail' } }, 'emailChannel');
  smtp.refusals.set(email, 451);
  await writeRecords(belfry, ws, [{ to: [email, 'EMAIL'] }]);
  await until(async () => (await recordsOf(ws))[0].reason);
  await mutation(belfry, ws, 'removeMember', { email });
  smtp.refusals.clear();
  await belfry.advance('2s');
  expect(await recordsOf(ws)).toMatchObject([{ status: 'FAILED', reason: 'The recipient is no longer a member.' }]);
  expect(smtp.messages).toEqual([]);
});

test.each([
  [webhookDouble, ['secret']],
  [dingTalkDouble, ['secret']],
  [indexDouble, ['index', 'apiKey']],
])('a new URL takes the other settings again, or their removal: %o', async (start, keys) => {
  const [ws, double] = await Promise.all([
    belfry.workspace(),
    closedAtEnd<Awaited<ReturnType<typeof start>>>(start(clock)),
  ]);
  await saveChannel(ws, 'ops', double);
  const edit = (config: object) => saveChannel(ws, 'ops', { type: double.type, config }, { keepConfig: true });
  const url = `${double.origin}/moved`;
  await expect(edit({ url })).rejects.toMatchObject({ issues: keys.map((key) => ({ path: `config.${key}` })) });

  await edit({ url: double.config.url });
  await writeRecords(belfry, ws, [{ to: 'ops' }]);
  await belfry.settle();
  expect(double.messages).toHaveLength(1);

  await edit({ url, ...Object.fromEntries(keys.map((key) => [key, null])) });
  await writeRecords(belfry, ws, [{ to: 'ops' }]);
  await belfry.settle();
  const { url: asked, headers } = double.requests[1] ?? expect.unreachable();
  expect(asked.pathname).toMatch(/^\/moved/);
  expect([asked.searchParams.get('sign'), headers['webhook-signature'], headers.authorization].join('')).toBe('');
});
