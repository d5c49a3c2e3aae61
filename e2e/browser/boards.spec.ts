import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { packagePath } from '../../api/src/package';
import { atEnd } from '../harness/cleanup';
import { expect, expectAccessible, expectNoSidewaysScroll, PHONE, test } from './fixtures';

const job = (name: string, shell: string, tags = ['wall']) => ({ name, tags, tasks: { work: { shell } } });

test('a board is made, watched live without signing in, and revoked', async ({ page, browser, ws, signIn, visit }) => {
  await ws.saveJob(job('orders', 'true'));
  await ws.saveJob(job('refunds', 'exit 1', []));
  await ws.saveJob(job('payroll', 'exit 1', []));
  await signIn();
  await visit('/boards');
  await page.getByRole('button', { name: 'New board' }).first().click();
  const dialog = page.getByRole('dialog', { name: 'New status board' });
  await dialog.getByLabel('Name').fill('<b>Lobby</b>');
  await dialog.getByRole('button', { name: 'Create board' }).click();
  await expect(dialog).toContainText('Choose at least one job or tag.');
  await dialog.getByRole('button', { name: 'Job' }).click();
  await page.getByRole('option', { name: 'refunds' }).click();
  await dialog.getByRole('button', { name: 'Tags' }).click();
  await page.getByRole('menuitemcheckbox', { name: 'wall' }).click();
  await page.keyboard.press('Escape');
  await dialog.getByRole('button', { name: 'Create board' }).click();
  const link = await page.getByText(/^http.*\/board#/).innerText();
  await expectAccessible(page);

  const wall = await (await browser.newContext()).newPage();
  await wall.goto(link);
  await expect(wall.getByRole('heading')).toHaveText(['<b>Lobby</b>', 'orders', 'refunds']);
  for (const name of ['payroll', 'orders', 'refunds']) await ws.startRun(name);
  await expect(wall.getByRole('listitem')).toHaveText([/refunds.*Failed/, /orders.*Success/]);
  await expect(wall.getByRole('status', { name: 'Summary' })).toHaveText('1 job failing');
  await ws.saveJob(job('refunds', 'true', []));
  await ws.gql(`mutation ($workspace: String!) {
    startBackfill(workspace: $workspace, job: "refunds", from: "2026-06-01", to: "2026-06-02") { id }
  }`);
  const old = await ws.gql(
    'mutation ($workspace: String!) { startRun(workspace: $workspace, job: "refunds", date: "2026-06-03") { id } }',
  );
  const trial = await ws.startRun('refunds', { test: true });
  for (const id of [old.startRun.id, trial]) await ws.waitForRun(id, 'SUCCESS');
  await ws.saveJob(job('returns', 'true'));
  await expect(wall.getByRole('listitem', { name: 'returns' })).toContainText('No runs yet');
  await expect(wall.getByRole('listitem').first()).toHaveText(/refunds.*Failed/);
  await expect(wall.getByRole('status', { name: 'Summary' })).toHaveText('1 job failing');
  await expectAccessible(wall);
  await wall.setViewportSize(PHONE);
  await expectNoSidewaysScroll(wall);

  await page.getByRole('button', { name: /^More for/ }).click();
  await page.getByRole('menuitem', { name: 'Revoke link' }).click();
  await page.getByRole('button', { name: 'Revoke link' }).click();
  await expect(page.getByRole('button', { name: 'Make a new link' })).toBeVisible();
  await expect(wall.getByRole('main')).toContainText('This link does not work');
  await expect(wall.getByRole('listitem')).toHaveCount(0);
  await wall.context().close();

  await visit('/jobs');
  await expect(page.getByRole('row', { name: /refunds/ })).toContainText('Failed');
  await visit('/run', { id: trial });
  await expect(page.getByRole('main').getByText('Test', { exact: true }).first()).toBeVisible();
  await visit('/job', { name: 'refunds', tab: 'grid' });
  await expect(page.getByRole('link', { name: /^Test · Success/ })).toBeVisible();
});

test('the example embeds a board from another origin, in a frame and by its token', async ({ page, ws }) => {
  await ws.saveJob(job('orders', 'true'));
  const { createBoard } = await ws.gql(
    'mutation ($workspace: String!) { createBoard(workspace: $workspace, name: "Lobby", tags: ["wall"]) { link } }',
  );
  const html = (await readFile(packagePath('examples/board.html'), 'utf8')).replace(
    /https:\S+#TOKEN/,
    createBoard.link,
  );
  const site = createServer((_request, response) => response.setHeader('content-type', 'text/html').end(html));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => site.close().closeAllConnections());
  const origin = `http://127.0.0.1:${site.address().port}`;

  await page.goto(origin);
  const [framed, own] = [page.frameLocator('iframe').getByRole('listitem'), page.getByRole('listitem')];
  await expect(framed).toContainText('No runs yet');
  await expect(own).toContainText('may not use this token');
  await ws.gql(
    `mutation ($workspace: String!) { updateWorkspace(workspace: $workspace, allowedOrigins: ["${origin}"]) { id } }`,
  );
  await expect(own).toHaveText('orders: no runs yet');
  await ws.startRun('orders');
  await expect(own).toHaveText('orders: SUCCESS');
  await expect(framed).toContainText('Success');
});
