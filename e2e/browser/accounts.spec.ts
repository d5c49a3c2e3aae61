import { closedAtEnd } from '../doubles/double';
import { oidcProvider } from '../doubles/oidc';
import { smtpServer } from '../doubles/smtp';
import { addMember, invite, newAddress, PASSWORD } from '../harness/people';
import { belfryProcess } from '../harness/process';
import { until } from '../harness/until';
import { expect, expectAccessible, test } from './fixtures';

test('a link leads through sign-in to its page, and signing out ends the session', async ({
  page,
  belfry,
  ws,
  expectedErrors,
}) => {
  expectedErrors.push(/401 \(Unauthorized\)/);
  const { email } = await addMember(belfry, ws, 'VIEWER');
  await page.goto(`/runs?w=${ws.slug}&state=FAILED`);
  await page.getByLabel('E-mail address').fill(email);
  await page.getByLabel('Password').fill('not the password');
  await page.getByRole('button', { name: 'Sign in' }).click();
  await expect(page.getByRole('main').getByRole('alert')).toContainText(/password/i);
  await expectAccessible(page);
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('button', { name: 'State Failed' })).toBeVisible();

  await page.getByRole('button', { name: /^Account/ }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page.getByRole('heading', { name: 'Sign in to Belfry' })).toBeVisible();
  await page.goto('/jobs');
  await expect(page.getByRole('heading', { name: 'Sign in to Belfry' })).toBeVisible();
});

test('sign-in leads only to Belfry’s own pages', async ({ page, belfry, ws }) => {
  const { email } = await addMember(belfry, ws, 'VIEWER');
  await page.goto(`/sign-in?next=${belfry.url.replace('http:', '')}/jobs`);
  await page.getByLabel('E-mail address').fill(email);
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'Overview' })).toBeVisible();
});

test('an invitation makes an account and a member, once', async ({ page, ws }) => {
  const link = `/invitation?token=${await invite(ws, newAddress(), 'OPERATOR')}`;
  await page.goto(link);
  await page.getByLabel('Your name').fill('Newcomer');
  await page.getByLabel('Password').fill(PASSWORD);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Join the workspace' }).click();
  await expect(page.getByRole('button', { name: `Workspace: ${ws.slug}` })).toBeVisible();
  await page.goto(link);
  await expect(page.getByRole('heading', { name: 'This invitation cannot be used' })).toBeVisible();
});

test('a reset link sets a new password', async ({ page, belfry, ws }) => {
  await page.goto('/reset-password');
  await expect(page.getByText('run “belfry reset-password” on the server')).toBeVisible();
  const { email } = await addMember(belfry, ws, 'VIEWER');
  const { link } = await belfry.admin.gql(
    'mutation ($email: String!) { link: createPasswordResetLink(email: $email) }',
    { email },
  );
  await page.goto(link);
  await page.getByLabel('New password').fill('quite another password');
  await page.getByRole('button', { name: 'Change password' }).click();
  await page.getByRole('link', { name: 'Go to sign-in' }).click();
  await page.getByLabel('E-mail address').fill(email);
  await page.getByLabel('Password').fill('quite another password');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'Overview' })).toBeVisible();
});

test('where they are set up: open sign-up, a reset link by mail, and single sign-on', async ({
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/400 \(Bad Request\).*reset-password/);
  const smtp = await closedAtEnd(smtpServer());
  const belfry = await belfryProcess({ env: { BELFRY_SIGNUP: 'open', BELFRY_SMTP_URL: smtp.url } });
  const ws = await belfry.workspace();
  const { settings, claimsOf, logIn } = await oidcProvider(belfry.url);
  await belfry.restart('SIGKILL', {
    BELFRY_OIDC_ISSUER: settings.issuer,
    BELFRY_OIDC_CLIENT_ID: settings.clientId,
    BELFRY_OIDC_CLIENT_SECRET: settings.clientSecret,
    BELFRY_OIDC_NAME: settings.name,
  });
  const email = newAddress();

  await test.step('open sign-up', async () => {
    await page.goto(`${belfry.url}/sign-in`);
    await page.getByRole('button', { name: 'Create an account' }).click();
    await page.getByLabel('Your name').fill('Newcomer');
    await page.getByLabel('E-mail address').fill(email);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.getByRole('button', { name: 'Create account' }).click();
    await expect(page.getByText('You are in none yet.')).toBeVisible();
    await page.getByRole('button', { name: 'Sign out' }).click();
  });

  await test.step('a reset link by mail', async () => {
    await page.getByRole('link', { name: 'Forgot your password?' }).click();
    await expect(page.getByRole('heading', { name: 'Reset your password' })).toBeVisible();
    await page.getByLabel('E-mail address').fill(email);
    await page.getByRole('button', { name: 'Send me a link' }).click();
    await expect(page.getByRole('heading', { name: 'Check your mail' })).toBeVisible();
    const mail = await until(() => smtp.messages.find(({ text }) => text.includes('/reset-password')));
    expect(mail.to).toEqual([email]);
    await page.goto(/http\S+/.exec(mail.text)?.[0] ?? '');
    await expect(page.getByRole('heading', { name: 'Choose a new password' })).toBeVisible();
  });

  await test.step('a reset link that has ended', async () => {
    await page.goto(`${belfry.url}/reset-password?token=ended`);
    await page.getByLabel('New password').fill('another long one');
    await page.getByRole('button', { name: 'Change password' }).click();
    await expect(page.getByText('This link has expired')).toBeVisible();
    await page.getByRole('link', { name: 'Ask for a new link' }).click();
    await expect(page.getByRole('button', { name: 'Send me a link' })).toBeVisible();
    await expect(page.getByText('This link has expired')).toBeHidden();
  });

  await test.step('single sign-on', async () => {
    const colleague = newAddress();
    claimsOf.set(colleague, { userinfo: { email: colleague, email_verified: false } });
    // The provider's own forms load a font from the internet, so they are filled in outside the browser.
    await page.route(`${settings.issuer}/**`, async (route) =>
      route.fulfill({ status: 302, headers: { location: await logIn(route.request().url(), colleague) } }),
    );
    await page.goto(`${belfry.url}/sign-in`);
    await page.getByRole('button', { name: 'Continue with Company' }).click();
    await expect(page.getByText('does not say that your address is verified')).toBeVisible();

    claimsOf.clear();
    await page.goto(`${belfry.url}/invitation?token=${await invite(ws, colleague, 'VIEWER')}`);
    await page.getByRole('button', { name: 'Continue with Company' }).click();
    await expect(page.locator('form')).toHaveText('Join the workspace');
    await page.getByRole('button', { name: 'Join the workspace' }).click();
    await expect(page.getByRole('button', { name: `Workspace: ${ws.slug}` })).toBeVisible();
  });
});
