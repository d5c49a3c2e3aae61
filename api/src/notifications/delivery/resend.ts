import { channels, records, type Transaction } from '@belfry/db';
import { and, eq, gt } from 'drizzle-orm';
import { conflict, notFound } from '../../runtime/errors';
import type { Access } from '../../workspaces/access/access';
import { can } from '../channels/catalogue';
import type { DeliveryApp } from './feature';
import { withId } from './record-queries';
import { GIVE_UP_AFTER } from './retry';
import type { RecordRow } from './types';
import { recordEvents } from './write';

/** An alert that is opened after its resolve was sent would stay open for ever. */
async function refuseIfResolved(tx: Transaction, { workspaceId, id, medium, incidentId, channelId }: RecordRow) {
  if (!can(medium, 'keepsAlertsOpen') || !incidentId || !channelId) return;
  const resolves = and(
    eq(records.workspaceId, workspaceId),
    eq(records.incidentId, incidentId),
    eq(records.channelId, channelId),
    eq(records.kind, 'RECOVERY'),
    gt(records.id, id),
  );
  if ((await tx.$count(records, resolves)) > 0)
    throw conflict('Its incident is over, so the service would open an alert that nothing resolves.');
}

/** Puts a FAILED record back in the outbox for another 24 hours, under the same id. */
export function resend(
  app: Pick<DeliveryApp, 'clock' | 'delivery' | 'events'>,
  access: Access,
  id: string,
): Promise<RecordRow> {
  const workspaceId = access.workspace.id;
  const now = app.clock.now();
  const where = and(eq(records.workspaceId, workspaceId), withId(records.id, id));
  return access.change({ action: 'resendNotification', target: `record:${id}` }, async (tx) => {
    const [row] = await tx.select().from(records).where(where).for('update');
    if (!row) throw notFound('record', id);
    if (row.status !== 'FAILED')
      throw conflict(`Only a FAILED record can be sent again, and this one is ${row.status}.`);
    await refuseIfResolved(tx, row);
    const changes = { status: 'PENDING' as const, reason: null, dueAt: now, giveUpAt: now + GIVE_UP_AFTER };
    await tx.update(records).set(changes).where(where);
    // A resolve uses the config that opened the alert, so it needs no channel.
    if (row.channelId && !(can(row.medium, 'keepsAlertsOpen') && row.kind === 'RECOVERY')) {
      const revived = await tx
        .update(channels)
        .set({ gone: false })
        .where(and(eq(channels.workspaceId, workspaceId), eq(channels.id, row.channelId)));
      if (revived.count === 0) throw conflict(`The channel that it went by, for ${row.destination}, was deleted.`);
    }
    app.events.append(tx, workspaceId, recordEvents([{ ...row, ...changes }], now));
    app.delivery.wake(tx, [row]);
    return { ...row, ...changes };
  });
}
