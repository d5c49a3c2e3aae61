import { afterCommit, type Transaction } from '@belfry/db';
import type { ClassType } from 'type-graphql';
import type { RunsApp } from '../../runs/feature';
import { ChannelResolver } from './channel.resolver';
import { ContactResolver } from './contact.resolver';
import { loadDestinations } from './destinations';
import { InboxResolver } from './inbox.resolver';
import { createOutbox } from './outbox';
import { NotificationEventResolver, NotificationResolver, RecordResolver } from './record.resolver';
import { NotificationSettingsResolver } from './settings.resolver';
import { TopicResolver } from './topic.resolver';
import type { Destinations, Drop, NewRecord, RecordRow } from './types';
import { writeRecords } from './write';

export interface Delivery {
  /** Read afresh, in a fixed number of statements: call it once for a batch of decisions. */
  destinations(tx: Transaction, workspaceId: string): Promise<Destinations>;
  /**
   * Inserts the records, in order, then applies the drops. It appends their events, so make it the transaction's last
   * write. The delivery of the PENDING ones starts after the commit.
   */
  write(tx: Transaction, workspaceId: string, records: NewRecord[], drops?: Drop[]): Promise<RecordRow[]>;
  /** Has the outbox look at the addresses of these records, once `tx` has committed. */
  wake(tx: Transaction, rows: Pick<RecordRow, 'workspaceId' | 'address' | 'medium'>[]): void;
}

export interface DeliveryApp extends RunsApp {
  delivery: Delivery;
}

export function withDelivery(below: RunsApp): DeliveryApp {
  const delivery: Delivery = {
    destinations: (tx, workspaceId) => loadDestinations(below, tx, workspaceId),
    async write(tx, workspaceId, records, drops = []) {
      const { rows, dropped } = await writeRecords(below, tx, workspaceId, records, drops);
      delivery.wake(tx, [...dropped, ...rows.filter(({ status }) => status === 'PENDING')]);
      return rows;
    },
    wake: (tx, rows) => afterCommit(tx, () => outbox.kick(rows)),
  };
  const app = { ...below, delivery };
  const outbox = createOutbox(app);
  return app;
}

export const deliveryResolvers: ClassType[] = [
  ChannelResolver,
  TopicResolver,
  NotificationSettingsResolver,
  ContactResolver,
  RecordResolver,
  NotificationResolver,
  NotificationEventResolver,
  InboxResolver,
];
