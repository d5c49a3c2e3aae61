import { describe, expect, test } from 'vitest';
import { oidcProvider } from '../../doubles/oidc';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { ACCEPT, addMember, invite, newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { until } from '../../harness/until';

const smtp = await smtpServer();
const belfry = await testBelfry({ settings: { smtpUrl: smtp.url } });
const provider = await oidcProvider(belfry.url);
await belfry.restart({ oidc: provider.settings });

const signUp = (email: string, more = {}) =>
  postAuth(belfry, 'sign-up/email', { name: 'Someone', email, password: PASSWORD, ...more });
const signIn = (email: string, password = PASSWORD) => postAuth(belfry, 'sign-in/email', { email, password });
const whoIs = async (cookie: string) => (await belfry.client({ cookie }).gql('{ me { email administrator } }')).me;

async function linkMailedTo(email: string, page: string) {
  const mail = await until(() => smtp.messages.find(({ to, text }) => to.includes(email) && text.includes(page)));
  return /http\S+/.exec(mail.text)?.[0] ?? '';
}

test('the first-run link makes one administrator, who is an admin of the trusted workspace main', async () => {
  const token = tokenOf((await belfry.app.setupLink()) ?? '');
  expect(await belfry.client().gql('{ instance { setupPending openSignUp mail singleSignOn } }')).toEqual({
    instance: { setupPending: true, openSignUp: false, mail: true, singleSignOn: 'Company' },
  });
  expect((await signUp(newAddress(), { token: `${token}x` })).status).toBe(404);
  expect((await signUp(newAddress(), { token, password: 'short' })).message).toMatch(/too short/);

  const racers = await Promise.all([signUp(newAddress(), { token }), signUp(newAddress(), { token })]);
  const [winner, ...others] = racers.filter(({ status }) => status === 200);
  expect(others).toEqual([]);
  const { me, workspace } = await belfry
    .client({ cookie: winner?.cookie ?? '' })
    .gql('{ me { email administrator } workspace(slug: "main") { trusted members { email role } } }');
  expect(me.administrator).toBe(true);
  expect(workspace).toEqual({ trusted: true, members: [{ email: me.email, role: 'ADMIN' }] });
  expect((await signUp(newAddress(), { token })).message).toMatch(/has been used/);
  expect(await belfry.app.setupLink()).toBeNull();
});

describe('invitations', () => {
  test('are mailed, work once, and only for their address', async () => {
    const workspace = await belfry.workspace();
    const email = newAddress();
    const token = await invite(workspace, ` ${email.toUpperCase()} `, 'OPERATOR');
    expect(tokenOf(await linkMailedTo(email, '/invitation'))).toContain(token);
    expect((await signUp(email)).message).toMatch(/need an invitation/);
    expect((await signUp(newAddress(), { token })).message).toContain(`is for ${email}`);
    const stranger = await addMember(belfry, await belfry.workspace(), 'ADMIN');
    await expect(stranger.gql(ACCEPT, { token })).rejects.toMatchObject({ code: 'FORBIDDEN' });

    const { cookie } = await signUp(email, { token, administrator: true });
    expect(await whoIs(cookie)).toEqual({ email, administrator: false });
    const person = belfry.client({ cookie });
    expect(await person.gql(ACCEPT, { token })).toEqual({
      acceptInvitation: { slug: workspace.slug, role: 'OPERATOR' },
    });
    await expect(person.gql(ACCEPT, { token })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('end when replaced, withdrawn, or a week old', async () => {
    const workspace = await belfry.workspace();
    const open = async (token: string) =>
      !(await belfry.client().raw('query ($token: String!) { invitation(token: $token) { email } }', { token })).errors;
    const replaced = await invite(workspace, 'a@example.com', 'VIEWER');
    const kept = await invite(workspace, 'a@example.com', 'EDITOR');
    const withdrawn = await invite(workspace, 'b@example.com', 'VIEWER');
    await workspace.gql(`mutation { revokeInvitation(workspace: "${workspace.slug}", email: "B@example.com") }`);
    expect(await Promise.all([replaced, withdrawn, kept].map(open))).toEqual([false, false, true]);
    await belfry.jumpTo(belfry.clock.now() + 7 * 86_400_000);
    expect(await open(kept)).toBe(false);
  });
});

describe('passwords', () => {
  test('a mailed link sets a new one once, and ends every session', async () => {
    const { email, cookie } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    const known = await postAuth(belfry, 'request-password-reset', { email });
    expect(await postAuth(belfry, 'request-password-reset', { email: newAddress() })).toEqual(known);
    const reset = { token: tokenOf(await linkMailedTo(email, '/reset-password')), newPassword: 'another long one' };
    expect((await postAuth(belfry, 'reset-password', reset)).status).toBe(200);
    expect(await postAuth(belfry, 'reset-password', reset)).toMatchObject({
      status: 400,
      message: 'This link has expired, or the password has changed since it was made.',
    });
    expect(await whoIs(cookie)).toBeNull();
    expect((await signIn(email)).status).toBe(401);
    expect((await signIn(email.toUpperCase(), reset.newPassword)).status).toBe(200);
  });

  test('the administrator can hand out a reset link', async () => {
    const { email } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    const { link } = await belfry.admin.gql(`mutation { link: createPasswordResetLink(email: "${email}") }`);
    await postAuth(belfry, 'reset-password', { token: tokenOf(link), newPassword: 'another long one' });
    expect((await signIn(email, 'another long one')).status).toBe(200);
  });

  test('a sign-in that is under way during a reset gets no session', async () => {
    const { email } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    const { link } = await belfry.admin.gql(`mutation { link: createPasswordResetLink(email: "${email}") }`);
    const reset = postAuth(belfry, 'reset-password', { token: tokenOf(link), newPassword: 'another long one' });
    const sessions = await Promise.all(Array.from({ length: 6 }, () => signIn(email)));
    expect((await reset).status).toBe(200);
    for (const { cookie } of sessions) expect(await whoIs(cookie)).toBeNull();
  });

  test('changing one ends the other sessions', async () => {
    const { email, cookie } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    const other = await signIn(email);
    const change = { currentPassword: PASSWORD, newPassword: 'another long one' };
    const changed = await postAuth(belfry, 'change-password', change, { cookie });
    expect([await whoIs(changed.cookie), await whoIs(other.cookie)]).toEqual([{ email, administrator: false }, null]);
  });

  test('ten wrong ones close the account for a quarter of an hour, and fifty failures the address', async () => {
    const { email } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    const guesses = await Promise.all(Array.from({ length: 12 }, () => signIn(email, 'a wrong guess')));
    expect(guesses.map(({ status }) => status).sort()).toEqual([...Array(10).fill(401), 429, 429]);
    expect((await signIn(email)).message).toMatch(/^Too many wrong passwords for this account. Try again in \d+m/);

    const badLink = () => postAuth(belfry, 'reset-password', { token: 'wrong', newPassword: PASSWORD });
    await Promise.all(Array.from({ length: 50 }, badLink));
    expect((await signIn(newAddress())).message).toMatch(/from your address/);
    await belfry.jumpTo(belfry.clock.now() + 15 * 60_000);
    expect((await signIn(email)).status).toBe(200);
  });

  test('a reset opens an account that wrong ones have closed', async () => {
    const { email } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
    await Promise.all(Array.from({ length: 10 }, () => signIn(email, 'a wrong guess')));
    expect((await signIn(email)).status).toBe(429);
    const { link } = await belfry.admin.gql(`mutation { link: createPasswordResetLink(email: "${email}") }`);
    const reset = (token: string) => postAuth(belfry, 'reset-password', { token, newPassword: PASSWORD });
    expect(await reset(`${tokenOf(link)}\0`)).toMatchObject({ status: 400, message: expect.stringContaining('link') });
    await reset(tokenOf(link));
    expect((await signIn(email)).status).toBe(200);
  });
});

test("another site's page can neither sign in nor use the session", async () => {
  const { email, cookie } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
  const foreign = { origin: 'https://elsewhere.example', cookie };
  expect((await postAuth(belfry, 'sign-in/email', { email, password: PASSWORD }, foreign)).status).toBe(403);
  await expect(belfry.client(foreign).gql('{ workspaces { slug } }')).rejects.toMatchObject({ code: 'FORBIDDEN' });
  expect(await belfry.client(foreign).gql('{ me { email } }')).toEqual({ me: null });
  expect((await belfry.client({ origin: belfry.url, cookie }).gql('{ workspaces { slug } }')).workspaces).toHaveLength(
    1,
  );
});

test('with open sign-up anyone gets an account, and may create untrusted workspaces alone', async () => {
  await belfry.restart({ signup: 'open' });
  const person = belfry.client({ cookie: (await signUp(newAddress())).cookie });
  const create = (slug: string, trusted = false) =>
    person.gql(`mutation { createWorkspace(slug: "${slug}", trusted: ${trusted}) { role quotas { jobs } } }`);
  expect(await person.gql('{ workspaces { slug } }')).toEqual({ workspaces: [] });
  await expect(create('mine', true)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await expect(create('main')).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(create('My Team')).rejects.toMatchObject({ issues: [{ path: 'slug' }] });
  expect(await create('mine')).toEqual({ createWorkspace: { role: 'ADMIN', quotas: { jobs: 10_000 } } });
});
