import { eventCounters } from '@belfry/db';
import { inArray } from 'drizzle-orm';
import { badInput } from '../runtime/errors';
import { type Paced, paced } from '../runtime/pace';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { EVENT_PAGE, eventsAfter, latestPosition } from './read';
import type { EventKind, LoggedEvent } from './types';

const RECENT_EVENTS = 1000;
const READ_REST_MS = 10;

/** This server's one reader of a workspace's event log, shared by all its subscribers (followers). */
interface Feed {
  position: number;
  /** The events up to `position`, without gaps. */
  recent: LoggedEvent[];
  followers: number;
  /** Wake the followers that have caught up. */
  sleepers: Set<() => void>;
  reader: Paced;
}

const badCursor = (message: string) => badInput({ path: 'after', message });

/** Followers pull at their own pace: from the shared recent events, or from the table while they are further behind. */
export function createFeeds(app: Runtime) {
  const { db } = app.database;
  const feeds = new Map<string, Feed>();

  function open(workspaceId: string, position: number): Feed {
    const watch = app.supervisor.watch('live updates', workspaceId);
    async function read() {
      const events = (await watch.run(() => eventsAfter(db, workspaceId, feed.position))) ?? [];
      const last = events.at(-1);
      if (!last) return;
      const unbroken = events[0]?.position === feed.position + 1;
      feed.recent = unbroken ? [...feed.recent, ...events].slice(-RECENT_EVENTS) : events;
      feed.position = last.position;
      for (const wake of feed.sleepers) wake();
      feed.sleepers.clear();
      if (events.length === EVENT_PAGE) feed.reader.poke(true);
    }
    const feed: Feed = { position, recent: [], followers: 0, sleepers: new Set(), reader: paced(READ_REST_MS, read) };
    feeds.set(workspaceId, feed);
    return feed;
  }

  async function storedAfter(workspaceId: string, position: number) {
    const events = await eventsAfter(db, workspaceId, position);
    if (events[0]?.position === position + 1) return events;
    throw badCursor('This cursor has expired. Query again, and subscribe from the new eventCursor.');
  }

  async function follow<K extends EventKind>(
    workspaceId: string,
    kind: K,
    after: string | null | undefined,
    wanted: (event: LoggedEvent<K>) => boolean | Promise<boolean> = () => true,
  ): Promise<AsyncIterableIterator<LoggedEvent<K>>> {
    const latest = await latestPosition(db, workspaceId);
    let position = after == null ? latest : Number(after);
    if (after != null && !(/^\d+$/.test(after) && position <= latest))
      throw badCursor('This is not a cursor of this workspace.');
    let behind = position < latest ? await storedAfter(workspaceId, position) : [];
    const feed = feeds.get(workspaceId) ?? open(workspaceId, latest);
    feed.followers++;
    feed.reader.poke();
    let done = false;
    let wake = () => {};

    function finish() {
      if (!done && --feed.followers === 0) feeds.delete(workspaceId);
      done = true;
      feed.sleepers.delete(wake);
      wake();
    }

    async function nextWanted(): Promise<LoggedEvent<K> | undefined> {
      while (!done) {
        const event = behind.shift() ?? feed.recent[feed.recent.length - (feed.position - position)];
        if (event) {
          position = event.position;
          const candidate = event as LoggedEvent<K>;
          if (event.kind === kind && (await wanted(candidate))) return candidate;
        } else if (position < feed.position) {
          behind = await storedAfter(workspaceId, position);
        } else {
          await new Promise<void>((resolve) => {
            wake = resolve;
            feed.sleepers.add(resolve);
          });
        }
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
