import { eventCounters, events, type Queryable } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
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

export async function eventsAfter(
  db: Queryable,
  workspaceId: string,
  position: number,
  only?: 'notable',
  most = EVENT_PAGE,
) {
  const rows = await db
    .select({
      workspaceId: events.workspaceId,
      position: events.position,
      at: events.at,
      kind: events.kind,
      data: events.data,
    })
    .from(events)
    .where(and(eq(events.workspaceId, workspaceId), gt(events.position, position), only && sql`${events.notable}`))
    .orderBy(events.position)
    .limit(most);
  return rows.map((row) => ({ ...row, data: EVENT_DATA[row.kind as EventKind].decode(row.data) }) as LoggedEvent);
}

/** The places of a page of notable events, without their data, which may be unreadable. */
export const notableAfter = (db: Queryable, workspaceId: string, position: number) =>
  db
    .select({ position: events.position, at: events.at })
    .from(events)
    .where(and(eq(events.workspaceId, workspaceId), gt(events.position, position), sql`${events.notable}`))
    .orderBy(events.position)
    .limit(EVENT_PAGE);
