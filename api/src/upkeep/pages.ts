import type { Queryable } from '@belfry/db';
import { and, type SQL, sql } from 'drizzle-orm';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import { columnsOf, keyIs, keyOf, type Row } from './tables';

const PAGE_ROWS = 500;
/** What is read is parsed on the main thread. */
const READ_BYTES = 256 * 1024;
export const DELETED_BYTES = 4 * 1024 * 1024;

/** The size of a row's columns that have no fixed size. PostgreSQL knows that of a text without fetching it. */
function sizeOf(columns: PgColumn[]) {
  const lengths = columns
    .filter((column) => /^(text|bytea|json)|\[\]$/.test(column.getSQLType()))
    .map((column) => sql` + coalesce(octet_length(${column}::text), 0)`);
  return sql`0${sql.join(lengths)}`;
}

/**
 * The rows after `after`, in the order of the key, which they always include. One row may hold megabytes, so their sizes
 * are read first. A page has at least one row, however large.
 */
export async function readPage(db: Queryable, table: PgTable, columns: PgColumn[], wanted: SQL, after?: Row) {
  const key = keyOf(table);
  const select = (fields: Record<string, PgColumn | SQL>, limit: number): Promise<Row[]> =>
    db
      .select(fields)
      .from(table)
      .where(and(wanted, after && keyIs(table, '>', after)))
      .orderBy(...key)
      .limit(limit);

  let bytes = 0;
  const fitting = (await select({ size: sizeOf(columns) }, PAGE_ROWS)).filter(({ size }) => {
    bytes += Number(size);
    return bytes <= READ_BYTES;
  });
  return select(Object.fromEntries([...key, ...columns].map((column) => [column.name, column])), fitting.length || 1);
}

/** Deletes up to `most` of the rows that match, and fewer if they are large. Says whether there may be more. */
export async function deletePage(db: Queryable, table: PgTable, matching: SQL | undefined, most: number) {
  const [{ found, deleted } = { found: 0, deleted: 0 }] = await db.execute<{ found: number; deleted: number }>(sql`
    with found as (
      select ctid as place, ${sizeOf(columnsOf(table))} as size from ${table} where ${matching ?? sql`true`}
      limit ${most} for update skip locked
    ), deleted as (
      delete from ${table} where ctid = any(array(
        select place from (select place, sum(size) over (rows unbounded preceding) - size as before from found) sized
        where before < ${DELETED_BYTES}))
      returning 1
    ) select (select count(*) from found)::int as found, (select count(*) from deleted)::int as deleted`);
  return { deleted, more: deleted > 0 && (found === most || deleted < found) };
}
