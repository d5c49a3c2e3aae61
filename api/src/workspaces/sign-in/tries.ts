import { tries } from '@belfry/db';
import { eq, sql } from 'drizzle-orm';
import { formatDuration } from '../../definition/duration';
import { limitExceeded } from '../../runtime/errors';
import type { Runtime } from '../../runtime/runtime';
import { hashOf } from '../secrets/vault';

/** A limit on how often something may be tried, such as a password. It is counted in the database, over all servers. */
export interface TryLimit {
  /** Completes "Too many …". */
  of: string;
  most: number;
  withinMs: number;
}

const keyOf = (limit: TryLimit, who: string) => hashOf(`${limit.of}\n${who}`);

/** Counts one try by `who`, over all servers, and refuses it past the limit. */
export async function countTry(
  { database, clock }: Pick<Runtime, 'clock' | 'database'>,
  limit: TryLimit,
  who: string,
): Promise<void> {
  const now = clock.now();
  const lapsed = sql`${tries.expiresAt} <= ${new Date(now).toISOString()}`;
  const [row] = await database.db
    .insert(tries)
    .values({ key: keyOf(limit, who), count: 1, expiresAt: now + limit.withinMs })
    .onConflictDoUpdate({
      target: tries.key,
      set: {
        count: sql`case when ${lapsed} then 1 else ${tries.count} + 1 end`,
        expiresAt: sql`case when ${lapsed} then excluded.expires_at else ${tries.expiresAt} end`,
      },
    })
    .returning();
  if (!row || row.count <= limit.most) return;
  const wait = formatDuration(Math.ceil((row.expiresAt - now) / 60_000) * 60_000);
  throw limitExceeded(`Too many ${limit.of}. Try again in ${wait}.`);
}

/** Gives back a try that succeeded. Tries are counted before their result is known, so parallel guesses gain nothing. */
export async function refundTry({ database }: Pick<Runtime, 'database'>, limit: TryLimit, who: string): Promise<void> {
  await database.db
    .update(tries)
    .set({ count: sql`greatest(${tries.count} - 1, 0)` })
    .where(eq(tries.key, keyOf(limit, who)));
}

export async function forgetTries(
  { database }: Pick<Runtime, 'database'>,
  limit: TryLimit,
  who: string,
): Promise<void> {
  await database.db.delete(tries).where(eq(tries.key, keyOf(limit, who)));
}
