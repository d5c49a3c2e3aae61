import { addMember, browserCookies, newAddress, PASSWORD, postAuth, tokenOf } from '../harness/people';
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
  await members.close();
});
