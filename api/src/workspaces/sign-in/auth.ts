import { accounts, sessions, users, verifications } from '@belfry/db';
import { drizzleAdapter } from 'better-auth/adapters/drizzle';
import { betterAuth } from 'better-auth/minimal';
import { genericOAuth } from 'better-auth/plugins/generic-oauth';
import { eq, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { instanceMailServer, sendMail } from '../../outbound/mail';
import type { Runtime } from '../../runtime/runtime';
import type { Settings } from '../../runtime/settings';
import { isInvited } from '../members/invitations';
import { randomSecret, type Vault } from '../secrets/vault';
import { INVITATION_ONLY, isSetupToken, joinFirstWorkspace } from './admission';
import { tracked } from './tracking';

const SESSION_SECONDS = 30 * 86_400;
const RESET_SECONDS = 3600;

const singleSignOn = ({ issuer, clientId, clientSecret }: NonNullable<Settings['oidc']>) =>
  genericOAuth({
    config: [
      {
        providerId: 'oidc',
        discoveryUrl: `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`,
        clientId,
        clientSecret,
        // The one method that OAuth requires every provider to take.
        authentication: 'basic',
        scopes: ['openid', 'email', 'profile'],
        requireIdTokenVerification: true,
        disableProviderLogout: true,
        mapProfileToUser: (profile) => ({ name: profile.name || profile.email || '' }),
      },
    ],
  });

/** Belfry never calls the provider on anyone's behalf, so it keeps nothing that could. */
const withoutProviderTokens = async () => ({ data: { accessToken: null, refreshToken: null, idToken: null } });

interface Options {
  oidc?: Settings['oidc'];
  accessChanged(): void;
  passwordWasReset(email: string): Promise<void>;
}

export function createAuth(app: Runtime, vault: Vault, { oidc, accessChanged, passwordWasReset }: Options) {
  const { settings, log, clock } = app;
  const { db } = app.database;
  const resetLinkOf = (token: string) => `${settings.url}/reset-password?token=${token}`;

  async function sendResetPassword({ user, token }: { user: { email: string }; token: string }) {
    const server = instanceMailServer(settings);
    if (!server) return;
    const text = `Choose a new password within an hour:\n\n${resetLinkOf(token)}\n\nIf you did not ask for this, ignore it.`;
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
    // Its limits are by address alone, and for each server alone. The routes count tries instead.
    rateLimit: { enabled: false },
    logger: { log: (level, message) => log[level === 'error' ? 'warn' : 'debug'](`Sign-in: ${message}`) },
    // Otherwise it prints an unexpected error by itself, with the statement's parameters, such as a reset token.
    onAPIError: { throw: true, errorURL: `${settings.url}/sign-in` },
    session: { expiresIn: SESSION_SECONDS, disableSessionRefresh: true },
    account: { storeStateStrategy: 'cookie' },
    verification: { storeIdentifier: 'hashed' },
    emailAndPassword: {
      enabled: true,
      minPasswordLength: 10,
      resetPasswordTokenExpiresIn: RESET_SECONDS,
      revokeSessionsOnPasswordReset: true,
      sendResetPassword,
      // Only an address that its owner has proved may later be joined to an identity at the provider.
      async onPasswordReset({ user }) {
        await db.update(users).set({ emailVerified: true }).where(eq(users.id, user.id));
        await passwordWasReset(user.email);
      },
    },
    user: {
      additionalFields: { administrator: { type: 'boolean', defaultValue: false, input: false } },
      async validateUserInfo({ user, source }) {
        if (source.action !== 'create-user' || source.method !== 'oauth') return;
        if (String(source.oauth?.profile?.email_verified) === 'false') {
          return { error: 'email_not_verified', errorDescription: 'Your provider has not confirmed your address.' };
        }
        if (settings.signup === 'open' || (await isInvited(db, clock.now(), user.email ?? ''))) return;
        return { error: 'invitation_required', errorDescription: INVITATION_ONLY };
      },
    },
    databaseHooks: {
      user: {
        create: {
          before: async (_user, request) =>
            isSetupToken(vault, request?.body?.token) ? { data: { administrator: true, emailVerified: true } } : true,
          async after(user) {
            if (user.administrator) await joinFirstWorkspace(app, user.id);
          },
        },
      },
      session: { delete: { after: async () => accessChanged() } },
      account: { create: { before: withoutProviderTokens }, update: { before: withoutProviderTokens } },
    },
    plugins: oidc ? [singleSignOn(oidc)] : [],
  });

  return {
    handle: (request: Request) => tracked(() => auth.handler(request)),
    async sessionOfCookie(cookie: string) {
      try {
        return (await tracked(() => auth.api.getSession({ headers: new Headers({ cookie }) })))?.session ?? null;
      } catch (error) {
        // It hides the cause, and a caller must be told to try again if that is the database.
        await db.execute(sql`select`);
        throw error;
      }
    },
    async resetLink(userId: string) {
      const token = randomSecret();
      const { internalAdapter } = await auth.$context;
      await tracked(() =>
        internalAdapter.createVerificationValue({
          identifier: `reset-password:${token}`,
          value: userId,
          expiresAt: new Date(Date.now() + RESET_SECONDS * 1000),
        }),
      );
      return resetLinkOf(token);
    },
  };
}
