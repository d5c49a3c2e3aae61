import { eventCounters, events, type Queryable } from '@belfry/db';
import { and, eq, getTableColumns, gt, lt, min, sql } from 'drizzle-orm';
import { EVENT_DATA } from './shapes';
import type { EventKind, LoggedEvent } from './types';

export const EVENT_PAGE = 500;

/** The position of the workspace's latest committed event. */
export async function latestPosition(db: Queryable, workspaceId: string): Promise<number> {
  const [row] = await db
    .select({ position: eventCounters.position })
    .from(eventCounters)
    .where(eq(eventCounters.workspaceId, workspaceId));
  return row?.position ?? 0;
}

/** The same, with the oldest position that retention has left. */
export async function storedRange(db: Queryable, workspaceId: string) {
  const first = db
    .select({ position: min(events.position) })
    .from(events)
    .where(eq(events.workspaceId, workspaceId));
  const [row] = await db
    .select({ latest: eventCounters.position, oldest: sql<number | null>`(${first})` })
    .from(eventCounters)
    .where(eq(eventCounters.workspaceId, workspaceId));
  return { latest: row?.latest ?? 0, oldest: row?.oldest ?? Number.POSITIVE_INFINITY };
}

const { notable: _notable, ...eventColumns } = getTableColumns(events);

const decoded = (row: Omit<typeof events.$inferSelect, 'notable'>) =>
  ({ ...row, data: EVENT_DATA[row.kind as EventKind].decode(row.data) }) as LoggedEvent;

/** The events after a position that fill a page of about `bytes`, and at least one if there is any. Each comes with its size. */
export async function sizedEventsAfter(db: Queryable, workspaceId: string, position: number, bytes: number) {
  const size = sql<number>`octet_length(${events.data})`;
  const page = db
    .select({
      ...eventColumns,
      size: size.as('size'),
      before: sql<number>`sum(${size}) over (order by ${events.position} rows unbounded preceding) - ${size}`.as(
        'before',
      ),
    })
    .from(events)
    .where(and(eq(events.workspaceId, workspaceId), gt(events.position, position)))
    .orderBy(events.position)
    .limit(EVENT_PAGE)
    .as('page');
  const rows = await db.select().from(page).where(lt(page.before, bytes)).orderBy(page.position);
  const read = rows.map(({ size, before: _, ...row }) => ({ event: decoded(row), size }));
  return { read, isFull: read.length === EVENT_PAGE || read.reduce((sum, { size }) => sum + size, 0) >= bytes };
}

/** The places of a page of notable events, without their data, which may be unreadable. */
export const notableAfter = (db: Queryable, workspaceId: string, position: number) =>
  db
    .select({ position: events.position, at: events.at })
    .from(events)
    .where(and(eq(events.workspaceId, workspaceId), gt(events.position, position), sql`${events.notable}`))
    .orderBy(events.position)
    .limit(EVENT_PAGE);
