import { afterCommit, beforeCommit } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { OutboundApp } from '../outbound/feature';
import { endAbandonedTransactions } from './abandoned';
import { appendingEvents, encodeEvents } from './append';
import { createConsumer } from './consumer';
import type { Events, EventsApp } from './feature';
import { createFeeds } from './feed';
import { createSignals } from './signals';
import { topic } from './topic';

/** With the workspace's id. */
const EVENTS_ADDED = topic<string>('events');

export function withEvents(app: OutboundApp): EventsApp {
  const signals = createSignals(app);
  const feeds = createFeeds(app);
  endAbandonedTransactions(app);
  const consumers = new Map<string, ReturnType<typeof createConsumer>>();
  signals.on(EVENTS_ADDED, (workspaceId) => workspaceId && feeds.wake(workspaceId));

  const events: Events = {
    append(tx, workspaceId, added, notable) {
      if (added.length === 0) return;
      const encoded = encodeEvents(added.map((event) => ({ ...event, workspaceId })));
      beforeCommit(tx, (last) => last.execute(sql`with ${appendingEvents(encoded)} select`));
      afterCommit(tx, () => events.announce(workspaceId, notable));
    },
    announce(workspaceId, notable = false) {
      signals.send(EVENTS_ADDED, workspaceId);
      if (notable) for (const consumer of consumers.values()) consumer.wake(workspaceId, notable === true);
    },
    follow: feeds.follow,
    consume: (name, about, handle) => void consumers.set(name, createConsumer(app, { name, about, handle })),
    consumerNames: () => [...consumers.keys()],
  };
  return { ...app, signals, events };
}
