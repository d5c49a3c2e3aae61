import { eventCursors, events } from '@belfry/db';
import { between, gte, sql } from 'drizzle-orm';
import type { Cleanup } from './cleanups';
import { inWorkspace, type RetentionScope } from './expiry';
import { DELETED_BYTES } from './pages';

/** Deletes from the start of the log only, so that it never has a gap, and never an event that a consumer has yet to read. */
export async function* deleteOldEvents(scope: RetentionScope, consumers: string[]): Cleanup {
  const { db } = scope;
  const cursors = await db.select().from(eventCursors).where(inWorkspace(eventCursors, scope));
  const readByAll = Math.min(
    ...consumers.map((name) => cursors.find(({ consumer }) => consumer === name)?.position ?? 0),
  );
  for (let from = 0; ; ) {
    const page = await db
      .select({
        position: events.position,
        at: events.at,
        notable: events.notable,
        size: sql<number>`octet_length(${events.data})`,
      })
      .from(events)
      .where(inWorkspace(events, scope, gte(events.position, from)))
      .orderBy(events.position)
      .limit(scope.rows);
    let bytes = 0;
    let last: number | undefined;
    for (const { position, at, notable, size } of page) {
      if (at >= scope.cutoff || (notable && position > readByAll) || bytes >= DELETED_BYTES) break;
      bytes += size;
      last = position;
    }
    if (last === undefined) return;
    const { count } = await db.delete(events).where(inWorkspace(events, scope, between(events.position, from, last)));
    from = last + 1;
    yield count;
  }
}
