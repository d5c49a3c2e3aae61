import { bigint, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { ownRowsOnly, workspaceId } from './columns';

/** What a workspace stores is the sum of its rows here. Triggers keep them: see `../stored-bytes.ts`. */
export const storedBytes = pgTable(
  'stored_bytes',
  {
    workspaceId: workspaceId(),
    tableName: text().notNull(),
    /** The process id of the connection that wrote them, so that no writer waits for another. 0 for those that have closed. */
    writer: integer().notNull(),
    /** Negative for a writer that has deleted more than it added. */
    bytes: bigint({ mode: 'number' }).notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.tableName, t.writer] }), ownRowsOnly()],
);

/** Where a workspace last stood against its storage quota. The server that changes the level tells the admins. */
export const storageStates = pgTable(
  'storage_states',
  {
    workspaceId: workspaceId().primaryKey(),
    level: text().$type<'ROOM' | 'NEARLY_FULL' | 'FULL' | 'RESERVE_SPENT'>().notNull(),
    timesFull: integer().notNull(),
    /** The bytes that it held when it last became full. Its reserve counts from there. */
    fullAt: bigint({ mode: 'number' }).notNull(),
  },
  () => [ownRowsOnly()],
);
