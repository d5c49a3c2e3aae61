import { genericOAuth } from 'better-auth/plugins/generic-oauth';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Settings } from '../../runtime/settings';
import { accountEmail } from '../label';
import { BY_PROVIDER } from './proof';

const PROVIDER_TIMEOUT_MS = 10_000;

/** Providers send these as booleans, as text or as numbers. */
const flag = z
  .unknown()
  .transform((value) => (value === null || value === undefined ? undefined : /^(true|1)$/i.test(String(value))))
  .optional();
const address = accountEmail.optional().catch(undefined);

const claimsSchema = z.object({
  sub: z.coerce.string(),
  name: z.string().optional().catch(undefined),
  email: address,
  email_verified: flag,
  /** Microsoft Entra has no `email_verified`. This optional claim says that the owner of the address's domain is verified. */
  xms_edov: flag,
  preferred_username: address,
});
type Claims = z.infer<typeof claimsSchema>;

/** Undefined if the claims do not say. */
const isVerified = (claims: Claims) => claims.email_verified ?? claims.xms_edov;

async function fetchJson(url: string, headers?: Record<string, string>): Promise<unknown> {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
  return response.json();
}

async function fetchUserInfo(discoveryUrl: string, accessToken?: string): Promise<Claims | undefined> {
  const discovery = z.object({ userinfo_endpoint: z.string().optional() }).parse(await fetchJson(discoveryUrl));
  if (!discovery.userinfo_endpoint) return undefined;
  return claimsSchema.parse(await fetchJson(discovery.userinfo_endpoint, { authorization: `Bearer ${accessToken}` }));
}

export function singleSignOn(
  { issuer, clientId, clientSecret, trustEmail }: NonNullable<Settings['oidc']>,
  log: Logger,
) {
  const discoveryUrl = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;

  /** better-auth has verified the ID token by now. Some providers, such as Okta, put part of the claims only in userinfo. */
  async function getUserInfo({ idToken, accessToken }: { idToken?: string; accessToken?: string }) {
    if (!idToken) return null;
    const token = claimsSchema.parse(JSON.parse(Buffer.from(idToken.split('.')[1] ?? '', 'base64url').toString()));
    const isComplete = token.email && (trustEmail || isVerified(token) !== undefined);
    const info = isComplete
      ? undefined
      : await fetchUserInfo(discoveryUrl, accessToken).catch(
          (err) => void log.warn({ err }, "Sign-in: the provider's userinfo could not be read"),
        );
    const sources = info?.sub === token.sub ? [token, info] : [token];
    const first = <T>(read: (claims: Claims) => T | undefined) =>
      sources.map(read).find((value) => value !== undefined);

    const email =
      first((claims) => claims.email) ?? (trustEmail ? first((claims) => claims.preferred_username) : undefined);
    const verified = trustEmail || first((claims) => (claims.email === email ? isVerified(claims) : undefined));
    const name = first((claims) => claims.name) || email;
    return { id: token.sub, sub: token.sub, name, email, emailVerified: verified === true, email_verified: verified };
  }

  return genericOAuth({
    config: [
      {
        providerId: BY_PROVIDER,
        discoveryUrl,
        clientId,
        clientSecret,
        // The one method that OAuth requires every provider to take.
        authentication: 'basic',
        scopes: ['openid', 'email', 'profile'],
        requireIdTokenVerification: true,
        disableProviderLogout: true,
        getUserInfo,
      },
    ],
  });
}
