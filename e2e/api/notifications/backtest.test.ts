import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { CHECK, mutation, nextDay, ruleInput, rulesWorkspace } from '../../harness/rules';

const belfry = await testBelfry({ frozenAt: '2027-01-04T00:00:00Z' });

type Workspace = Awaited<ReturnType<typeof rulesWorkspace>>;
type Message = Record<string, string>;

async function backtest(ws: Workspace, rule: object, timezone?: string) {
  const { workspace } = await ws.gql(
    `query ($workspace: String!, $input: NotificationRuleInput!, $timezone: String) {
      workspace(slug: $workspace) {
        backtest(input: $input, timezone: $timezone) {
          messageCount nightCount heldBack { status count } messages { at kind jobName runId actionName destination }
        }
      }
    }`,
    { input: ruleInput(rule), timezone },
  );
  return workspace.backtest;
}

const lines = (messages: Message[]) =>
  messages
    .map(({ at, createdAt, kind, jobName, runId, actionName, destination }) =>
      [at ?? createdAt, kind, jobName, runId, actionName, destination].join(' '),
    )
    .sort();

test('over a recorded history, a backtest lists exactly what each rule really sent', async () => {
  const at = await nextDay(belfry, '01:00');
  const ws = await rulesWorkspace(belfry);
  const other = await ws.as('EDITOR');
  await ws.webhook('boss');
  const actions = [
    { name: 'main', channel: 'hook' },
    { name: 'boss', channel: 'boss', escalateAfter: '25m' },
  ];
  const rules = [
    { name: 'failures', maxNotifications: 2, minIntervalMinutes: 10, throttle: '15m', sendResolved: true, actions },
    { name: 'holds', type: 'BLOCKED', maxNotifications: 2, minIntervalMinutes: 5 },
    { name: 'deadline', type: 'UNCOMPLETED', dueBy: '04:00', longerThan: '50m' },
    { name: 'waits', type: 'BUSY', sendResolved: true },
    { name: 'successes', type: 'SUCCESS', throttle: '20m' },
    { name: 'repairs', type: 'RERUN' },
    { name: 'cancels', type: 'CANCEL' },
  ];
  for (const rule of rules) await ws.rule(rule);
  await ws.job('load');
  await ws.job('held', { tasks: { check: { ...CHECK.check, block: 'on-failure' } } });
  await ws.job('slow', { schedule: '30 3 * * *', tasks: { nap: { wait: '1h' } } });
  await ws.job('waiting', { schedule: '35 3 * * *', after: ['slow'] });

  await ws.succeed('load');
  await at('01:10');
  const repaired = await ws.fail('load');
  await at('01:50');
  await ws.call('forceSuccess', { run: repaired, task: 'check' }, 'id');
  await at('01:52');
  await ws.fail('load');
  await at('01:56');
  await ws.call('acknowledge', { rule: 'failures', job: 'load' }, 'action');
  await at('02:30');
  await ws.succeed('load');
  await ws.call(
    'createSilence',
    { jobs: ['held'], until: new Date(belfry.clock.now() + 600_000).toISOString(), comment: 'Quiet.' },
    'id',
  );
  const held = await ws.startRun('held', { params: { ok: false } });
  await ws.waitForRun(held, 'BLOCKED');
  await at('02:58');
  await mutation(belfry, other, 'cancelRun', { run: held }, 'id');
  await at('05:00');
  await ws.fail('load', { test: true });
  // Past the event log's day.
  for (const job of ['slow', 'waiting']) await ws.call('pauseJob', { job }, 'id');
  await belfry.advance('30h');

  const records = await ws.records();
  for (const rule of rules) {
    const sent = records.filter(({ ruleName, status }: Message) => ruleName === rule.name && status === 'SENT');
    expect(sent.length, rule.name).toBeGreaterThan(0);
    expect(lines((await backtest(ws, rule)).messages), rule.name).toEqual(lines(sent));
  }
  expect(await ws.records()).toEqual(records);
  await ws.call('deleteNotificationRules', { rules: rules.map(({ name }) => name) });
});

test('a rule that was never saved is replayed with its own limits, and counts the messages at night', async () => {
  const at = await nextDay(belfry, '03:00');
  const ws = await rulesWorkspace(belfry);
  await ws.job('load');
  await ws.fail('load');
  await at('03:30');
  await ws.fail('load');
  await at('12:00');
  await ws.fail('load');
  await at('12:15');
  const rule = { job: 'load', maxNotifications: 3, minIntervalMinutes: 10 };
  expect(await backtest(ws, rule)).toMatchObject({
    messageCount: 5,
    nightCount: 3,
    heldBack: [{ status: 'GROUPED', count: 1 }],
  });
  expect(await backtest(ws, rule, 'Asia/Tokyo')).toMatchObject({ messageCount: 5, nightCount: 0 });
  expect(await backtest(ws, { afterFailures: 3 })).toMatchObject({ messageCount: 1 });
  await expect(backtest(ws, { maxNotifications: 2 })).rejects.toMatchObject({
    issues: [{ path: 'input.minIntervalMinutes' }],
  });
  expect([await ws.records(), await ws.incidents(), ws.hook.requests]).toEqual([[], [], []]);
});
