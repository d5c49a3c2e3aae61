import { setTimeout as sleep } from 'node:timers/promises';
import { secrets, workspaces } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { EventsApp } from '../../events/feature';
import { memo } from '../access/memo';
import { SECRETS_CHANGED } from '../changes/topics';
import { createMask, type Mask } from './masking';
import type { Vault } from './vault';

/** The largest mask counts as half of it, so that it is never too large to keep. */
const CACHE_BYTES = 128 * 1024 * 1024;
const ENTRY_OVERHEAD = 10_000;
const SHORT_WAIT_MS = 20;

export interface Secrets extends Mask {
  values: Record<string, string>;
}

export interface SecretsCache {
  /** Cached. `fresh` first checks that no other server has changed them. */
  secrets(workspaceId: string, fresh?: boolean): Promise<Secrets>;
  /** Null while a slow mask is being built. It is for loops that serve all workspaces, and must not wait for one. */
  secretsIfReady(workspaceId: string): Promise<Secrets | null>;
}

/** One version of a workspace's secrets, whose mask may still be being built. */
interface Decrypted {
  version: number;
  /** Set once `built` has resolved. */
  ready?: Secrets;
  built: Promise<Secrets>;
  /** `built`, or null if that takes longer than `SHORT_WAIT_MS`. */
  soon: Promise<Secrets | null>;
}

function open(version: number, values: Record<string, string>, slice: () => Promise<void>): Decrypted {
  const built = createMask(Object.values(values), slice).then((mask) => {
    opened.ready = { values, ...mask };
    return opened.ready;
  });
  const soon = Promise.race([built, sleep(SHORT_WAIT_MS, null)]);
  const opened: Decrypted = { version, built, soon };
  return opened;
}

/** Decrypts a workspace's secrets only when their version has risen. */
export function secretsCache(
  { database: { db }, meter, signals }: Pick<EventsApp, 'database' | 'meter' | 'signals'>,
  vault: Vault,
): SecretsCache {
  const opened = new LRUCache<string, Decrypted>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ ready }) => Math.min(ENTRY_OVERHEAD + (ready?.bytes ?? 0), CACHE_BYTES / 2),
  });

  async function current(workspaceId: string): Promise<Decrypted> {
    const [{ version } = { version: -1 }] = await db
      .select({ version: workspaces.secretsVersion })
      .from(workspaces)
      .where(eq(workspaces.id, workspaceId));
    const known = opened.get(workspaceId);
    if (known?.version === version) return known;
    const rows = await db.select().from(secrets).where(eq(secrets.workspaceId, workspaceId));
    const meanwhile = opened.get(workspaceId);
    if (meanwhile && meanwhile !== known && meanwhile.version >= version) return meanwhile;
    const values: Record<string, string> = Object.create(null);
    for (const row of rows) values[row.name] = vault.open(row.sealedValue);
    const loaded = open(version, values, () => meter.slice(workspaceId));
    opened.set(workspaceId, loaded);
    // The cache measures an entry again only if it is a new object. Callers of `built` see its failure.
    loaded.built
      .then(() => opened.peek(workspaceId) === loaded && opened.set(workspaceId, { ...loaded }))
      .catch(() => {});
    return loaded;
  }

  const recent = memo(signals, SECRETS_CHANGED, current);

  // Requests for fresh secrets that are made in one turn of the event loop share one query, which starts after all of them.
  const checks = new Map<string, Promise<Decrypted>>();
  function checked(workspaceId: string): Promise<Decrypted> {
    const check =
      checks.get(workspaceId) ??
      new Promise(setImmediate).then(() => {
        checks.delete(workspaceId);
        return current(workspaceId);
      });
    checks.set(workspaceId, check);
    return check;
  }

  /** A fresh check may have found newer secrets than the remembered answer holds, and masking needs those. */
  const newest = (workspaceId: string, remembered: Decrypted) => opened.get(workspaceId) ?? remembered;

  return {
    async secrets(workspaceId, fresh = false) {
      const { ready, built } = fresh ? await checked(workspaceId) : newest(workspaceId, await recent(workspaceId));
      return ready ?? built;
    },
    async secretsIfReady(workspaceId) {
      const { ready, soon } = newest(workspaceId, await recent(workspaceId));
      return ready ?? soon;
    },
  };
}
