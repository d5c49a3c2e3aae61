import { LRUCache } from 'lru-cache';
import { limitExceeded } from '../../runtime/errors';
import type { Role, WorkspaceFacts } from './access';

/** How long a worker's request may be delayed. It is well under the time after which a worker counts as silent. */
const MAX_WORKER_DELAY_MS = 3000;
const OUTSIDE_WORKSPACES = 200;

/** A token bucket for each key. The result takes a token and says how long to wait for it, or null if longer than `maxDelayMs`. */
function tokenBuckets(elapsedMs = () => performance.now()) {
  const buckets = new LRUCache<string, { left: number; at: number }>({ max: 10_000 });
  return (key: string, perSecond: number, maxDelayMs = 0): number | null => {
    const at = elapsedMs();
    const before = buckets.get(key) ?? { left: perSecond, at };
    const left = Math.min(perSecond, before.left + ((at - before.at) * perSecond) / 1000) - 1;
    const wait = left >= 0 ? 0 : (-left * 1000) / perSecond;
    if (wait > maxDelayMs) return null;
    buckets.set(key, { left, at });
    return wait;
  };
}

/**
 * Returns the function that counts one request against a workspace's quota on this server, or refuses it. Each `share`
 * is counted apart. A worker is delayed before it is refused, which makes its batches larger: the result is that delay.
 */
export function requestLimiter(elapsedMs?: () => number) {
  const take = tokenBuckets(elapsedMs);
  return ({ id, quotas }: WorkspaceFacts, role: Role, share = ''): number => {
    if (!quotas) return 0;
    // A status token may be public and workers many, and neither must be able to lock the members out.
    const key = role === 'STATUS' || role === 'WORKER' ? `${id} ${role}` : id + share;
    const rate = quotas.requestsPerSecond;
    const wait = take(key, rate, role === 'WORKER' ? MAX_WORKER_DELAY_MS : 0);
    if (wait === null)
      throw limitExceeded(`This workspace may make ${rate} requests a second. Try again in a moment.`, 'requestRate');
    return wait;
  };
}

/** The same for the operations that no workspace's quota covers, by person or address. */
export function callerLimiter() {
  const take = tokenBuckets();
  return (who: string): void => {
    if (take(who, OUTSIDE_WORKSPACES) !== null) return;
    throw limitExceeded(
      `Outside a workspace, you may make ${OUTSIDE_WORKSPACES} requests a second. Try again in a moment.`,
      'requestRate',
    );
  };
}
