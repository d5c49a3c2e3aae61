import { doublePrecision, pgTable, primaryKey, smallint, text } from 'drizzle-orm/pg-core';
import { instant, jsonbOf, ownRowsOnly, workspaceId } from './columns';
import { ACTOR } from './workspaces';

/**
 * What a workspace spent on all servers in one stretch of time. Each period is a ring of such stretches, in which a new one
 * takes the place of the oldest, so the table does not grow.
 */
export const spending = pgTable(
  'spending',
  {
    workspaceId: workspaceId(),
    period: text().$type<'minute' | 'day'>().notNull(),
    place: smallint().notNull(),
    startsAt: instant().notNull(),
    processorMs: doublePrecision().notNull(),
    rowsWritten: doublePrecision().notNull(),
    /** The memory that it held, multiplied by how long it held it. */
    byteSeconds: doublePrecision().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.period, t.place] }), ownRowsOnly()],
);

/** It is apart from `workspaces`, whose row the workspace's own work can hold locked. */
export const suspensions = pgTable(
  'suspensions',
  {
    workspaceId: workspaceId().primaryKey(),
    reason: text().notNull(),
    suspendedBy: jsonbOf(ACTOR).notNull(),
    suspendedAt: instant().notNull(),
    /** The admins who have yet to be mailed. */
    untold: text().array().notNull(),
  },
  () => [ownRowsOnly()],
);
