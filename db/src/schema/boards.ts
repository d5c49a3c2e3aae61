import { pgTable, primaryKey, text, uniqueIndex, uuid } from 'drizzle-orm/pg-core';
import { ownRowsOnly, version, workspaceId } from './columns';

export const boards = pgTable(
  'boards',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    jobs: text().array().notNull(),
    tags: text().array().notNull(),
    /** The link works for as long as this row of `tokens` exists. */
    tokenId: uuid().notNull(),
    /** The token's secret, kept so that an admin can copy the link again. */
    sealedToken: text().notNull(),
    version: version(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('boards_name').on(t.workspaceId, t.name),
    ownRowsOnly(),
  ],
);
