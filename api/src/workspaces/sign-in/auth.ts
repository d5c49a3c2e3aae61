import { accounts, sessions, users, verifications } from '@belfry/db';
import { drizzleAdapter } from 'better-auth/adapters/drizzle';
import { hashPassword, verifyPassword } from 'better-auth/crypto';
import { betterAuth } from 'better-auth/minimal';
import { sql } from 'drizzle-orm';
import pLimit from 'p-limit';
import { v7 } from 'uuid';
import { instanceMailServer, sendMail } from '../../outbound/mail';
import type { Runtime } from '../../runtime/runtime';
import type { Settings } from '../../runtime/settings';
import { isInvited, provesAddress } from '../members/invitations';
import { hashOf, type Vault } from '../secrets/vault';
import { withAsyncStorage } from './async-storage';
import { BY_PASSWORD, BY_PROVIDER, claimAccount } from './proof';
import { endResetLinks, RESET_LINK_MS, resetLinkOf } from './reset-links';
import { INVITATION_ONLY, isSetupToken, joinFirstWorkspace } from './sign-up';
import { singleSignOn } from './single-sign-on';

const SESSION_SECONDS = 30 * 86_400;

/** Belfry never calls the provider on a user's behalf, so it does not store the provider's tokens. */
const withoutProviderTokens = async () => ({ data: { accessToken: null, refreshToken: null, idToken: null } });

/** A hash takes a core, 32 MB, and one of the four threads that also look up host names for tasks and alerts. */
const hashing = pLimit(1);

interface Options {
  oidc?: Settings['oidc'];
  accessChanged(): void;
  passwordWasReset(email: string): Promise<void>;
}

export function createAuth(app: Runtime, vault: Vault, { oidc, accessChanged, passwordWasReset }: Options) {
  const { settings, log, clock } = app;
  const { db } = app.database;

  async function sendResetPassword({ user, token }: { user: { email: string }; token: string }) {
    const server = instanceMailServer(settings);
    if (!server) return;
    const text = `Choose a new password within an hour:\n\n${resetLinkOf(settings.url, token)}\n\nIf you did not ask for this, ignore it.`;
    // Not awaited, or the time that the answer takes would tell who has an account.
    sendMail(server, { to: user.email, subject: 'Reset your Belfry password', text }).catch((error) =>
      log.warn({ err: error }, 'A password reset mail was not sent'),
    );
  }

  const auth = betterAuth({
    baseURL: settings.url,
    basePath: '/auth',
    secret: vault.sign('sessions', ''),
    database: drizzleAdapter(db, {
      provider: 'pg',
      transaction: true,
      schema: { user: users, session: sessions, account: accounts, verification: verifications },
    }),
    advanced: { cookiePrefix: 'belfry', disableOriginCheck: false, database: { generateId: () => v7() } },
    telemetry: { enabled: false },
    // better-auth's limits count only by address, and on one server. `tries.ts` also counts by account, over all servers.
    rateLimit: { enabled: false },
    logger: { log: (level, message) => log[level === 'error' ? 'warn' : 'debug'](`Sign-in: ${message}`) },
    // Otherwise better-auth prints an unexpected error by itself, with the statement's parameters, such as a reset token.
    onAPIError: { throw: true, errorURL: `${settings.url}/sign-in` },
    session: { expiresIn: SESSION_SECONDS, disableSessionRefresh: true },
    // An unproved account is claimed in `validateUserInfo`, before it is linked.
    account: { storeStateStrategy: 'cookie', accountLinking: { requireLocalEmailVerified: false } },
    verification: { storeIdentifier: { hash: async (identifier) => hashOf(identifier) } },
    emailAndPassword: {
      enabled: true,
      minPasswordLength: 10,
      password: {
        hash: (password) => hashing(hashPassword, password),
        verify: (given) => hashing(verifyPassword, given),
      },
      resetPasswordTokenExpiresIn: RESET_LINK_MS / 1000,
      revokeSessionsOnPasswordReset: true,
      sendResetPassword,
      async onPasswordReset({ user }) {
        await endResetLinks(db, user.id);
        await claimAccount(db, user.id, BY_PASSWORD);
        accessChanged();
        await passwordWasReset(user.email);
      },
    },
    user: {
      additionalFields: { administrator: { type: 'boolean', defaultValue: false, input: false } },
      async validateUserInfo({ user, source }) {
        if (source.method !== 'oauth') return;
        // better-auth links only to an address that the provider has verified.
        if (source.action === 'link-account' && user.id) {
          await claimAccount(db, user.id, BY_PROVIDER);
          accessChanged();
        }
        if (source.action !== 'create-user') return;
        if (source.oauth?.profile?.email_verified === false) {
          return { error: 'email_not_verified', errorDescription: 'Your provider has not confirmed your address.' };
        }
        if (settings.signup === 'open' || (await isInvited(db, clock.now(), user.email ?? ''))) return;
        return { error: 'invitation_required', errorDescription: INVITATION_ONLY };
      },
    },
    databaseHooks: {
      user: {
        create: {
          // The route has checked that the token admits this address.
          async before(_user, request) {
            const token = request?.body?.token;
            if (isSetupToken(vault, token)) return { data: { administrator: true, emailVerified: true } };
            return token && provesAddress(vault, token) ? { data: { emailVerified: true } } : true;
          },
          async after(user) {
            if (user.administrator) await joinFirstWorkspace(app, user.id);
          },
        },
      },
      session: { delete: { after: async () => accessChanged() } },
      account: { create: { before: withoutProviderTokens }, update: { before: withoutProviderTokens } },
    },
    plugins: oidc ? [singleSignOn(oidc, log)] : [],
  });

  return {
    handle: (request: Request) => withAsyncStorage(() => auth.handler(request)),
    async sessionOfCookie(cookie: string) {
      try {
        return (
          (await withAsyncStorage(() => auth.api.getSession({ headers: new Headers({ cookie }) })))?.session ?? null
        );
      } catch (error) {
        // better-auth hides the cause. If the database is away, this throws the error that tells the caller to try again.
        await db.execute(sql`select`);
        throw error;
      }
    },
  };
}
