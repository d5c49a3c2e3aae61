import express, { type Request, type Response, Router } from 'express';
import { z } from 'zod';
import { checked } from '../../graphql/input';
import { conflict, forbidden, Refusal } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import type { Settings } from '../../runtime/settings';
import { foreignOrigin } from '../access/credentials';
import { answerError } from '../access/http-errors';
import { senderReader } from '../access/sender';
import { accountEmail, label } from '../label';
import type { Vault } from '../secrets/vault';
import { admit } from './admission';
import { type Allowance, countTry, forgetTries, refundTry } from './tries';

const QUARTER_HOUR = 15 * 60_000;
const BY_ACCOUNT: Allowance = { of: 'wrong passwords for this account', most: 10, withinMs: QUARTER_HOUR };
const BY_ADDRESS: Allowance = { of: 'failed attempts from your address', most: 50, withinMs: QUARTER_HOUR };
const UNPROMPTED: Allowance = { of: 'requests from your address', most: 50, withinMs: QUARTER_HOUR };
const RESET_MAILS: Allowance = { of: 'reset mails for this account', most: 3, withinMs: QUARTER_HOUR };

const THROUGH_PROVIDER = /^\/(sign-in\/social|callback\/oidc)/;

const signIn = z.object({ email: accountEmail, password: z.string() });
const signUp = signIn.extend({ name: label, token: z.string().optional() });
const resetPassword = z.object({
  token: z.string().regex(/^[\w-]+$/, 'This link is damaged. Ask for a new one.'),
  newPassword: z.string(),
});
const toProvider = z.object({
  provider: z.literal('oidc'),
  callbackURL: z.string().default('/'),
  errorCallbackURL: z.string().default('/sign-in'),
});

export interface Accounts {
  sessionOfCookie(cookie: string): Promise<{ id: string; userId: string } | null>;
  /** Lets its holder choose that user's password, once, within an hour. */
  resetLink(userId: string): Promise<string>;
}

/** Mounts those of better-auth's endpoints that Belfry uses under `/auth`, behind its own checks. */
export function createAccounts(app: Runtime, vault: Vault, accessChanged: () => void): Accounts {
  // Loaded when first needed, which keeps it out of the start-up time, and the public address is known by then.
  function lazily(oidc?: Settings['oidc']) {
    const passwordWasReset = (email: string) => forgetTries(app, BY_ACCOUNT, email);
    const load = async () => (await import('./auth')).createAuth(app, vault, { oidc, accessChanged, passwordWasReset });
    let loading: ReturnType<typeof load> | undefined;
    return () => (loading ??= load());
  }
  const senderOf = senderReader(app.settings);
  const auth = lazily();
  // It answers nothing until it has heard from the provider, which sessions and passwords must not depend on.
  const authWithProvider = lazily(app.settings.oidc);
  const sessionOfCookie = async (cookie: string) =>
    cookie.includes('belfry.') ? (await auth()).sessionOfCookie(cookie) : null;

  /** A failure uses up a try of each allowance in `counted`. */
  async function forward(request: Request, response: Response, body?: object, counted: [Allowance, string][] = []) {
    for (const [allowance, who] of counted) await countTry(app, allowance, who);
    const { origin } = new URL(app.settings.url);
    const { handle } = await (THROUGH_PROVIDER.test(request.path) ? authWithProvider() : auth());
    const answer = await handle(
      new globalThis.Request(origin + request.originalUrl, {
        method: request.method,
        headers: { origin, cookie: request.headers.cookie ?? '', 'content-type': 'application/json' },
        body: body && JSON.stringify(body),
      }),
    );
    if (answer.ok) for (const [allowance, who] of counted) await refundTry(app, allowance, who);
    response.status(answer.status).setHeaders(answer.headers).set('cache-control', 'no-store');
    response.end(await answer.text());
  }

  const routes = Router();
  routes.get('/callback/oidc', (request, response) => forward(request, response));
  routes.use(express.json({ limit: '16kb' }), (request, _response, next) => {
    const origin = foreignOrigin(request.headers, app.settings.url);
    next(origin === null ? undefined : forbidden(`Pages at ${origin} may not sign anyone in or out.`));
  });

  routes.post('/sign-up/email', async (request, response) => {
    const body = checked(signUp, request.body);
    if (!body.token) await countTry(app, UNPROMPTED, senderOf(request));
    await admit(app, vault, body.email, body.token);
    await forward(request, response, body, [[BY_ADDRESS, senderOf(request)]]);
  });
  routes.post('/sign-in/email', (request, response) => {
    const body = checked(signIn, request.body);
    return forward(request, response, body, [
      [BY_ADDRESS, senderOf(request)],
      [BY_ACCOUNT, body.email],
    ]);
  });
  routes.post('/sign-in/social', (request, response) => forward(request, response, checked(toProvider, request.body)));
  routes.post('/sign-out', (request, response) => forward(request, response, {}));
  routes.post('/request-password-reset', async (request, response) => {
    const body = checked(z.object({ email: accountEmail }), request.body);
    if (!app.settings.smtpUrl) throw conflict('This Belfry cannot send mail. Its administrator can give you a link.');
    await countTry(app, UNPROMPTED, senderOf(request));
    await countTry(app, RESET_MAILS, body.email);
    await forward(request, response, body);
  });
  routes.post('/reset-password', (request, response) => {
    const body = checked(resetPassword, request.body);
    return forward(request, response, body, [[BY_ADDRESS, senderOf(request)]]);
  });
  routes.post('/change-password', async (request, response) => {
    const body = checked(z.object({ currentPassword: z.string(), newPassword: z.string() }), request.body);
    const session = await sessionOfCookie(request.headers.cookie ?? '');
    if (!session) throw new Refusal('UNAUTHENTICATED', 'Sign in first.');
    await forward(request, response, { ...body, revokeOtherSessions: true }, [[BY_ACCOUNT, session.userId]]);
  });

  app.routes.use('/auth', routes, answerError(app.log));

  return { sessionOfCookie, resetLink: async (userId) => (await auth()).resetLink(userId) };
}
