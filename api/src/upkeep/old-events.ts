import { eventCursors, events } from '@belfry/db';
import { between, gte } from 'drizzle-orm';
import type { Cleanup } from './cleanups';
import { inWorkspace, type RetentionScope } from './expiry';

const STEP = 2000;

/** Deletes from the start of the log only, so that it never has a gap, and never an event that a consumer has yet to read. */
export async function* deleteOldEvents(scope: RetentionScope, consumers: string[]): Cleanup {
  const { db } = scope;
  const cursors = await db.select().from(eventCursors).where(inWorkspace(eventCursors, scope));
  const readByAll = Math.min(
    ...consumers.map((name) => cursors.find(({ consumer }) => consumer === name)?.position ?? 0),
  );
  for (let from = 0; ; ) {
    const page = await db
      .select({ position: events.position, at: events.at, notable: events.notable })
      .from(events)
      .where(inWorkspace(events, scope, gte(events.position, from)))
      .orderBy(events.position)
      .limit(STEP);
    const kept = page.findIndex(({ position, at, notable }) => at >= scope.cutoff || (notable && position > readByAll));
    const last = kept < 0 ? page.at(-1) : page[kept - 1];
    if (!last) return;
    await db.delete(events).where(inWorkspace(events, scope, between(events.position, from, last.position)));
    if (kept >= 0) return;
    from = last.position + 1;
    yield;
  }
}
