import { sql } from 'drizzle-orm';
import { bigint, index, integer, pgTable, primaryKey, text, uniqueIndex, uuid } from 'drizzle-orm/pg-core';
import { instant, ownRowsOnly, workspaceId } from './columns';

/** One row for each start of a worker. A built-in worker belongs to no workspace, and has the nil UUID for one. */
export const workers = pgTable(
  'workers',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    /** The only token that may send this worker's heartbeats and results. */
    tokenId: text(),
    queues: text().array().notNull(),
    /** What it can run, such as `process` or `http`. */
    capabilities: text().array().notNull(),
    slots: integer().notNull(),
    leaseMs: integer().notNull(),
    state: text().$type<'ONLINE' | 'DRAINING' | 'STOPPED' | 'LOST'>().notNull(),
    /** This time and the next are by the database's clock, since that is the only one that all servers share. */
    startedAt: instant().notNull(),
    seenAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('workers_id').on(t.id),
    index('workers_leased').on(t.workspaceId).where(sql`state in ('ONLINE', 'DRAINING')`),
    ownRowsOnly(),
  ],
);

/** An attempt's log, with secrets masked. Chunks are only ever appended, and each holds whole characters. */
export const logChunks = pgTable(
  'log_chunks',
  {
    workspaceId: workspaceId(),
    runId: uuid().notNull(),
    task: text().notNull(),
    attempt: integer().notNull(),
    /** The chunk's offset in the log and its size, in bytes of UTF-8. */
    start: integer().notNull(),
    size: integer().notNull(),
    /** How much of the worker's own text is stored with this chunk, so that a worker can resume at any server. */
    consumed: bigint({ mode: 'number' }).notNull(),
    text: text().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.runId, t.task, t.attempt, t.start] }), ownRowsOnly()],
);
