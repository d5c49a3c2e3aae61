import { afterCommit, type Transaction } from '@belfry/db';
import type { Resolvers } from '../../graphql/resolvers';
import type { RunsApp } from '../../runs/feature';
import { ChannelResolver } from './channel.resolver';
import { lanesOf, type OutboxLane } from './claim';
import { ContactResolver } from './contact.resolver';
import { loadDestinations } from './destinations';
import type { Delivery, DeliveryApp } from './feature';
import { InboxResolver } from './inbox.resolver';
import { createOutbox } from './outbox';
import { NotificationEventResolver, NotificationResolver, RecordResolver } from './record.resolver';
import { NotificationSettingsResolver } from './settings.resolver';
import { TopicResolver } from './topic.resolver';
import { writeRecords } from './write';

export function withDelivery(below: RunsApp): DeliveryApp {
  const delivery: Delivery = {
    destinations: (tx, workspaceId) => loadDestinations(below, tx, workspaceId),
    async write(tx, workspaceId, records, drops = []) {
      const { rows, dropped } = await writeRecords(below, tx, workspaceId, records, drops);
      delivery.wake(tx, [...dropped, ...rows.filter(({ status }) => status === 'PENDING')]);
      return rows;
    },
    wake: (tx, rows) => kickAfter(tx, lanesOf(rows)),
  };
  const app = { ...below, delivery };
  const outbox = createOutbox(app);
  const kickAfter = (tx: Transaction, lanes: OutboxLane[]) => afterCommit(tx, () => outbox.kick(lanes));
  return app;
}

export const deliveryResolvers: Resolvers<DeliveryApp> = [
  ChannelResolver,
  TopicResolver,
  NotificationSettingsResolver,
  ContactResolver,
  RecordResolver,
  NotificationResolver,
  NotificationEventResolver,
  InboxResolver,
];
