import { accounts, type Queryable, sessions, users } from '@belfry/db';
import { and, eq } from 'drizzle-orm';
import express, { type Request, type Response, Router } from 'express';
import { z } from 'zod';
import type { EventsApp } from '../../events/feature';
import { checked } from '../../graphql/input';
import { badInput, conflict, forbidden, Refusal } from '../../runtime/errors';
import type { Settings } from '../../runtime/settings';
import { clientAddressReader } from '../access/client-address';
import { answerError } from '../access/http-errors';
import { foreignOrigin } from '../access/origins';
import { ACCESS_CHANGED } from '../changes/topics';
import { accountEmail, label } from '../label';
import { provesAddress } from '../members/invitations';
import type { Vault } from '../secrets/vault';
import { BY_PASSWORD, BY_PROVIDER, unprovedAccountOf } from './proof';
import { createResetToken, endResetLinks } from './reset-links';
import { requireMaySignUp } from './sign-up';
import { countTry, forgetTries, refundTry, type TryLimit } from './tries';

const QUARTER_HOUR = 15 * 60_000;
const BY_ACCOUNT: TryLimit = { of: 'wrong passwords for this account', most: 10, withinMs: QUARTER_HOUR };
const BY_ADDRESS: TryLimit = { of: 'failed attempts from your address', most: 50, withinMs: QUARTER_HOUR };
const WITHOUT_LINK: TryLimit = { of: 'requests from your address', most: 50, withinMs: QUARTER_HOUR };
const RESET_MAILS: TryLimit = { of: 'reset mails for this account', most: 3, withinMs: QUARTER_HOUR };

const THROUGH_PROVIDER = /^\/(sign-in\/social|callback\/oidc)/;

const signIn = z.object({ email: accountEmail, password: z.string() });
const signUp = signIn.extend({ name: label, token: z.string().optional() });
const resetPassword = z.object({
  token: z.string().regex(/^[\w-]+$/, 'This link is damaged. Ask for a new one.'),
  newPassword: z.string(),
});
const toProvider = z.object({
  provider: z.literal(BY_PROVIDER),
  callbackURL: z.string().default('/'),
  errorCallbackURL: z.string().default('/sign-in'),
});

export interface Accounts {
  sessionOfCookie(cookie: string): Promise<{ id: string; userId: string } | null>;
}

/** A failed request uses up a try of each of these. */
type Counted = [limit: TryLimit, who: string][];

/** The session that an answer signs the browser in to, as a `cookie` header. */
const newSessionCookie = (answer: globalThis.Response) =>
  answer.headers
    .getSetCookie()
    .map((line) => line.split(';')[0] ?? '')
    .find((cookie) => /\.session_token=./.test(cookie));

/** The hash of an account's password. Waits for a change that is being committed. */
async function passwordOf(db: Queryable, email: string) {
  const [account] = await db
    .select({ password: accounts.password })
    .from(accounts)
    .innerJoin(users, eq(users.id, accounts.userId))
    .where(and(eq(users.email, email), eq(accounts.providerId, BY_PASSWORD)))
    .for('share', { of: accounts });
  return account?.password;
}

/** Mounts those of better-auth's endpoints that Belfry uses under `/auth`, behind its own checks. */
export function createAccounts(app: EventsApp, vault: Vault): Accounts {
  const { db } = app.database;
  // Sessions belong to no workspace, so their end is not an audited change.
  const accessChanged = () => app.signals.send(ACCESS_CHANGED, '');
  // better-auth is loaded at its first use, so that it does not slow the start.
  function lazily(oidc?: Settings['oidc']) {
    const passwordWasReset = (email: string) => forgetTries(app, BY_ACCOUNT, email);
    const load = async () => (await import('./auth')).createAuth(app, vault, { oidc, accessChanged, passwordWasReset });
    let loading: ReturnType<typeof load> | undefined;
    return () => (loading ??= load());
  }
  const addressOf = clientAddressReader(app.settings);
  const auth = lazily();
  // better-auth waits for the provider's discovery document as it starts. Sessions and passwords must work while the
  // provider is down, so only single sign-on uses this second instance.
  const authWithProvider = lazily(app.settings.oidc);
  const sessionOfCookie = async (cookie: string) =>
    cookie.includes('belfry.') ? (await auth()).sessionOfCookie(cookie) : null;

  async function endSession(cookie = '') {
    const session = await sessionOfCookie(cookie);
    if (!session) return;
    await db.delete(sessions).where(eq(sessions.id, session.id));
    accessChanged();
  }

  /** Calls better-auth's endpoint at `path`, on behalf of the request. */
  async function ask(request: Request, path: string, body?: object, counted: Counted = []) {
    for (const [limit, who] of counted) await countTry(app, limit, who);
    const { origin } = new URL(app.settings.url);
    const { handle } = await (THROUGH_PROVIDER.test(path) ? authWithProvider() : auth());
    const answer = await handle(
      new globalThis.Request(`${origin}/auth${path}`, {
        method: request.method,
        headers: { origin, cookie: request.headers.cookie ?? '', 'content-type': 'application/json' },
        body: body && JSON.stringify(body),
      }),
    );
    if (answer.ok) for (const [limit, who] of counted) await refundTry(app, limit, who);
    return answer;
  }

  /** A browser holds one session, so the one that a new cookie replaces ends. */
  async function reply(request: Request, response: Response, answer: globalThis.Response) {
    if (newSessionCookie(answer)) await endSession(request.headers.cookie);
    response.status(answer.status).setHeaders(answer.headers).set('cache-control', 'no-store');
    response.end(await answer.text());
  }

  const forward = async (request: Request, response: Response, body?: object, counted?: Counted) =>
    reply(request, response, await ask(request, request.url, body, counted));

  /** Signs up by taking over the account that was made for this address without proof, as a reset link would. */
  async function claim(request: Request, userId: string, { name, email, password }: z.infer<typeof signUp>) {
    const token = await createResetToken(db, userId);
    const reset = await ask(request, '/reset-password', { token, newPassword: password }, [
      [BY_ADDRESS, addressOf(request)],
    ]);
    if (!reset.ok) return reset;
    await db.update(users).set({ name }).where(eq(users.id, userId));
    return ask(request, '/sign-in/email', { email, password });
  }

  const routes = Router();
  routes.get('/callback/oidc', (request, response) => forward(request, response));
  routes.use(express.json({ limit: '16kb' }), (request, _response, next) => {
    const origin = foreignOrigin(request.headers, app.settings.url);
    next(origin === null ? undefined : forbidden(`Pages at ${origin} may not sign anyone in or out.`));
  });

  routes.post('/sign-up/email', async (request, response) => {
    const body = checked(signUp, request.body);
    if (!body.token) await countTry(app, WITHOUT_LINK, addressOf(request));
    await requireMaySignUp(app, vault, body.email, body.token);
    const unproved = body.token && provesAddress(vault, body.token) && (await unprovedAccountOf(db, body.email));
    if (unproved) await reply(request, response, await claim(request, unproved.id, body));
    else await forward(request, response, body, [[BY_ADDRESS, addressOf(request)]]);
  });
  routes.post('/sign-in/email', async (request, response) => {
    const body = checked(signIn, request.body);
    const password = await passwordOf(db, body.email);
    const answer = await ask(request, request.url, body, [
      [BY_ADDRESS, addressOf(request)],
      [BY_ACCOUNT, body.email],
    ]);
    // Checking a password is slow. A change meanwhile has ended the account's sessions, but not this later one.
    if (answer.ok && (await passwordOf(db, body.email)) !== password) {
      await endSession(newSessionCookie(answer));
      throw new Refusal('UNAUTHENTICATED', 'This password has just been changed.');
    }
    await reply(request, response, answer);
  });
  routes.post('/sign-in/social', (request, response) => forward(request, response, checked(toProvider, request.body)));
  routes.post('/sign-out', (request, response) => forward(request, response, {}));
  routes.post('/request-password-reset', async (request, response) => {
    const body = checked(z.object({ email: accountEmail }), request.body);
    if (!app.settings.smtpUrl)
      throw conflict(
        'This Belfry cannot send mail. Its administrator can give you a link, or print one with "belfry reset-password".',
      );
    await countTry(app, WITHOUT_LINK, addressOf(request));
    await countTry(app, RESET_MAILS, body.email);
    await forward(request, response, body);
  });
  routes.post('/reset-password', async (request, response) => {
    const body = checked(resetPassword, request.body);
    const answer = await ask(request, request.url, body, [[BY_ADDRESS, addressOf(request)]]);
    if (!answer.ok && (await answer.clone().text()).includes('"INVALID_TOKEN"'))
      throw badInput({ path: '', message: 'This link has expired, or the password has changed since it was made.' });
    await reply(request, response, answer);
  });
  routes.post('/change-password', async (request, response) => {
    const body = checked(z.object({ currentPassword: z.string(), newPassword: z.string() }), request.body);
    const session = await sessionOfCookie(request.headers.cookie ?? '');
    if (!session) throw new Refusal('UNAUTHENTICATED', 'Sign in first.');
    const change = { ...body, revokeOtherSessions: true };
    const answer = await ask(request, request.url, change, [[BY_ACCOUNT, session.userId]]);
    if (answer.ok) await endResetLinks(db, session.userId);
    await reply(request, response, answer);
  });

  app.routes.use('/auth', routes, answerError(app.log));

  return { sessionOfCookie };
}
