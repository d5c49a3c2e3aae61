import type { Transaction } from '@belfry/db';
import { isCounted } from '../decide/delivered';
import type { JobOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import type { Delivered } from '../delivery/types';
import { lockNotifier } from './load';
import { notify } from './notify';

/**
 * Tells the rules which of their messages were sent or have failed. Call it before the records are locked, since others
 * take the notifier's lock first. It may be told of a record twice.
 */
export async function countDeliveries(app: DeliveryApp, tx: Transaction, workspaceId: string, records: Delivered[]) {
  const items = records.flatMap((record): JobOccurrence[] =>
    record.jobId && isCounted(record) ? [{ jobId: record.jobId, occurrence: { type: 'delivered', record } }] : [],
  );
  if (items.length === 0) return;
  await lockNotifier(tx, workspaceId);
  await notify(app, tx, workspaceId, items);
}
