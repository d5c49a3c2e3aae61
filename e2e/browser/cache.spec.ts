import { EventEmitter, once } from 'node:events';
import { PASSWORD } from '../harness/people';
import { saveQueue } from '../harness/tasks';
import { rewrite } from './editor';
import { expect, test } from './fixtures';

test('a mutation refetches the queries that show its subject, and no others', async ({ page, ws, signIn, visit }) => {
  await ws.saveJob({ name: 'load', tasks: { review: { gate: { message: 'Go on?' } } } });
  const id = await ws.startRun('load');
  await signIn('OPERATOR');
  await visit('/run', { id });
  await page.getByRole('button', { name: 'Approve' }).first().click();
  await page.waitForLoadState('networkidle');

  const asked = new Set();
  page.on(
    'request',
    (request) => request.url().endsWith('/graphql') && asked.add(request.postDataJSON().operationName),
  );
  await page.getByRole('dialog').getByRole('button', { name: 'Approve' }).click();
  await expect(page.getByRole('banner').or(page.getByRole('main')).getByText('Success').first()).toBeVisible();
  expect(asked).toContain('RunControls');
  expect(asked).not.toContain('Session');
  expect(asked).not.toContain('MyInbox');
});

test('a change that comes while a query is under way is not missed', async ({ page, ws, signIn, visit }) => {
  await signIn('ADMIN');
  await visit('/settings', { tab: 'queues' });
  await expect(page.getByRole('row', { name: /default/ })).toBeVisible();
  const steps = new EventEmitter();
  const [answered, released] = [once(steps, 'answered'), once(steps, 'released')];
  await page.route('/graphql', async (route) => {
    const response = await route.fetch();
    if ((await response.text()).includes('"first"')) {
      steps.emit('answered');
      await released;
    }
    await route.fulfill({ response });
  });

  await saveQueue(ws, { name: 'first' });
  await answered;
  const prompted = page.waitForRequest((request) => request.postData()?.includes('query Session'));
  await saveQueue(ws, { name: 'second' });
  await prompted;
  steps.emit('released');
  await expect(page.getByRole('row', { name: /second/ })).toBeVisible();
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});

test('a draft is not shown to the next person in the tab', async ({ page, context, ws, signIn, visit }) => {
  await ws.saveJob('name: report\ntasks: { say: { shell: echo saved } }');
  const second = await signIn('EDITOR');
  await signIn('EDITOR');
  const editor = page.getByRole('textbox', { name: 'Definition' });
  await visit('/editor', { job: 'report' });
  await rewrite(editor, 'name: private');

  await test.step('when the first one’s session has simply ended', async () => {
    await context.clearCookies();
    await page.reload();
    await page.getByLabel('E-mail address').fill(second.email);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.keyboard.press('Enter');
    await expect(editor).toContainText('echo saved');
  });

  await test.step('and signing out leaves none in the browser', async () => {
    await rewrite(editor, 'name: private too');
    await page.getByRole('button', { name: /^Account/ }).click();
    await page.getByRole('menuitem', { name: 'Sign out' }).click();
    await expect(page.getByRole('heading', { name: 'Sign in to Belfry' })).toBeVisible();
    expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('private');
  });
});
