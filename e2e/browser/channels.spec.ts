import { readFile } from 'node:fs/promises';
import { slackDouble } from '../doubles/chat';
import { closedAtEnd } from '../doubles/double';
import { twilioDouble } from '../doubles/twilio';
import { webhookDouble } from '../doubles/webhook';
import { saveChannel, saveRuleFor } from '../harness/records';
import { expect, expectAccessible, expectNoSidewaysScroll, PHONE, test } from './fixtures';

const failing = (name: string, more?: object) => ({
  name,
  tasks: { load: { shell: `echo '<img src=x> 加载'; exit 1` } },
  ...more,
});

test('a channel is tested, added, edited without its secret, and put in a topic', async ({ page, signIn, visit }) => {
  const slack = await closedAtEnd(slackDouble());
  await signIn('EDITOR');
  await visit('/channels');
  await page.getByRole('button', { name: 'Add channel' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Name').fill('ops');
  await dialog.getByLabel('Webhook URL').fill('not a URL');
  await dialog.getByRole('button', { name: 'Send a test' }).click();
  await expect(dialog.getByLabel('Webhook URL')).toHaveAccessibleDescription(/Give a whole URL/);
  await dialog.getByLabel('Webhook URL').fill(slack.config.url);
  await dialog.getByRole('button', { name: 'Send a test' }).click();
  await expect(dialog).toContainText('The service accepted the test.');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Add channel' }).click();

  await page.getByRole('button', { name: 'More for ops' }).click();
  await page.getByRole('menuitem', { name: 'Edit' }).click();
  await expect(dialog.getByLabel('Webhook URL')).toBeEmpty();
  await dialog.getByLabel('Takes').selectOption('FAILURE');
  await dialog.getByRole('button', { name: 'Save' }).click();
  const channels = page.getByRole('region', { name: 'Channels' });
  await expect(channels).toContainText('Slack · Failures only');
  slack.fail({ status: 410, body: 'channel_is_archived' });
  await page.getByRole('button', { name: 'Test ops' }).click();
  await expect(channels).toContainText(/Failing.*channel_is_archived/);

  await page.getByRole('button', { name: 'Add topic' }).click();
  await dialog.getByLabel('Name').fill('data-team');
  await dialog.getByRole('checkbox', { name: 'ops' }).click();
  await dialog.getByRole('button', { name: 'Add topic' }).click();
  await expect(page.getByRole('region', { name: 'Topics' }).getByRole('listitem')).toHaveText('data-teamops');
});

test('records arrive live, are filtered, exported as text and sent again', async ({ page, ws, signIn, visit }) => {
  const hook = await closedAtEnd(webhookDouble());
  hook.fail({ status: 410 });
  await saveChannel(ws, '=1+1', hook);
  await saveRuleFor(ws, { channel: '=1+1' }, { message: { content: '@SUM(A1)\n<b>${job_name}</b> "加载"' } });
  await ws.saveJob(failing('nightly-load'));
  await signIn('OPERATOR');
  await visit('/records', { rule: 'failures' });
  await expect(page.getByText('No record matches')).toBeVisible();
  await ws.startRun('nightly-load');
  const row = page.getByRole('row').filter({ hasText: 'nightly-load' });
  await expect(row).toContainText(/Failed.*HTTP 410/);

  await page.getByRole('searchbox').fill('no such text');
  await expect(row).toBeHidden();
  await page.getByRole('searchbox').fill('<B>NIGHTLY');
  await expect(row).toBeVisible();
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Export CSV' }).click(),
  ]);
  const csv = await readFile(await file.path(), 'utf8');
  expect(csv).toMatch(/^\uFEFFTime,Job,/);
  expect(csv).toContain(`,"'=1+1",FAILED,`);
  expect(csv).toContain(`,"'@SUM(A1)\n<b>nightly-load</b> ""加载""",`);

  await row.getByRole('button', { name: 'nightly-load' }).click();
  await page.reload();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('<b>nightly-load</b>');
  hook.recover();
  await dialog.getByRole('button', { name: 'Send again' }).click();
  await expect(dialog).toContainText('Sent. The service accepted it.');
  expect(hook.messages).toHaveLength(1);
});

test('on a phone, the inbox rings and leads to the task at fault', async ({ page, ws, signIn, visit }) => {
  await page.setViewportSize(PHONE);
  const { email } = await signIn('VIEWER');
  await ws.saveJob(failing('nightly-load', { owner: email }));
  await visit('/records');
  const run = await ws.startRun('nightly-load');
  await expect(page.getByRole('row').filter({ hasText: 'inbox' })).toContainText('Sent');
  await expectNoSidewaysScroll(page);
  await page.getByRole('button', { name: 'Inbox, 1 unread' }).click();
  await expectAccessible(page);
  await page.getByRole('link', { name: /nightly-load failed/ }).click();
  await expect(page).toHaveURL(new RegExp(`/run\\?.*id=${run}&task=load`));
  await expect(page.getByRole('button', { name: 'Inbox', exact: true })).toBeVisible();
});

test('an admin chooses a carrier, and confirms a number by its code', async ({ page, ws, signIn, visit }) => {
  const twilio = await closedAtEnd(twilioDouble('SMS'));
  await saveChannel(ws, 'texts', twilio);
  await signIn('ADMIN');
  await visit('/channels');
  await page.getByLabel('Text messages go by').selectOption('texts');
  await page.getByRole('button', { name: 'Save settings' }).click();
  await expect
    .poll(() => ws.read('notificationSettings { smsChannel }'))
    .toEqual({ notificationSettings: { smsChannel: 'texts' } });

  await visit('/settings', { tab: 'account' });
  await page.getByRole('button', { name: 'Add: Text messages' }).click();
  await page.getByLabel('Number, with its country code').fill('+1 415 555 0188');
  await page.getByRole('button', { name: 'Send a code' }).click();
  const [message] = await twilio.untilMessages();
  await page.getByLabel('Code', { exact: true }).fill(/\d{6}/.exec(message?.text ?? '')?.[0] ?? '');
  await page.getByRole('button', { name: 'Confirm' }).click();
  await expect(page.getByRole('button', { name: 'Change: Text messages' })).toBeVisible();
  await expect(page.getByRole('region', { name: 'My contact points' })).toContainText('+14155550188');
});

test("a new URL asks for the secret again, and someone else's save is not erased unasked", async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  const hook = await closedAtEnd(webhookDouble());
  await saveChannel(ws, 'hook', hook);
  await signIn('EDITOR');
  await visit('/channels');
  await page.getByRole('button', { name: 'More for hook' }).click();
  await page.getByRole('menuitem', { name: 'Edit' }).click();
  const dialog = page.getByRole('dialog');
  const [secret, save] = [dialog.getByLabel('Signing secret'), dialog.getByRole('button', { name: 'Save' })];
  await expect(secret).toHaveAttribute('placeholder', 'Unchanged');
  await dialog.getByLabel('URL').fill(`${hook.origin}/moved`);
  await expect(secret).not.toHaveAttribute('placeholder', 'Unchanged');
  await save.click();
  await expect(secret).toHaveAccessibleDescription(/Give it again/);

  await saveChannel(ws, 'hook', hook, { sendOn: 'FAILURE' });
  await dialog.getByRole('checkbox', { name: 'Remove the stored value' }).click();
  await save.click();
  await expect(dialog).toContainText('Someone else has changed this channel');
  expect(await ws.read('channels { sendOn }')).toEqual({ channels: [{ sendOn: 'FAILURE' }] });
  await save.click();
  await expect(dialog).toBeHidden();
  expect(await ws.read('channels { sendOn }')).toEqual({ channels: [{ sendOn: 'ALL' }] });
});
