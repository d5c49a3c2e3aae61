import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { request } from 'undici';
import { atEnd } from '../harness/cleanup';
import { cookiesOf } from '../harness/people';

/** By where they are sent: `id_token` or `userinfo`. */
type Claims = Record<string, Record<string, unknown>>;

const usualClaims = (email: string): Claims => ({ userinfo: { email, email_verified: true } });

/** A real OIDC provider. A login is its own verified address, unless `claimsOf` has other claims for it. */
export async function oidcProvider(belfryUrl: string) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  const settings = {
    issuer,
    clientId: 'belfry',
    clientSecret: 'a client: secret/+',
    name: 'Company',
    trustEmail: false,
  };
  const claimsOf = new Map<string, Claims>();
  const provider = new Provider(issuer, {
    clients: [
      { client_id: 'belfry', client_secret: settings.clientSecret, redirect_uris: [`${belfryUrl}/auth/callback/oidc`] },
    ],
    cookies: { keys: ['signs the cookies of the provider'] },
    claims: { email: ['email', 'email_verified', 'xms_edov'], profile: ['name', 'preferred_username'] },
    conformIdTokenClaims: false,
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_request: unknown, login: string) => ({
      accountId: login,
      claims: (use: string) => ({ sub: login, ...(claimsOf.get(login) ?? usualClaims(login))[use] }),
    }),
  });
  server.on('request', provider.callback());

  /** Goes through its login and consent forms, and returns the address that it then sends the browser to. */
  async function logIn(start: string, login: string) {
    const prompts = ['login', 'consent'];
    const jar = new Map<string, string>();
    let url = start;
    while (url.startsWith(issuer)) {
      const prompt = url.includes('/interaction/') && prompts.shift();
      const { headers, body } = await request(url, {
        method: prompt ? 'POST' : 'GET',
        headers: { cookie: [...jar.values()].join('; '), 'content-type': 'application/x-www-form-urlencoded' },
        body: prompt ? new URLSearchParams({ prompt, login, password: 'any' }).toString() : undefined,
      });
      const page = await body.text();
      if (!headers.location) throw new Error(`The provider stopped at: ${page}`);
      for (const cookie of cookiesOf(headers['set-cookie']).split('; ')) jar.set(cookie.split('=')[0] ?? '', cookie);
      url = new URL(String(headers.location), issuer).href;
    }
    return url;
  }

  return { settings, claimsOf, logIn };
}
