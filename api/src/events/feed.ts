import { eventCounters } from '@belfry/db';
import { inArray } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { badInput } from '../runtime/errors';
import { createShares } from '../runtime/meter/shares';
import { type Paced, paced } from '../runtime/pace';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { sizedEventsAfter, storedRange } from './read';
import type { EventKind, LoggedEvent } from './types';

/** In bytes of stored text, which take about three times as much once parsed. */
const CACHED_BYTES = 8 * 1024 * 1024;
const PAGE_BYTES = 256 * 1024;
/** Of all followers that are behind. One workspace's get half. */
const READS_AT_ONCE = 4;
const SKIPPED_IN_SLICE = 200;
const READ_REST_MS = 10;

/** This server's one reader of a workspace's event log, shared by all its subscribers (followers). */
interface Feed {
  position: number;
  followers: number;
  /** Wake the followers that have caught up. */
  sleepers: Set<() => void>;
  reader: Paced;
}

const badCursor = (message: string) => badInput({ path: 'after', message });
const expired = () => badCursor('This cursor has expired. Query again, and subscribe from the new eventCursor.');

/**
 * Followers pull at their own pace, from one cache that is filled from the table. A follower keeps no events of its own, so
 * however many there are, and however far behind, they take no more memory than that cache.
 */
export function createFeeds(app: Runtime) {
  const { db } = app.database;
  const feeds = new Map<string, Feed>();
  const cached = new LRUCache<string, LoggedEvent>({ maxSize: CACHED_BYTES });
  const reads = createShares(READS_AT_ONCE, app.meter);

  /** An event that is cached stays the same object, since subscribers share payloads by it. */
  async function readPage(workspaceId: string, position: number) {
    const { read, isFull } = await sizedEventsAfter(db, workspaceId, position, PAGE_BYTES);
    const events = read.map(({ event, size }) => {
      const key = workspaceId + event.position;
      const kept = cached.get(key) ?? event;
      cached.set(key, kept, { size });
      return kept;
    });
    return { events, isFull };
  }

  function open(workspaceId: string, position: number): Feed {
    const watch = app.supervisor.watch('live updates', workspaceId);
    async function read() {
      const page = await watch.run(() => readPage(workspaceId, feed.position));
      const last = page?.events.at(-1);
      if (!last) return;
      feed.position = last.position;
      for (const wake of feed.sleepers) wake();
      feed.sleepers.clear();
      if (page?.isFull) feed.reader.poke(true);
    }
    const feed: Feed = { position, followers: 0, sleepers: new Set(), reader: paced(READ_REST_MS, read) };
    feeds.set(workspaceId, feed);
    return feed;
  }

  const cachedAfter = (workspaceId: string, position: number) => cached.get(workspaceId + (position + 1));

  const storedAfter = (workspaceId: string, position: number) =>
    reads.hold(workspaceId, 1, async () => {
      await app.meter.slice(workspaceId);
      // Another follower may have read it while this one waited.
      const event = cachedAfter(workspaceId, position) ?? (await readPage(workspaceId, position)).events[0];
      if (event?.position !== position + 1) throw expired();
      return event;
    });

  async function follow<K extends EventKind>(
    workspaceId: string,
    kind: K,
    after: string | null | undefined,
    wanted: (event: LoggedEvent<K>) => boolean | Promise<boolean> = () => true,
  ): Promise<AsyncIterableIterator<LoggedEvent<K>>> {
    const { latest, oldest } = await storedRange(db, workspaceId);
    let position = after == null ? latest : Number(after);
    if (after != null && !(/^\d+$/.test(after) && position <= latest))
      throw badCursor('This is not a cursor of this workspace.');
    if (position < latest && position + 1 < oldest) throw expired();
    const feed = feeds.get(workspaceId) ?? open(workspaceId, latest);
    feed.followers++;
    feed.reader.poke();
    let done = false;
    let wake = () => {};

    function finish() {
      if (!done && --feed.followers === 0) feeds.delete(workspaceId);
      if (feeds.size === 0) cached.clear();
      done = true;
      feed.sleepers.delete(wake);
      wake();
    }

    async function nextWanted(): Promise<LoggedEvent<K> | undefined> {
      for (let skipped = 0; !done; ) {
        if (position < feed.position) {
          const event = cachedAfter(workspaceId, position) ?? (await storedAfter(workspaceId, position));
          position = event.position;
          const candidate = event as LoggedEvent<K>;
          if (event.kind === kind && (await wanted(candidate))) return candidate;
          if (++skipped % SKIPPED_IN_SLICE !== 0) continue;
        } else {
          await new Promise<void>((resolve) => {
            wake = resolve;
            feed.sleepers.add(resolve);
          });
        }
        await app.meter.slice(workspaceId);
      }
      return undefined;
    }

    const iterator: AsyncIterableIterator<LoggedEvent<K>> = {
      async next() {
        try {
          const value = await nextWanted();
          return value ? { value, done: false } : { value, done: true };
        } catch (error) {
          finish();
          throw error;
        }
      },
      async return() {
        finish();
        return { value: undefined, done: true };
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }

  poll(app, 'events', 1000, async () => {
    if (feeds.size === 0) return;
    const counters = await db
      .select()
      .from(eventCounters)
      .where(inArray(eventCounters.workspaceId, [...feeds.keys()]));
    for (const { workspaceId, position } of counters) {
      const feed = feeds.get(workspaceId);
      if (feed && feed.position < position) feed.reader.poke();
    }
  });

  return { follow, wake: (workspaceId: string) => feeds.get(workspaceId)?.reader.poke() };
}
