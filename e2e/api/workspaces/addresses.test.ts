import { accounts } from '@belfry/db';
import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { oidcProvider } from '../../doubles/oidc';
import { smtpServer } from '../../doubles/smtp';
import { testBelfry } from '../../harness/belfry';
import { ADMIN_TOKEN, inWorkspace } from '../../harness/client';
import { ACCEPT, addMember, cookiesOf, invite, newAddress, PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { until } from '../../harness/until';

const smtp = await smtpServer();
const belfry = await testBelfry({ settings: { smtpUrl: smtp.url } });
const provider = await oidcProvider(belfry.url);
await belfry.restart({ oidc: provider.settings });
const workspace = await belfry.workspace();
const administrator = inWorkspace(belfry, workspace, ADMIN_TOKEN);

const OWNERS_PASSWORD = 'what the owner chose';
const signUp = (email: string, token: string, password = OWNERS_PASSWORD) =>
  postAuth(belfry, 'sign-up/email', { name: 'Owner', email, password, token });
const signIn = (email: string, password = PASSWORD) => postAuth(belfry, 'sign-in/email', { email, password });
const whoIs = async (cookie: string) => (await belfry.client({ cookie }).gql('{ me { email } }')).me?.email;

async function mailedToken(email: string, about: string) {
  const mail = await until(() => smtp.messages.find(({ to, text }) => to.includes(email) && text.includes(about)));
  return tokenOf(/http\S+/.exec(mail.text)[0]);
}

async function throughProvider(login: string, held = '') {
  const { url, cookie } = await postAuth(belfry, 'sign-in/social', { provider: 'oidc', callbackURL: '/jobs' });
  const { headers, body } = await request(await provider.logIn(url, login), {
    headers: { cookie: `${cookie}; ${held}` },
  });
  await body.dump();
  const error = new URL(String(headers.location), belfry.url).searchParams.get('error');
  return { error, cookie: cookiesOf(headers['set-cookie']) };
}

async function reset(email: string, token: string) {
  await postAuth(belfry, 'reset-password', { token, newPassword: OWNERS_PASSWORD });
  return signIn(email, OWNERS_PASSWORD);
}

const PROOFS = {
  async 'a mailed invitation'(email) {
    await invite(workspace, email, 'VIEWER');
    return signUp(email, await mailedToken(email, workspace.slug));
  },
  async "the administrator's invitation"(email) {
    const token = await invite(administrator, email, 'VIEWER');
    const { invitation } = await belfry.client().gql(`{ invitation(token: "${token}") { hasAccount } }`);
    expect(invitation.hasAccount).toBe(false);
    expect((await signUp(email, token, 'short')).message).toMatch(/too short/);
    return signUp(email, token);
  },
  async 'a mailed reset link'(email) {
    await postAuth(belfry, 'request-password-reset', { email });
    return reset(email, await mailedToken(email, '/reset-password'));
  },
  async "the administrator's reset link"(email) {
    const { link } = await belfry.admin.gql(`mutation { link: createPasswordResetLink(email: "${email}") }`);
    return reset(email, tokenOf(link));
  },
  'single sign-on': (email) => throughProvider(email),
};

describe.each(Object.keys(PROOFS))('%s gives an address to its owner', (proof) => {
  test('when somebody else has made an account for it with a password', async () => {
    const theirs = await belfry.workspace();
    const { email, cookie } = await addMember(belfry, theirs, 'ADMIN');
    expect(await whoIs((await PROOFS[proof](email)).cookie)).toBe(email);
    expect([await whoIs(cookie), (await signIn(email)).status]).toEqual([undefined, 401]);
    expect((await theirs.read('members { email }')).members).toEqual([{ email }]);
  });

  test('when somebody else has made one through a provider that vouched for nothing', async () => {
    const [email, login] = [newAddress(), newAddress('other')];
    provider.claimsOf.set(login, { id_token: { email }, userinfo: {} });
    await invite(await belfry.workspace(), email, 'VIEWER');
    const { cookie } = await throughProvider(login);
    expect(await whoIs(cookie)).toBe(email);
    expect(await whoIs((await PROOFS[proof](email)).cookie)).toBe(email);
    expect([await whoIs(cookie), (await throughProvider(login)).error]).toEqual([undefined, 'account_not_linked']);
  });
});

test("the link that a workspace's admin is shown takes over no account, and no link takes over a proved one", async () => {
  const { email, cookie } = await addMember(belfry, await belfry.workspace(), 'VIEWER');
  const shown = await invite(workspace, email, 'VIEWER');
  for (const token of [shown, `${shown}.`, `${shown}.made-up`]) expect((await signUp(email, token)).status).toBe(422);
  await belfry.client({ cookie }).gql(ACCEPT, { token: await mailedToken(email, workspace.slug) });
  const vouched = await invite(inWorkspace(belfry, await belfry.workspace(), ADMIN_TOKEN), email, 'VIEWER');
  expect((await signUp(email, vouched)).status).toBe(422);
  expect(await whoIs(cookie)).toBe(email);
});

describe('single sign-on', () => {
  test('leaves a proved account its password, and ends the session that the browser had', async () => {
    const { email, cookie } = await addMember(belfry, administrator, 'VIEWER');
    expect(await whoIs((await throughProvider(email, cookie)).cookie)).toBe(email);
    expect([await whoIs(cookie), (await signIn(email)).status]).toEqual([undefined, 200]);
  });

  test('admits those who are invited, and keeps none of their tokens', async () => {
    const email = newAddress();
    expect((await throughProvider(email)).error).toBe('invitation_required');
    await invite(workspace, email, 'VIEWER');
    for (const _visit of ['first', 'second']) expect(await whoIs((await throughProvider(email)).cookie)).toBe(email);
    for (const account of await belfry.app.database.db.select().from(accounts)) {
      expect(account).toMatchObject({ accessToken: null, idToken: null });
    }
  });

  test('returns only to this site', async () => {
    const body = { provider: 'oidc', callbackURL: 'https://elsewhere.example' };
    expect((await postAuth(belfry, 'sign-in/social', body)).status).toBe(403);
  });

  /** The ID token's claims and userinfo's, and the errors that a member and an invited newcomer get. */
  const PROVIDERS = {
    'xms_edov, as Entra has': [(email) => [{ email, xms_edov: true }, { email }], null, null],
    'xms_edov as text, and capitals': [(email) => [{ email: email.toUpperCase(), xms_edov: '1' }, {}], null, null],
    'email_verified only in userinfo, as Okta has': [
      (email) => [{ email }, { email, email_verified: true }],
      null,
      null,
    ],
    'a verified address that is another one': [
      (email) => [{ email }, { email: newAddress(), email_verified: true }],
      'account_not_linked',
      null,
    ],
    'email_verified false': [
      (email) => [{ email, email_verified: 'false' }, {}],
      'account_not_linked',
      'email_not_verified',
    ],
    'no email': [(email) => [{ preferred_username: email }, {}], 'email_not_found', 'email_not_found'],
  };

  test.each([false, true])('reads the claims of each provider, with trustEmail %s', async (trustEmail) => {
    await belfry.restart({ oidc: { ...provider.settings, trustEmail } });
    for (const [name, [claims, ...errors]] of Object.entries(PROVIDERS)) {
      const people = [(await addMember(belfry, workspace, 'VIEWER')).email, newAddress()];
      await invite(workspace, people[1], 'VIEWER');
      for (const [index, email] of people.entries()) {
        const [id_token, userinfo] = claims(email);
        provider.claimsOf.set(email, { id_token, userinfo });
        const { error, cookie } = await throughProvider(email);
        const wanted = trustEmail ? null : errors[index];
        expect([error, await whoIs(cookie)], name).toEqual([wanted, wanted ? undefined : email]);
      }
    }
  });
});
