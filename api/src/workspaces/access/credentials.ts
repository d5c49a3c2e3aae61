import type { IncomingHttpHeaders } from 'node:http';
import type { Queryable } from '@belfry/db';
import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import type { EventsApp } from '../../events/feature';
import { forbidden, Refusal } from '../../runtime/errors';
import { ACCESS_CHANGED } from '../changes/topics';
import { hashOf } from '../secrets/vault';
import type { Accounts } from '../sign-in/routes';
import type { Principal } from './access';
import { memo } from './memo';
import { foreignOrigin } from './origins';
import { principalsBySessionId, principalsByTokenHash } from './principals';

/** Looks up a request's token or cookie anew at each call. Null if it has neither, or its session is over. */
export type Credential = () => Promise<Principal | Refusal | null>;

export const unauthenticated = (message: string) => new Refusal('UNAUTHENTICATED', message);

const ADMIN_TOKEN: Principal = {
  actor: { kind: 'token', id: 'BELFRY_ADMIN_TOKEN', name: 'BELFRY_ADMIN_TOKEN' },
  administrator: true,
  roles: new Map(),
  token: null,
};

export function credentialReader(app: EventsApp, sessionOfCookie: Accounts['sessionOfCookie']) {
  const { db, reserved } = app.database;
  const adminHash = app.settings.adminToken && hashOf(app.settings.adminToken);

  // All open sockets are rechecked at the same moment, so their lookups are batched into one statement.
  const cached = (from: Queryable, load: (db: Queryable, keys: string[]) => Promise<Map<string, Principal>>) => {
    const batch = async (keys: readonly string[]) => {
      const found = await load(from, [...keys]);
      return keys.map((key) => found.get(key) ?? null);
    };
    const loader = new DataLoader(batch, { cache: false, maxBatchSize: 5000 });
    return memo(app.signals, ACCESS_CHANGED, (key) => loader.load(key));
  };
  const tokenByHash = cached(db, principalsByTokenHash);
  // The administrator's is among these, and must be found while a workspace's work holds the other connections.
  const sessionById = cached(reserved, principalsBySessionId);

  /** A cookie always names the same session, so its signature is checked once. `sessionById` says if that has ended. */
  const sessionIds = new LRUCache<string, string>({ max: 10_000 });
  async function sessionByCookie(cookie: string) {
    const key = hashOf(cookie);
    const id = sessionIds.get(key) ?? (await sessionOfCookie(cookie))?.id;
    if (!id) return null;
    sessionIds.set(key, id);
    return sessionById(id);
  }

  async function ofToken(hash: string, origin: string | null) {
    const principal = hash === adminHash ? ADMIN_TOKEN : await tokenByHash(hash);
    if (!principal) return unauthenticated('This token is unknown, or has been revoked.');
    if ((principal.token?.expiresAt ?? Infinity) <= app.clock.now()) return unauthenticated('This token has expired.');
    if (origin !== null && !principal.token?.origins.includes(origin)) {
      return forbidden(
        `Pages at ${origin} may not use this token. An admin can allow them in the workspace's settings.`,
      );
    }
    return principal;
  }

  async function ofCookie(cookie: string, origin: string | null) {
    const principal = await sessionByCookie(cookie);
    return principal && origin !== null ? forbidden(`Pages at ${origin} need a token, not a session.`) : principal;
  }

  return (headers: IncomingHttpHeaders): Credential => {
    const { authorization, cookie } = headers;
    const origin = foreignOrigin(headers, app.settings.url);
    const secret = authorization && /^Bearer +(\S+) *$/i.exec(authorization)?.[1];
    if (secret) {
      const hash = hashOf(secret);
      return () => ofToken(hash, origin);
    }
    // A proxy in front may add a Basic header of its own to a browser's requests.
    if (cookie) return () => ofCookie(cookie, origin);
    return async () => (authorization ? unauthenticated('Send a token as "Bearer <token>".') : null);
  };
}
