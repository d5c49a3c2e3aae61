import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { clientOf } from '../harness/client';
import { addMember } from '../harness/people';
import { scratchFolder, spawnBelfry } from '../harness/process';
import { runTask, startTasks } from '../harness/tasks';
import { expect, expectAccessible, expectNoSidewaysScroll, PHONE, test } from './fixtures';
import { waitingFor } from './run-page';

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
const row = (page: Page, text: string) => page.getByRole('row').filter({ hasText: text });
const revealed = (page: Page) => page.getByRole('dialog').locator('pre').innerText();

async function choose(page: Page, menu: string, item: string) {
  await press(page, `Actions for ${menu}`);
  await page.getByRole('menuitem', { name: item }).click();
}

test('an admin invites, promotes and removes people, and finds it all in the audit log', async ({
  page,
  belfry,
  ws,
  signIn,
  visit,
}) => {
  const me = await signIn('ADMIN');
  const { email } = await addMember(belfry, ws, 'VIEWER');
  await visit('/settings');
  await press(page, 'Invite');
  await page.getByLabel('E-mail address').fill('New@Example.com');
  await page.getByLabel('Role').selectOption('EDITOR');
  await press(page, 'Invite');
  expect(await revealed(page)).toContain(`${belfry.url}/invitation?token=`);
  await expectAccessible(page);
  await press(page, 'Done');
  await expect(row(page, 'new@example.com')).toContainText('Invited');

  await choose(page, email, 'Change role');
  await page.getByLabel('Role', { exact: true }).selectOption('OPERATOR');
  await press(page, 'Change role');
  await expect(row(page, email)).toContainText('Operator');
  await choose(page, email, 'Remove');
  await press(page, 'Remove');
  await expect(row(page, email)).toHaveCount(0);
  await choose(page, me.email, 'Remove');
  await press(page, 'Remove');
  await expect(page.getByRole('dialog')).toContainText('is the only admin');
  await press(page, 'Cancel');

  await page.getByRole('tab', { name: 'Audit log' }).click();
  await expect(row(page, 'Remove member')).toContainText(me.email);
  await row(page, 'Remove member').click();
  await press(page, 'Show its history');
  await expect(page.getByRole('row')).toHaveText([
    /What/,
    /Remove member/,
    /Set member role/,
    /Accept invitation/,
    /Invite member/,
  ]);
});

test('a token works until it is revoked, and a secret and a script reach a task', async ({
  page,
  belfry,
  ws,
  signIn,
  visit,
}) => {
  await signIn('ADMIN');
  await visit('/settings', { tab: 'tokens' });
  await press(page, 'New token');
  await page.getByLabel('Name').fill('<b>pipeline</b>');
  await page.getByLabel('Expires').selectOption('30d');
  await press(page, 'Create token');
  const pipeline = clientOf(belfry, await revealed(page));
  expect(await pipeline.gql('{ workspaces { role } }')).toEqual({ workspaces: [{ role: 'VIEWER' }] });
  await press(page, 'Done');
  await press(page, 'Revoke <b>pipeline</b>');
  await press(page, 'Revoke');
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await expect(pipeline.gql('{ workspaces { role } }')).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });

  await page.getByRole('tab', { name: 'Secrets' }).click();
  await press(page, 'New secret');
  await page.getByLabel('Name').fill('not a name');
  await page.getByLabel('Value').fill('twelve chars');
  await press(page, 'Save secret');
  await expect(page.getByLabel('Name')).toHaveAccessibleDescription(/letters, digits/);
  await page.getByLabel('Name').fill('KEY');
  await press(page, 'Save secret');
  await expect(row(page, 'KEY')).toBeVisible();

  await page.getByRole('tab', { name: 'Scripts' }).click();
  await press(page, 'New script');
  await page.getByLabel('Name').fill('measure');
  await page.getByLabel('Source').fill('#!/bin/sh\necho first');
  await press(page, 'Save script');
  await press(page, 'measure');
  await page.getByLabel('Source').fill('#!/bin/sh\necho "$KEY" ${#KEY}');
  await press(page, 'Save script');
  await expect(page.getByRole('dialog')).toHaveCount(0);
  expect((await runTask(ws, { script: 'measure', env: { KEY: '${{ secrets.KEY }}' } })).log).toBe('*** 12\n');

  await press(page, 'Versions of measure, now v2');
  await expect(page.getByRole('dialog')).toContainText(/-echo first\+echo "\$KEY"/);
  await expectAccessible(page);
  await press(page, 'v1');
  await expect(page.getByRole('heading', { name: 'Version 1' })).toBeVisible();
  await press(page, 'Restore');
  await page.getByRole('dialog', { name: 'Restore version 1?' }).getByRole('button', { name: 'Restore' }).click();
  await expect(page.getByRole('button', { name: 'v3 Current' })).toBeVisible();
  expect((await runTask(ws, { script: 'measure' })).log).toBe('first\n');
});

test('a queue without a worker says how to start one, and can be given to the built-in worker', async ({
  page,
  ws,
  signIn,
  visit,
}) => {
  await signIn('ADMIN');
  const run = await startTasks(ws, { only: { shell: 'true', queue: 'far' } });
  await page.setViewportSize(PHONE);
  await visit('/settings', { tab: 'queues' });
  await expect(page.getByText(/belfry worker .*--queue far/)).toBeVisible();
  await expectNoSidewaysScroll(page);
  await expect(page.getByRole('tab', { selected: true })).toBeInViewport({ ratio: 0.95 });
  await choose(page, 'far', 'Edit');
  await page.getByLabel('Served by').selectOption('BUILT_IN');
  await page.getByLabel('Limit').fill('2');
  await press(page, 'Save queue');
  await ws.waitForRun(run, 'SUCCESS');
  await expect(row(page, 'far')).toContainText('of 2');
});

test('a worker shows as it joins, works and stops', async ({ page, belfry, ws, signIn, visit }) => {
  await signIn('VIEWER');
  await visit('/settings', { tab: 'queues' });
  await expect(page.getByText('There are none yet.')).toBeVisible();
  const go = join(scratchFolder(), 'go');
  await startTasks(ws, { only: { shell: waitingFor(go), queue: 'far' } });
  await expect(page.getByText('Tasks in “far” are waiting')).toBeVisible();
  const { token } = await ws.as('WORKER');
  const worker = spawnBelfry(['worker', '--url', belfry.url, '--token', token, '--queue', 'far', '--name', 'box']);
  await expect(row(page, 'box')).toContainText('Onlinefar1 of');
  // No run changes here, so only the worker's own news can show it.
  void worker.kill('SIGTERM');
  await expect(row(page, 'box')).toContainText('Draining');
  writeFileSync(go, '');
  await expect(row(page, 'box')).toContainText('Stoppedfar0 of');
});

test('a viewer is told what their role lacks', async ({ page, signIn, visit }) => {
  await signIn('VIEWER');
  await visit('/settings');
  await expect(page.getByRole('button', { name: 'Invite' })).toBeDisabled();
  for (const [name, role] of Object.entries({ Tokens: 'admin', Secrets: 'editor' })) {
    await page.getByRole('tab', { name }).click();
    await expect(page.getByRole('tabpanel', { name })).toContainText(`This takes the ${role} role`);
  }
  await page.getByRole('tab', { name: 'Workspace' }).click();
  await expect(page.getByRole('button', { name: 'Delete workspace' })).toBeDisabled();
});

test('a member creates a workspace, renames it, exports it and deletes it', async ({ page, ws, signIn }) => {
  await signIn('VIEWER');
  await page.goto('/new-workspace');
  await page.getByLabel('Name', { exact: true }).fill(ws.slug);
  await press(page, 'Create workspace');
  await expect(page.getByLabel('Slug')).toHaveAccessibleDescription(/is taken/);
  await page.getByLabel('Name', { exact: true }).fill(`Café ${ws.slug}`);
  await press(page, 'Create workspace');
  const slug = `cafe-${ws.slug}`;
  await expect(page).toHaveURL(`/?w=${slug}`);

  await page.getByRole('link', { name: 'Settings' }).click();
  await page.getByRole('tab', { name: 'Workspace' }).click();
  await page.getByLabel('Name', { exact: true }).fill('Renamed');
  await page.getByLabel('Allowed origins').fill('https://wall.example.com\n\n');
  await page.getByRole('region', { name: 'General' }).getByRole('button', { name: 'Save' }).click();
  await expect(page.getByRole('button', { name: 'Workspace: Renamed' })).toBeVisible();
  await expectAccessible(page);

  await press(page, 'Change retention');
  await page.getByLabel('Days to keep').fill('7');
  await press(page, 'Save retention');
  await expect(page.getByRole('region', { name: 'Retention' })).toContainText('kept for 7 days');
  await press(page, 'Delete history');
  await page.getByLabel('Older than').fill('0');
  await press(page, 'Delete for good');
  await expect(page.getByRole('dialog')).toBeHidden();

  const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Export')]);
  expect(gunzipSync(readFileSync(await file.path())).toString()).toContain('"action":"deleteHistory"');
  await press(page, 'Delete workspace');
  await page.getByLabel('to confirm').fill(slug);
  await press(page, 'Delete for good');
  await expect(page).toHaveURL(`/?w=${ws.slug}`);
  await expect(page.getByText('Write your first job')).toBeVisible();
});
