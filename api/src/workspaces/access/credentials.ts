import type { IncomingHttpHeaders } from 'node:http';
import type { Queryable } from '@belfry/db';
import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import type { EventsApp } from '../../events/feature';
import { forbidden, Refusal } from '../../runtime/errors';
import { ACCESS_CHANGED } from '../changes/topics';
import { hashOf } from '../secrets/vault';
import type { Accounts } from '../sign-in/routes';
import type { Standing } from './access';
import { memo } from './memo';
import { sessionsById, tokensByHash } from './standings';

/** Answers with what the headers are good for at the time of the call. */
export type Credential = () => Promise<Standing | Refusal | null>;

export const unauthenticated = (message: string) => new Refusal('UNAUTHENTICATED', message);

const ADMIN_TOKEN: Standing = {
  actor: { kind: 'token', id: 'BELFRY_ADMIN_TOKEN', name: 'BELFRY_ADMIN_TOKEN' },
  administrator: true,
  roles: new Map(),
  token: null,
};

/** The origin of the page that sent a request, unless that page is Belfry's own. Programs send none. */
export function foreignOrigin({ origin, host }: IncomingHttpHeaders, ownUrl: string): string | null {
  if (origin === undefined || origin === new URL(ownUrl).origin) return null;
  const sameHost = origin === `https://${host}` || (origin === `http://${host}` && ownUrl.startsWith('http:'));
  return sameHost ? null : origin;
}

export function credentialReader(app: EventsApp, sessionOfCookie: Accounts['sessionOfCookie']) {
  const { db } = app.database;
  const adminHash = app.settings.adminToken && hashOf(app.settings.adminToken);

  // Every open socket is checked again and again, all at the same moment, so each kind takes one statement.
  const cached = (load: (db: Queryable, keys: string[]) => Promise<Map<string, Standing>>) => {
    const batch = async (keys: readonly string[]) => {
      const found = await load(db, [...keys]);
      return keys.map((key) => found.get(key) ?? null);
    };
    const loader = new DataLoader(batch, { cache: false, maxBatchSize: 5000 });
    return memo(app.signals, ACCESS_CHANGED, (key) => loader.load(key));
  };
  const tokenByHash = cached(tokensByHash);
  const sessionById = cached(sessionsById);

  /** Which session a cookie is signed for never changes. Whether that session still counts does. */
  const sessionIds = new LRUCache<string, string>({ max: 10_000 });
  async function sessionByCookie(cookie: string) {
    const key = hashOf(cookie);
    const id = sessionIds.get(key) ?? (await sessionOfCookie(cookie))?.id;
    if (!id) return null;
    sessionIds.set(key, id);
    return sessionById(id);
  }

  async function ofToken(hash: string, origin: string | null) {
    const standing = hash === adminHash ? ADMIN_TOKEN : await tokenByHash(hash);
    if (!standing) return unauthenticated('This token is unknown, or has been revoked.');
    if ((standing.token?.expiresAt ?? Infinity) <= app.clock.now()) return unauthenticated('This token has expired.');
    if (origin !== null && !standing.token?.origins.includes(origin)) {
      return forbidden(
        `Pages at ${origin} may not use this token. An admin can allow them in the workspace's settings.`,
      );
    }
    return standing;
  }

  async function ofCookie(cookie: string, origin: string | null) {
    const standing = await sessionByCookie(cookie);
    return standing && origin !== null ? forbidden(`Pages at ${origin} need a token, not a session.`) : standing;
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
