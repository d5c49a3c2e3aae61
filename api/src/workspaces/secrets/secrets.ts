import { setTimeout as sleep } from 'node:timers/promises';
import { secrets, workspaces } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { EventsApp } from '../../events/feature';
import { memo } from '../access/memo';
import { SECRETS_CHANGED } from '../changes/topics';
import { createMask, type Mask } from './masking';
import type { Vault } from './vault';

/** In characters of secrets. */
const ROOM = 2_000_000;
const A_MOMENT_MS = 20;

export interface Secrets extends Mask {
  values: Record<string, string>;
}

export interface SecretsCache {
  /** Cached. `fresh` first checks that no other server has changed them. */
  secrets(workspaceId: string, fresh?: boolean): Promise<Secrets>;
  /** For those whom other workspaces wait for: null while a mask is being built that takes more than a moment. */
  secretsIfReady(workspaceId: string): Promise<Secrets | null>;
}

interface Opened {
  version: number;
  size: number;
  ready?: Secrets;
  built: Promise<Secrets>;
  soon: Promise<Secrets | null>;
}

function open(version: number, values: Record<string, string>): Opened {
  const texts = Object.values(values);
  const built = createMask(texts).then((mask) => {
    opened.ready = { values, ...mask };
    return opened.ready;
  });
  const soon = Promise.race([built, sleep(A_MOMENT_MS, null)]);
  const opened: Opened = { version, size: 1000 + texts.join('').length, built, soon };
  return opened;
}

/** Decrypts a workspace's secrets only when their version has risen. */
export function secretsCache({ database: { db }, signals }: EventsApp, vault: Vault): SecretsCache {
  const opened = new LRUCache<string, Opened>({ maxSize: ROOM, sizeCalculation: ({ size }) => size });

  async function current(workspaceId: string): Promise<Opened> {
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
    const loaded = open(version, values);
    opened.set(workspaceId, loaded);
    return loaded;
  }

  const recent = memo(signals, SECRETS_CHANGED, current);

  // Those who ask in one turn of the event loop share a check that starts after they all asked.
  const checks = new Map<string, Promise<Opened>>();
  function checked(workspaceId: string): Promise<Opened> {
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
  const newest = (workspaceId: string, remembered: Opened) => opened.get(workspaceId) ?? remembered;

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
