import { sql } from 'drizzle-orm';
import { bigint, boolean, index, pgTable, primaryKey, text, uuid } from 'drizzle-orm/pg-core';
import { instant, jsonText, ownRowsOnly, workspaceId } from './columns';

const position = () => bigint({ mode: 'number' }).notNull();

export const events = pgTable(
  'events',
  {
    workspaceId: workspaceId(),
    /** Without gaps, and in commit order within the workspace. */
    position: position(),
    at: instant().notNull(),
    kind: text().notNull(),
    /** Whether consumers, such as the notifier, read this event. Subscriptions get every event. */
    notable: boolean().notNull(),
    data: jsonText<unknown>().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.position] }),
    index('events_notable').on(t.workspaceId, t.position).where(sql`notable`),
    ownRowsOnly(),
  ],
);

/**
 * A writer increments its workspace's counter last, and holds that row's lock until it commits. So positions are in
 * commit order.
 */
export const eventCounters = pgTable(
  'event_counters',
  {
    workspaceId: workspaceId().primaryKey(),
    position: position(),
    /** No notable event comes after this position. */
    notablePosition: position(),
  },
  () => [ownRowsOnly()],
);

export const eventCursors = pgTable(
  'event_cursors',
  { workspaceId: workspaceId(), consumer: text().notNull(), position: position() },
  (t) => [primaryKey({ columns: [t.workspaceId, t.consumer] }), ownRowsOnly()],
);

/**
 * One row for each server. After losing its connection during a commit, a server reads it to learn whether the commit
 * succeeded.
 */
export const lastCommits = pgTable('last_commits', {
  serverId: uuid().primaryKey(),
  batch: position(),
  at: instant().notNull(),
});
