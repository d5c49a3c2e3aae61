import type { Page } from '@playwright/test';
import { closedAtEnd } from '../doubles/double';
import { webhookDouble } from '../doubles/webhook';
import type { TestWorkspace } from '../harness/client';
import { saveChannel } from '../harness/records';
import { CHECK, ruleInput } from '../harness/rules';
import { expect, expectAccessible, expectNoSidewaysScroll, PHONE, test } from './fixtures';

async function webhook(ws: TestWorkspace, name: string) {
  const double = await closedAtEnd(webhookDouble());
  await saveChannel(ws, name, double);
  return double;
}

const saveLoad = (ws: TestWorkspace) => ws.saveJob({ name: 'load', params: { ok: false }, tasks: CHECK });
const fail = async (ws: TestWorkspace) => ws.waitForRun(await ws.startRun('load'), 'FAILED');
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const goTo = (page: Page, name: string) =>
  page.getByRole('navigation').getByRole('link', { name, exact: true }).click();

test('a topic and a rule are made, simulated, acknowledged in part, switched off and deleted', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  const [chat] = [await webhook(ws, 'chat'), await webhook(ws, 'pager')];
  await saveLoad(ws);
  await signIn('EDITOR');
  await visit('/channels');
  const dialog = page.getByRole('dialog');
  await button(page, 'Add topic').click();
  await dialog.getByLabel('Name').fill('data-team');
  await dialog.getByRole('checkbox', { name: 'chat' }).click();
  await dialog.getByRole('button', { name: 'Add topic' }).click();
  await expect(dialog).toBeHidden();

  await goTo(page, 'Rules');
  await page.getByRole('link', { name: 'New rule' }).click();
  await page.getByLabel('Name', { exact: true }).fill('Failed runs');
  await page.getByLabel('Event').selectOption('SUCCESS');
  await expect(page.getByLabel('Messages per incident')).toBeHidden();
  await page.getByLabel('Event').selectOption('ABNORMAL');
  await page.getByLabel('Scope').selectOption('one');
  await page.getByLabel('Job', { exact: true }).fill('load');
  await page.getByRole('checkbox', { name: 'SMS' }).click();
  await button(page, 'Verify contacts').click();
  await expect(page.getByText(/SMS: .*no confirmed number/)).toBeVisible();
  await page.getByLabel('Send to').selectOption('topic:data-team');
  await button(page, 'Add action').click();
  const second = page.getByRole('group', { name: 'Action 2' });
  await second.getByLabel('Send to').selectOption('channel:pager');
  await second.getByLabel('Action name').fill('page');
  await page.getByLabel('Wording').selectOption('TEXT');
  await page.getByLabel('Text', { exact: true }).fill('${job_name} is down');
  await expect(page.getByRole('region', { name: 'Preview' })).toHaveText('load is down');
  await page.getByLabel('Messages per incident').fill('3');
  await page.getByLabel('Minutes between them').fill('2');
  await button(page, 'Create rule').click();
  await expect(page.getByLabel('Name', { exact: true })).toHaveAccessibleDescription(/Another rule has this name/);
  await page.getByLabel('Name', { exact: true }).fill('Load fails');
  await button(page, 'Create rule').click();
  await expect(page.getByLabel('Minutes between them')).toHaveAccessibleDescription(/needs an interval of 5 to 60/);
  await expectAccessible(page);
  await page.getByLabel('Minutes between them').fill('10');
  await button(page, 'Create rule').click();

  await button(page, 'Try').click();
  await dialog.getByLabel('Action: page').selectOption('SKIP');
  await button(page, 'Simulate').click();
  await expect(dialog.getByRole('listitem')).toHaveText([/Simulated.*chat.*load is down/, /Suppressed.*pager/]);
  await expectAccessible(page);
  expect(chat.requests).toEqual([]);
  await button(page, 'Done').click();

  await goTo(page, 'Records');
  await expect(page.getByRole('row').filter({ hasText: 'Simulated' })).toBeVisible();
  await fail(ws);
  await expect(page.getByRole('row').filter({ hasText: /Load fails.*Sent/ })).toHaveCount(2);
  expect(chat.messages).toMatchObject([{ data: { message: 'load is down' } }]);

  await goTo(page, 'Incidents');
  await page.getByRole('row').filter({ hasText: 'Load fails' }).getByRole('link').click();
  await button(page, 'Acknowledge page').click();
  const actions = page.getByRole('region', { name: 'Actions' }).getByRole('listitem');
  await expect(actions).toHaveText([/notifyTold/, /pageAcknowledged/]);
  await expect(page.getByRole('region', { name: 'Timeline' })).toContainText('Acknowledged page.');
  await expectAccessible(page);

  await goTo(page, 'Rules');
  await page.getByRole('switch', { name: 'Load fails is on' }).click();
  await expect(page.getByRole('switch', { name: 'Load fails is on' })).not.toBeChecked();
  for (const name of ['Load fails', 'Long waits'])
    await page.getByRole('row').filter({ hasText: name }).getByRole('checkbox').click();
  await button(page, 'Delete').click();
  await dialog.getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByRole('table', { name: 'Rules' }).getByRole('link')).toHaveText([/Failed runs/, /Held runs/]);
});

test('on a phone, the link in a message acknowledges by its button, without signing in', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  const hook = await webhook(ws, 'hook');
  await saveLoad(ws);
  await ws.gql(
    'mutation ($workspace: String!, $input: NotificationRuleInput!) { saveNotificationRule(workspace: $workspace, input: $input) { id } }',
    { input: ruleInput({}) },
  );
  await fail(ws);
  const [message] = await hook.untilMessages(1);
  const link = message?.data.acknowledgeUrl ?? '';
  const ackState = async () =>
    (await ws.read('notificationRule(name: "alerts") { actionStatuses(job: "load") { ackState } }')).notificationRule
      .actionStatuses[0].ackState;
  await page.setViewportSize(PHONE);

  await page.goto(link.slice(0, -2));
  await expect(page.getByText('This link is not valid.')).toBeVisible();
  await page.goto(link);
  await expect(page.getByRole('heading')).toHaveText('load');
  await expect.poll(ackState).toBe('ACKABLE');
  await expectAccessible(page);
  await button(page, 'Acknowledge').click();
  await expect(page.getByText('Acknowledged by the link sent to hook')).toBeVisible();
  expect(await ackState()).toBe('ACKED');

  await signIn('OPERATOR');
  await visit('/incidents', { id: message?.data.incidentId ?? '' });
  await expectNoSidewaysScroll(page);
  await button(page, 'Silence').click();
  await page.getByLabel('Comment').fill('Mending it.');
  await expectAccessible(page);
  await button(page, 'Create silence').click();
  await expect(page.getByRole('dialog')).toBeHidden();
  await fail(ws);
  await expect(page.getByRole('region', { name: 'Why was I (not) told?' })).toContainText(
    /Silenced until .*Mending it\./,
  );
  await ws.startRun('load', { params: { ok: true } });
  await expect(page.getByRole('region', { name: 'Timeline' })).toContainText('It has recovered.');

  await visit('/silences');
  await page.getByRole('button', { name: /Mending it/ }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'End now' }).click();
  await expect(page.getByText('Nothing is silenced')).toBeVisible();
});

test('the form replays a rule that is not saved, and lists what it would have sent', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  const hook = await webhook(ws, 'hook');
  await saveLoad(ws);
  for (let failures = 0; failures < 3; failures++) await fail(ws);
  await signIn('EDITOR');
  await visit('/rules', { new: '1', job: 'load' });
  const backtest = page.getByRole('region', { name: 'Backtest' });
  await page.getByLabel('Send to').selectOption('channel:hook');
  await page.getByLabel('Throttle', { exact: true }).fill('soon');
  await button(page, 'Replay 30 days').click();
  await expect(page.getByLabel('Throttle', { exact: true })).toHaveAccessibleDescription(/Write a length of time/);
  await page.getByLabel('Throttle', { exact: true }).clear();
  await button(page, 'Replay 30 days').click();
  await expect(backtest).toContainText(/1 message, [01] at night.*2 grouped/);
  await page.getByText('Escalation, throttle and limits').click();
  await page.getByLabel('Sends').selectOption('true');
  await expect(backtest).toContainText('The rule has changed since this replay.');
  await button(page, 'Replay again').click();
  await expect(backtest.getByRole('row').filter({ hasText: 'To hook' })).toHaveCount(3);
  expect(hook.requests).toEqual([]);
  expect((await ws.read('notificationRules { nodes { id } }')).notificationRules.nodes).toHaveLength(3);
});
