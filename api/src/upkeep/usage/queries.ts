import { jobs, type Queryable, spending, storedBytesOf, workspaces } from '@belfry/db';
import { and, between, desc, eq, isNull, type SQL, sql } from 'drizzle-orm';
import { notDeleted } from '../../workspaces/directory';
import { type Period, stretchAt } from './periods';

export type Measure = 'processorMs' | 'memoryBytes' | 'rowsWritten' | 'storedBytes' | 'slotsPerHour';

interface UsageFilter {
  period: Period;
  now: number;
  where?: SQL;
  orderBy?: Measure;
  offset?: number;
  limit: number;
}

/** Workspaces with their use, the highest first. */
export function readUsage(db: Queryable, { period, now, where, orderBy, offset = 0, limit }: UsageFilter) {
  const { since } = stretchAt(period, now);
  const spent = db
    .select({
      processorMs: sql`sum(${spending.processorMs})`.as('processor_ms'),
      byteSeconds: sql`sum(${spending.byteSeconds})`.as('byte_seconds'),
      rowsWritten: sql`sum(${spending.rowsWritten})`.as('rows_written'),
    })
    .from(spending)
    .where(
      and(eq(spending.workspaceId, workspaces.id), eq(spending.period, period), between(spending.startsAt, since, now)),
    )
    .as('spent');
  const slots = db
    .select({ sum: sql`sum(${jobs.slotsPerHour})` })
    .from(jobs)
    .where(and(eq(jobs.workspaceId, workspaces.id), isNull(jobs.deletedAt)));
  const whole = (value: SQL) => sql<number>`round(coalesce(${value}, 0))::float8`;
  const measures: Record<Measure, SQL<number>> = {
    processorMs: whole(sql`${spent.processorMs}`),
    memoryBytes: whole(sql`${spent.byteSeconds} / ${(now - since) / 1000}`),
    rowsWritten: whole(sql`${spent.rowsWritten}`),
    storedBytes: whole(storedBytesOf(workspaces.id)),
    slotsPerHour: whole(sql`${slots}`),
  };
  return db
    .select({ workspace: workspaces, ...measures })
    .from(workspaces)
    .crossJoinLateral(spent)
    .where(and(notDeleted, where))
    .orderBy(desc(measures[orderBy ?? 'processorMs']), workspaces.slug)
    .offset(offset)
    .limit(limit);
}
