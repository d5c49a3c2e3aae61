import { amongNames, lanes, records, type Transaction } from '@belfry/db';
import { and, eq, gt, inArray, isNotNull, type SQL, sql } from 'drizzle-orm';
import type { DeliveryApp } from './feature';
import { LEASE } from './retry';

/**
 * Ends every wait of the pending records that match `which`, because what made them fail has been mended: their
 * back-off, and their addresses' Retry-After, rate and digest. `alsoAt` is an address to free even if nothing waits there.
 */
export async function retryNow(
  { clock, delivery }: Pick<DeliveryApp, 'clock' | 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  which: SQL | undefined,
  alsoAt?: string,
) {
  const now = clock.now();
  const pending = and(eq(records.workspaceId, workspaceId), isNotNull(records.dueAt), which);
  const waiting = await tx
    .selectDistinct({ workspaceId: records.workspaceId, address: records.address, medium: records.medium })
    .from(records)
    .where(pending);
  const addresses = [...waiting.map(({ address }) => address), alsoAt].flatMap((address) => address ?? []);
  const own = eq(lanes.workspaceId, workspaceId);
  // In the order in which `claim` locks them.
  const locked = tx
    .select({ address: lanes.address })
    .from(lanes)
    .where(and(own, amongNames(lanes.address, addresses)))
    .orderBy(lanes.address)
    .for('update');
  const digestAt = sql`case when digest_at is not null then ${sql.param(now, lanes.digestAt)}::timestamptz end`;
  await tx
    .update(lanes)
    .set({ heldUntil: null, tried: [], digestAt })
    .where(and(own, inArray(lanes.address, locked)));
  // One that is due sooner may be in the middle of a try.
  await tx
    .update(records)
    .set({ dueAt: now })
    .where(and(pending, gt(records.dueAt, now + LEASE)));
  delivery.wake(tx, waiting);
}
