import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Actor } from '@belfry/db';
import { isTransient, Refusal } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import { ACCESS_CHANGED } from '../changes/topics';
import type { Context, Principal } from './access';
import { clientAddressReader } from './client-address';
import { contextFactory, type TenantsApp } from './context';
import type { Credential } from './credentials';
import { MAX_STALE_MS } from './memo';

/** Whoever sent one request, or opened one socket. */
export interface Caller {
  /** Null if they are not signed in. */
  actor: Actor | null;
  administrator: boolean;
  /** Why their token or cookie was not accepted. Every operation that takes signing in throws it. */
  refusal: Refusal | null;
  /** Makes the context of one operation. All the events of a subscription share one. */
  context(): Context;
  /**
   * Calls `lost` once, if their credential ends, one of their roles changes, or one of their workspaces is suspended or
   * resumed. Returns the function that stops watching.
   */
  watch(lost: () => void): () => void;
}

/** The least time between two checks of all sockets. Any tenant can cause the signal that starts one. */
const REST_MS = 200;

const hasSameRights = (before: Principal, now: Principal) =>
  before.administrator === now.administrator &&
  isDeepStrictEqual(before.token?.scope, now.token?.scope) &&
  [...before.roles].every(([workspaceId, role]) => now.roles.get(workspaceId) === role);

/** Returns the function that says who sent a request. */
export function callerIdentifier(app: TenantsApp, readCredential: (headers: IncomingHttpHeaders) => Credential) {
  const contextFor = contextFactory(app);
  const addressOf = clientAddressReader(app.settings);
  const watches = new Set<() => Promise<void>>();
  const recheck = () => {
    for (const check of watches) void check();
  };
  const soon = paced(REST_MS, async () => recheck());
  app.signals.on(ACCESS_CHANGED, () => queueMicrotask(() => soon.poke(false)));
  const timer = setInterval(recheck, MAX_STALE_MS / 2).unref();
  app.lifecycle.onStop(() => clearInterval(timer));

  return async (request: IncomingMessage, headers = request.headers): Promise<Caller> => {
    const credential = readCredential(headers);
    const first = await credential();
    const principal = first instanceof Refusal ? null : first;
    let latest = principal;
    let ended = false;
    const suspended = () =>
      latest?.administrator ? '' : [...(latest?.roles.keys() ?? [])].filter(app.suspensions.get).sort().join();
    const suspendedAtFirst = suspended();

    /** Compares with the last answer rather than the first, so that a role gained and then lost is noticed too. */
    async function current() {
      const now = await credential();
      if (now instanceof Refusal || !now) ended = true;
      else if (now !== latest) {
        ended ||= !latest || !hasSameRights(latest, now);
        latest = now;
      }
      return now;
    }

    return {
      actor: principal?.actor ?? null,
      administrator: principal?.administrator ?? false,
      refusal: first instanceof Refusal ? first : null,
      context: () => contextFor(principal, principal ? current : async () => first, () => addressOf(request)),
      watch(lost) {
        const check = async () => {
          // While the database is away nothing can be revoked, and workers must keep their sockets.
          // After any other failure, the caller has to show their credential again.
          await current().catch((error) => {
            ended ||= !isTransient(error);
          });
          ended ||= suspended() !== suspendedAtFirst;
          if (ended && watches.delete(check)) lost();
        };
        if (principal) watches.add(check);
        return () => void watches.delete(check);
      },
    };
  };
}
