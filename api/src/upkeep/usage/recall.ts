import { spending } from '@belfry/db';
import { and, eq, gte } from 'drizzle-orm';
import type { Runtime } from '../../runtime/runtime';
import { PERIODS, stretchAt } from './periods';

/** Starts the meter from what each workspace spent in the last minute, so that a restart does not make a heavy one light. */
export async function recallSpending({ meter, clock, database }: Pick<Runtime, 'meter' | 'clock' | 'database'>) {
  const stretches = await database.reserved
    .select()
    .from(spending)
    .where(and(eq(spending.period, 'minute'), gte(spending.startsAt, stretchAt('minute', clock.now()).since)));
  for (const stretch of stretches) meter.recall(stretch.workspaceId, stretch, PERIODS.minute.stretchMs);
}
