import type { Transaction } from '@belfry/db';
import type { ClassType } from 'type-graphql';
import type { SchedulesApp } from '../../triggers/feature';
import { ChannelResolver } from './channel.resolver';
import { ContactResolver } from './contact.resolver';
import { loadDestinations } from './destinations';
import { InboxResolver } from './inbox.resolver';
import { createOutbox } from './outbox';
import { NotificationEventResolver, NotificationResolver, RecordResolver } from './record.resolver';
import { NotificationSettingsResolver } from './settings.resolver';
import { TopicResolver } from './topic.resolver';
import type { DeleteHook, DeliveredHook, Destinations, Drop, NewRecord, RecordRow, SettingsHook } from './types';
import { writeRecords } from './write';

export interface Delivery {
  /** Read afresh, in a fixed number of statements: call it once for a batch of decisions. */
  destinations(tx: Transaction, workspaceId: string): Promise<Destinations>;
  /**
   * Inserts the records, in order, then applies the drops. It appends their events, so make it the transaction's last
   * write, and call `afterCommit` then, which starts the delivery of the PENDING ones.
   */
  write(
    tx: Transaction,
    workspaceId: string,
    records: NewRecord[],
    drops?: Drop[],
  ): Promise<{ rows: RecordRow[]; afterCommit(): void }>;
  /** Runs first in the transaction that marks records SENT or FAILED, before it locks them. It can hear of one twice. */
  onDelivered(hook: DeliveredHook): void;
  onDelete(hook: DeleteHook): void;
  beforeDelete: DeleteHook;
  /** Runs in the transaction that changes the workspace's throttle or carriers. */
  onSettingsChange(hook: SettingsHook): void;
  settingsHooks: readonly SettingsHook[];
  /** Call it after a commit that made these records PENDING. */
  wake(rows: Pick<RecordRow, 'workspaceId' | 'address' | 'medium'>[]): void;
}

export interface DeliveryApp extends SchedulesApp {
  delivery: Delivery;
}

export function withDelivery(app: SchedulesApp): DeliveryApp {
  const deliveredHooks: DeliveredHook[] = [];
  const deleteHooks: DeleteHook[] = [];
  const settingsHooks: SettingsHook[] = [];
  const outbox = createOutbox(app, deliveredHooks);

  const delivery: Delivery = {
    destinations: (tx, workspaceId) => loadDestinations(app, tx, workspaceId),
    async write(tx, workspaceId, records, drops = []) {
      const { rows, dropped } = await writeRecords(app, tx, workspaceId, records, drops);
      return {
        rows,
        afterCommit() {
          if (rows.length + dropped.length > 0) app.events.announce(workspaceId);
          outbox.kick([...dropped, ...rows.filter(({ status }) => status === 'PENDING')]);
        },
      };
    },
    onDelivered: (hook) => void deliveredHooks.push(hook),
    onDelete: (hook) => void deleteHooks.push(hook),
    async beforeDelete(tx, workspaceId, target) {
      for (const hook of deleteHooks) await hook(tx, workspaceId, target);
    },
    onSettingsChange: (hook) => void settingsHooks.push(hook),
    settingsHooks,
    wake: outbox.kick,
  };
  return { ...app, delivery };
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
