import { CALLERS_CONNECTIONS, type Database } from '@belfry/db';

/** As long as the pool itself lets a statement wait. */
const PATIENCE_MS = 10_000;

const waitedTooLong = () => Object.assign(new Error('No connection came free in time.'), { code: 'QUEUE_TIMEOUT' });

interface Share {
  held: number;
  waiting: (() => void)[];
}

/**
 * The same database, where some workspaces' slow or many queries cannot take the connections that others need. A
 * workspace gets another only while it holds fewer than are free, and one that comes free goes to whoever holds fewest.
 */
export function sharedFairly(database: Database): Database {
  /** In the order of their turns. */
  const shares = new Map<string, Share>();
  let free = CALLERS_CONNECTIONS;

  function handOut() {
    while (free > 0) {
      let next: [string, Share] | undefined;
      for (const entry of shares)
        if (entry[1].waiting.length > 0 && entry[1].held < (next?.[1].held ?? free)) next = entry;
      if (!next) return;
      const [workspaceId, share] = next;
      shares.delete(workspaceId);
      shares.set(workspaceId, share);
      free--;
      share.held++;
      share.waiting.shift()?.();
    }
  }

  return {
    ...database,
    async inWorkspace(workspaceId, work, mode) {
      const share = shares.get(workspaceId) ?? { held: 0, waiting: [] };
      shares.set(workspaceId, share);
      const deadline = performance.now() + PATIENCE_MS;
      await new Promise<void>((begin) => {
        share.waiting.push(begin);
        handOut();
      });
      try {
        if (performance.now() > deadline) throw waitedTooLong();
        return await database.inWorkspace(workspaceId, work, mode);
      } finally {
        free++;
        if (--share.held + share.waiting.length === 0) shares.delete(workspaceId);
        handOut();
      }
    },
  };
}
