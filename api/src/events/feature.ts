import type { Transaction } from '@belfry/db';
import type { OutboundApp } from '../outbound/feature';
import type { createFeeds } from './feed';
import type { Signals } from './signals';
import type { Consumer, NewEvent } from './types';

export interface Events {
  /** They are written just before the commit, since that locks the workspace's counter. Readers are woken after it. */
  append(tx: Transaction, workspaceId: string, events: NewEvent[], notable?: boolean | 'routine'): void;
  /**
   * For the commit loop, which appends events in its own statement. Wakes followers, and consumers too if an event was
   * notable. For a `routine` one, such as a success, a busy consumer may wait a moment to read more at once.
   */
  announce(workspaceId: string, notable?: boolean | 'routine'): void;
  /** The events of one kind after the cursor (default: now), in order. Followers that keep up get the same objects. */
  follow: ReturnType<typeof createFeeds>['follow'];
  /**
   * Hands over each workspace's notable events in order, in the transaction that advances the consumer's cursor.
   * A page that fails is tried smaller. An event that keeps failing is set aside, and reported as trouble with `about`.
   */
  consume(name: string, about: string, handle: Consumer['handle']): void;
  consumerNames(): string[];
}

export interface EventsApp extends OutboundApp {
  signals: Signals;
  events: Events;
}
