import { afterCommit, type Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { OutboundApp } from '../outbound/feature';
import { endAbandonedTransactions } from './abandoned';
import { appendingEvents, encodeEvents } from './append';
import { type Consumer, createConsumer } from './consumer';
import { createFeeds } from './feed';
import { createSignals, type Signals } from './signals';
import type { NewEvent } from './types';

export interface Events {
  /** Make it the transaction's last write, since it locks the workspace's counter. They are announced after the commit. */
  append(tx: Transaction, workspaceId: string, events: NewEvent[], notable?: boolean | 'routine'): Promise<void>;
  /**
   * For the commit loop, which appends events in its own statement. Wakes followers, and consumers too if an event was
   * notable. A busy consumer gathers `routine` ones for a moment.
   */
  announce(workspaceId: string, notable?: boolean | 'routine'): void;
  /** The events of one kind after the cursor (default: now), in order. Followers that keep up get the same objects. */
  follow: ReturnType<typeof createFeeds>['follow'];
  /** Hands over each workspace's notable events in order, in the transaction that advances the consumer's cursor. */
  consume(name: string, about: string, handle: Consumer['handle']): void;
  consumerNames(): string[];
}

export interface EventsApp extends OutboundApp {
  signals: Signals;
  events: Events;
}

export function withEvents(app: OutboundApp): EventsApp {
  const signals = createSignals(app);
  const feeds = createFeeds(app);
  endAbandonedTransactions(app);
  const consumers = new Map<string, ReturnType<typeof createConsumer>>();
  signals.on('events', (workspaceId) => workspaceId && feeds.wake(workspaceId));

  const events: Events = {
    async append(tx, workspaceId, added, notable) {
      if (added.length === 0) return;
      const encoded = encodeEvents(added.map((event) => ({ ...event, workspaceId })));
      await tx.execute(sql`with ${appendingEvents(encoded)} select`);
      afterCommit(tx, () => events.announce(workspaceId, notable));
    },
    announce(workspaceId, notable = false) {
      signals.send('events', workspaceId);
      if (notable) for (const consumer of consumers.values()) consumer.wake(workspaceId, notable === true);
    },
    follow: feeds.follow,
    consume: (name, about, handle) => void consumers.set(name, createConsumer(app, { name, about, handle })),
    consumerNames: () => [...consumers.keys()],
  };
  return { ...app, signals, events };
}
