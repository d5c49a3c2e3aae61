import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Actor } from '@belfry/db';
import { isTransient, Refusal } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import type { Context, Standing } from './access';
import { contextFactory, type TenantsApp } from './context';
import type { Credential } from './credentials';
import { ACCESS_CHANGED, TRUST_MS } from './memo';
import { senderReader } from './sender';

/** Whoever sent one request, or opened one socket. */
export interface Caller {
  /** Null for nobody. */
  actor: Actor | null;
  administrator: boolean;
  /** Why their token or cookie was not accepted. Every field that is not for anyone throws it. */
  refusal: Refusal | null;
  /** One for each operation, and for all the events of a subscription. */
  context(): Context;
  /** Calls back once, if they lose anything that they may do now. Returns the function that stops watching. */
  watch(lost: () => void): () => void;
}

/** Any tenant can cause signals, and each makes every socket be checked. */
const REST_MS = 200;

const keepsAll = (before: Standing, now: Standing) =>
  before.administrator === now.administrator &&
  isDeepStrictEqual(before.token?.scope, now.token?.scope) &&
  [...before.roles].every(([workspaceId, role]) => now.roles.get(workspaceId) === role);

export function identifier(app: TenantsApp, readCredential: (headers: IncomingHttpHeaders) => Credential) {
  const contextFor = contextFactory(app);
  const senderOf = senderReader(app.settings);
  const watches = new Set<() => Promise<void>>();
  const recheck = () => {
    for (const check of watches) void check();
  };
  const soon = paced(REST_MS, async () => recheck());
  app.signals.on(ACCESS_CHANGED, () => queueMicrotask(() => soon.poke(false)));
  const timer = setInterval(recheck, TRUST_MS / 2).unref();
  app.lifecycle.onStop(() => clearInterval(timer));

  return async (request: IncomingMessage, headers = request.headers): Promise<Caller> => {
    const credential = readCredential(headers);
    const first = await credential();
    const standing = first instanceof Refusal ? null : first;
    let latest = standing;
    let ended = false;

    /** Each new standing is compared with the one before, so that a role gained and lost while watching counts too. */
    async function current() {
      const now = await credential();
      if (now instanceof Refusal || !now) ended = true;
      else if (now !== latest) {
        ended ||= !latest || !keepsAll(latest, now);
        latest = now;
      }
      return now;
    }

    return {
      actor: standing?.actor ?? null,
      administrator: standing?.administrator ?? false,
      refusal: first instanceof Refusal ? first : null,
      context: () => contextFor(standing, standing ? current : async () => first, () => senderOf(request)),
      watch(lost) {
        const check = async () => {
          // While the database is away nothing can be revoked, and workers must keep their sockets.
          // After any other failure, the caller has to show their credential again.
          await current().catch((error) => {
            ended ||= !isTransient(error);
          });
          if (ended && watches.delete(check)) lost();
        };
        if (standing) watches.add(check);
        return () => void watches.delete(check);
      },
    };
  };
}
