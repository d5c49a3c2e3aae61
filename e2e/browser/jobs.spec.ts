import { rewrite } from './editor';
import { expect, expectAccessible, test } from './fixtures';
import { node, runState } from './run-page';

const echoing = (word: string) => `name: report\ntasks:\n  say:\n    shell: echo ${word}\n`;

test('jobs are found, run with params and paused together, and filters survive Back', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  const lists = { tables: 'a\nb', header: 'a\r\nb' };
  await ws.saveJob({ name: 'export', params: { region: 'eu', limit: 5, ...lists }, tasks: { a: { gate: {} } } });
  await ws.saveJob({ name: 'backup', schedule: '0 3 1 1 *', tasks: { a: { gate: {} } } });
  await signIn('OPERATOR');
  await visit('/jobs');
  await page.getByRole('checkbox', { name: 'Select all' }).click();
  await expectAccessible(page);
  await page.getByRole('group', { name: 'Selection' }).getByRole('button', { name: 'Pause' }).click();
  await expect(page.getByRole('row').filter({ hasText: 'Paused' })).toHaveCount(2);

  await page.keyboard.press('/');
  await page.keyboard.type('EXP');
  await expect(page.getByRole('link', { name: /^backup/ })).toBeHidden();
  await page.getByRole('button', { name: 'Run export' }).click();
  await page.getByLabel('region').fill('12');
  await page.getByLabel('tables').press('Control+End');
  await page.getByLabel('tables').pressSequentially('\nc');
  await page.getByLabel('limit').fill('ten');
  await page.keyboard.press('Enter');
  await expect(page.getByLabel('limit')).toHaveAccessibleDescription(/must be JSON/);
  for (const typed of ['3.10', '12345678901234567891']) {
    await page.getByLabel('limit').fill(typed);
    await page.keyboard.press('Enter');
    await expect(page.getByLabel('limit')).toHaveAccessibleDescription(new RegExp(`in quotes: "${typed}"`));
  }
  await page.getByLabel('limit').fill('10');
  await page.keyboard.press('Enter');
  await expect(runState(page)).toHaveText('Blocked');
  expect((await ws.read('runs { nodes { params } }')).runs.nodes).toEqual([
    { params: { ...lists, region: '12', limit: 10, tables: 'a\nb\nc' } },
  ]);

  await page.goBack();
  await expect(page.getByLabel('Search jobs')).toHaveValue('EXP');
  await page.keyboard.press('Control+k');
  await page.getByRole('dialog').getByRole('combobox').fill('back');
  await expect(page.getByRole('option')).toHaveText(['backup']);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'backup' })).toBeVisible();
  await page.keyboard.press('?');
  await expect(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(page.getByRole('dialog')).toBeHidden();
  await page.keyboard.type('gr');
  await expect(page.getByRole('heading', { name: 'Runs' })).toBeVisible();
});

test('a backfill is previewed, and its runs are paged, cancelled and retried', async ({ page, ws, signIn, visit }) => {
  await ws.saveJob({ name: 'daily', schedule: '0 6 * * *', tasks: { a: { gate: {} } } }, { paused: true });
  await signIn('OPERATOR');
  await visit('/job', { name: 'daily' });
  await page.getByRole('button', { name: 'More' }).click();
  await page.getByRole('menuitem', { name: 'Backfill' }).click();
  await page.getByLabel('From').fill('2025-01-01');
  await page.getByLabel('To', { exact: true }).fill('2025-03-31');
  await expect(page.getByRole('region', { name: 'Preview' })).toContainText('90 runs');
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Start backfill' }).click();
  await expect(page.getByRole('main')).toContainText('89 queued');

  const table = page.getByRole('table', { name: 'Runs' });
  await expect(async () => {
    await table.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    await expect(table.getByText('Blocked')).toBeVisible({ timeout: 500 });
  }).toPass();
  await page.getByRole('checkbox', { name: 'Select row 90' }).click();
  await page.getByRole('checkbox', { name: 'Select row 89' }).click();
  await page.getByRole('group', { name: 'Selection' }).getByRole('button', { name: 'Cancel' }).click();
  const preview = page.getByRole('table', { name: 'Preview' });
  await expect(preview.getByRole('row')).toHaveText([
    /What will happen/,
    /QueuedCancelledCancels a$/,
    /BlockedCancelledCancels a$/,
  ]);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Cancel 2 runs' }).click();
  await expect(preview).toBeHidden();
  await expect(page.getByRole('row').filter({ hasText: 'Cancelled' })).toHaveCount(2);
  await page.getByRole('checkbox', { name: 'Select row 90' }).click();
  await page.getByRole('button', { name: 'Retry' }).click();
  await expect(preview.getByRole('row')).toHaveText([/What will happen/, /Cancelled(Queued|Blocked)/]);
  await page.getByRole('button', { name: 'Retry 1 run' }).click();
  await expect(preview).toBeHidden();
  await expect(page.getByRole('row').filter({ hasText: 'Cancelled' })).toHaveCount(1);

  await page.getByRole('button', { name: 'Cancel backfill' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Cancel backfill' }).click();
  await expect(page.getByRole('main')).toContainText('90 cancelled');
});

test('a draft outlives a test run and a conflict, and an old version is restored', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  await ws.saveJob(echoing('one'));
  await signIn('EDITOR');
  await visit('/editor', { job: 'report' });
  const editor = page.getByRole('textbox', { name: 'Definition' });
  await rewrite(editor, echoing('mine'));
  await editor.pressSequentially('    allowF');
  await expect(page.getByRole('option')).toHaveText(['allowFailure']);
  await page.getByRole('option').click();
  await page.keyboard.type('true');
  await node(page, 'say', 'shell').click();
  await page.getByRole('button', { name: 'Test run' }).click();
  await expect(page.getByRole('log')).toHaveText('mine');
  await ws.saveJob(echoing('theirs'));
  await page.goBack();
  await expect(editor).toContainText('allowFailure: true');
  await expect(node(page, 'say', 'shell')).toHaveAttribute('aria-pressed', 'true');

  await page.keyboard.press('Control+s');
  await expect(page.getByRole('dialog')).toContainText(/-\s*shell: echo theirs\+\s*shell: echo mine/);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Save mine over it' }).click();
  await page.getByRole('tab', { name: 'Trend' }).click();
  await expect(page.getByRole('tabpanel'), 'a test run is no part of it').toContainText('No run has finished yet');
  await ws.waitForRun(await ws.startRun('report'), 'SUCCESS');
  await expect(page.getByRole('region', { name: 'Duration' })).toContainText('1 of 1');
  await page.getByRole('tab', { name: 'Versions 3' }).click();
  await page.getByRole('button', { name: 'v1' }).click();
  await expect(page.getByRole('heading', { name: 'Version 1' })).toBeVisible();
  await page.getByRole('button', { name: 'Restore' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Restore' }).click();
  await expect(page.getByRole('tab', { name: 'Versions 4' })).toBeVisible();
  expect((await ws.read('job(name: "report") { definition }')).job.definition).toBe(echoing('one'));
});

test("someone else's new job and pause show without a reload", async ({ page, ws, signIn, visit }) => {
  await signIn('VIEWER');
  await visit('/jobs');
  await ws.saveJob({ name: 'backup', schedule: '0 3 1 1 *', tasks: { a: { gate: {} } } });
  const row = page.getByRole('row').filter({ hasText: 'backup' });
  await expect(row).toBeVisible();
  await ws.gql('mutation ($workspace: String!) { pauseJob(workspace: $workspace, job: "backup") { id } }');
  await expect(row).toContainText('Paused');
});

test('a heartbeat gets a new ping URL, and is deleted', async ({ page, ws, signIn, visit }) => {
  await signIn('EDITOR');
  await visit('/');
  await expect(page.getByText('Write your first job')).toBeVisible();
  await ws.saveJob({ name: 'backup', schedule: '0 3 1 1 *', heartbeat: { grace: '5m' } });
  await page.getByRole('table', { name: 'Fires next' }).getByRole('link', { name: 'backup' }).click();
  const url = page.getByText(/^http.*\/ping\//);
  const old = await url.innerText();
  const confirm = async (item: string, action: string) => {
    await page.getByRole('button', { name: 'More' }).click();
    await page.getByRole('menuitem', { name: item }).click();
    await page.getByRole('dialog').getByRole('button', { name: action }).click();
    await expect(page.getByRole('dialog')).toBeHidden();
  };

  await confirm('Replace the ping URL', 'Replace');
  await expect(url).not.toHaveText(old);
  expect([(await fetch(old)).status, (await fetch(await url.innerText())).status]).toEqual([404, 200]);
  await confirm('Delete', 'Delete');
  await expect(page.getByText('No jobs yet')).toBeVisible();
  expect(await ws.read('job(name: "backup") { name }')).toEqual({ job: null });
});
