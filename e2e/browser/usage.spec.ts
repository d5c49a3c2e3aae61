import { addMember, browserCookies, newAddress, PASSWORD, postAuth, tokenOf } from '../harness/people';
import { setStorageQuota, upload } from '../harness/storage';
import { expect, expectAccessible, expectNoSidewaysScroll, PHONE, test } from './fixtures';

test('the administrator finds a workspace by its use and suspends it, and its member sees why until it is resumed', async ({
  page,
  browser,
  belfry,
  ws,
  visit,
}) => {
  const tenant = await belfry.workspace({ trusted: false });
  await tenant.saveJob({ name: 'often', schedule: '* * 1 1 *', tasks: { a: { wait: '1h' } } });
  await tenant.startRun('often');
  const { createBoard } = await tenant.gql(
    'mutation ($workspace: String!) { createBoard(workspace: $workspace, name: "Wall", jobs: ["often"]) { link } }',
  );
  const account = { name: 'Root', email: newAddress(), password: PASSWORD, token: tokenOf(belfry.setupLink ?? '') };
  await page
    .context()
    .addCookies(browserCookies((await postAuth(belfry, 'sign-up/email', account)).cookie, belfry.url));
  const members = await browser.newContext({ viewport: PHONE });
  await members.addCookies(browserCookies((await addMember(belfry, tenant, 'VIEWER')).cookie, belfry.url));
  const member = await members.newPage();

  await member.goto(`${belfry.url}/settings?tab=usage`);
  await expect(member.getByRole('region', { name: 'Now' })).toContainText('60 of 1,000,000');
  await expect(member.getByRole('status', { name: 'Connection' })).toHaveText('Live');
  await expectAccessible(member);
  await expectNoSidewaysScroll(member);

  await visit('/');
  await page.getByRole('link', { name: 'All workspaces' }).click();
  await expect(page.getByRole('row').filter({ hasText: ws.slug })).toBeVisible();
  await page.getByLabel('Order').selectOption('SLOTS');
  await page.getByRole('searchbox').fill(tenant.slug);
  await expect(page.getByRole('row')).toHaveCount(2);
  const row = page.getByRole('row').filter({ hasText: tenant.slug });
  await expect(row).toContainText('60 of 1,000,000');
  await row.getByRole('button', { name: 'Actions' }).click();
  await page.getByRole('menuitem', { name: 'Suspend' }).click();
  await page.getByLabel('Reason').fill('Too many slots');
  await page.getByRole('button', { name: 'Suspend' }).click();
  await expect(row).toContainText('Suspended');
  await expectAccessible(page);

  await expect(member.getByRole('heading', { name: 'is suspended' })).toBeVisible();
  await expect(member.getByText('Too many slots')).toBeVisible();
  await expectAccessible(member);
  const wall = await members.newPage();
  await wall.clock.install();
  await wall.goto(createBoard.link);
  await expect(wall.getByText('This workspace is suspended')).toBeVisible();

  await row.getByRole('link').click();
  await expect(page.getByText('is suspended: Too many slots')).toBeVisible();
  for (const action of ['Cancel all runs', 'Resume']) {
    await page.getByRole('button', { name: action }).click();
    await page.getByRole('dialog').getByRole('button', { name: action }).click();
    await expect(page.getByRole('dialog')).toBeHidden();
  }
  await expect(page.getByText('is suspended:')).toBeHidden();
  await expect(member.getByRole('region', { name: 'Now' })).toBeVisible();
  expect(await tenant.read('runs { nodes { state } }')).toEqual({ runs: { nodes: [{ state: 'CANCELLED' }] } });
  await wall.clock.runFor('00:10');
  await expect(wall.getByRole('listitem', { name: 'often' })).toBeVisible();

  for (const name of ['one', 'two']) await upload(tenant, name, 600_000);
  await setStorageQuota(belfry, tenant, 1);
  await member.goto(`${belfry.url}/jobs`);
  await expect(member.getByText('Storage is full, so new runs and uploads are refused.')).toBeVisible();
  await expectAccessible(member);
  await expectNoSidewaysScroll(member);
  await member.getByRole('link', { name: 'Make room' }).click();
  await expect(member.getByRole('button', { name: 'Delete history' })).toBeVisible();
  await members.close();
});
