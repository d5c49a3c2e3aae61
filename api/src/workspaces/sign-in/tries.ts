import { tries } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import { formatDuration } from '../../definition/duration';
import { limitExceeded } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import { hashOf } from '../secrets/vault';

export interface Allowance {
  /** Completes "Too many …". */
  of: string;
  most: number;
  withinMs: number;
}

const keyOf = (allowance: Allowance, who: string) => hashOf(`${allowance.of}\n${who}`);

/** Counts one try by `who`, over all servers, and refuses it past the allowance. */
export async function countTry({ database, clock }: Runtime, allowance: Allowance, who: string): Promise<void> {
  const now = clock.now();
  const lapsed = sql`${tries.expiresAt} <= ${new Date(now).toISOString()}`;
  const [row] = await database.db
    .insert(tries)
    .values({ key: keyOf(allowance, who), count: 1, expiresAt: now + allowance.withinMs })
    .onConflictDoUpdate({
      target: tries.key,
      set: {
        count: sql`case when ${lapsed} then 1 else ${tries.count} + 1 end`,
        expiresAt: sql`case when ${lapsed} then excluded.expires_at else ${tries.expiresAt} end`,
      },
    })
    .returning();
  if (!row || row.count <= allowance.most) return;
  const wait = formatDuration(Math.ceil((row.expiresAt - now) / 60_000) * 60_000);
  throw limitExceeded(`Too many ${allowance.of}. Try again in ${wait}.`);
}

/** A try is counted before its result is known, so that many at once gain nothing. One that was right is given back. */
export async function refundTry({ database }: Runtime, allowance: Allowance, who: string): Promise<void> {
  await database.db
    .update(tries)
    .set({ count: sql`greatest(${tries.count} - 1, 0)` })
    .where(eq(tries.key, keyOf(allowance, who)));
}

export async function forgetTries({ database }: Runtime, allowance: Allowance, who: string): Promise<void> {
  await database.db.delete(tries).where(eq(tries.key, keyOf(allowance, who)));
}
