import { type SQLWrapper, sql } from 'drizzle-orm';
import type postgres from 'postgres';
import type { Queryable } from './after-commit';

/** The least that a row takes apart from its text: its header, its columns of fixed size and its entries in indexes. */
const ROW_BYTES = 128;
/** A row counts in whole blocks, so that most updates leave the count as it is. */
const BLOCK_BYTES = 256;

/** The bytes that a workspace stores, before compression. It reads a few rows of `stored_bytes` for each table. */
export const storedBytesOf = (workspaceId: SQLWrapper | string) =>
  // Nested, or drizzle would leave out the column's table when it selects from one table only.
  sql`(select coalesce(sum(s.bytes), 0) from stored_bytes s where ${sql`s.workspace_id = ${workspaceId}`})`.mapWith(
    Number,
  );

const MERGED_AT_ONCE = 2000;

/** Merges some of the rows that closed connections left, which changes no sum. Returns whether there may be more. */
export async function mergeClosedWriters(db: Queryable): Promise<boolean> {
  const [row] = await db.execute<{ merged: number }>(sql`
    with closed as (
      delete from stored_bytes where ctid = any(array(
        select ctid from stored_bytes where writer <> 0 and writer not in (select pid from pg_stat_activity)
        limit ${MERGED_AT_ONCE} for update skip locked))
      returning workspace_id, table_name, bytes
    ), kept as (
      insert into stored_bytes as s select workspace_id, table_name, 0, sum(bytes) from closed group by 1, 2 order by 1, 2
      on conflict (workspace_id, table_name, writer) do update set bytes = s.bytes + excluded.bytes
    ) select count(*)::int as merged from closed`);
  return row?.merged === MERGED_AT_ONCE;
}

/**
 * Every table that belongs to a workspace, with the lengths of its columns. PostgreSQL knows that of a text without fetching
 * it. Left out are two things of fixed size that every commit writes: the event counter, and a run's counts of tasks.
 */
const TENANT_TABLES = `
  select c.relname as name,
    (select string_agg(format(' + coalesce(octet_length(%I%s), 0)', attname, case when atttypid <> 'bytea'::regtype then '::text' end), '' order by attname)
      from pg_attribute where attrelid = c.oid and attnum > 0 and attlen = -1 and atttypid <> 'int[]'::regtype and not attisdropped) as lengths,
    (select prosrc from pg_trigger t join pg_proc p on p.oid = t.tgfoid where tgrelid = c.oid and tgname = 'count_insert') as installed
  from pg_policy join pg_class c on c.oid = polrelid
  join pg_attribute a on a.attrelid = c.oid and a.attname = 'workspace_id'
  where polname = 'own_rows_only' and c.relname not in ('stored_bytes', 'event_counters', 'spending') order by name`;

type TenantTable = { name: string; lengths: string | null; installed: string | null };

function triggerBody(table: string, size: string) {
  const add = (rows: string) => `
    for change in select workspace_id, sum(size) as bytes from (${rows}) as changed group by 1 having sum(size) <> 0 loop
      insert into stored_bytes as s values (change.workspace_id, '${table}', pg_backend_pid(), change.bytes)
      on conflict (workspace_id, table_name, writer) do update set bytes = s.bytes + excluded.bytes;
    end loop;`;
  const added = `select workspace_id, ${size} as size from added`;
  const removed = `select workspace_id, -(${size}) as size from removed`;
  return `declare change record; begin
    if tg_op = 'INSERT' then if exists (table added) then ${add(added)} end if;
    elsif tg_op = 'UPDATE' then ${add(`${added} union all ${removed}`)}
    else ${add(removed)}
    end if;
    return null;
  end`;
}

/**
 * Gives each tenant table the triggers that keep `stored_bytes` exact, in the transaction of every write. They run once a
 * statement, not once a row. A table that is new, or whose columns have changed, is counted here while its writers wait.
 */
export async function countStoredBytes(connection: postgres.Sql): Promise<void> {
  for (const { name, lengths, installed } of await connection.unsafe<TenantTable[]>(TENANT_TABLES)) {
    const size = `(${ROW_BYTES + BLOCK_BYTES - 1}${lengths ?? ''}) / ${BLOCK_BYTES} * ${BLOCK_BYTES}`;
    const body = triggerBody(name, size);
    if (body === installed) continue;
    const trigger = (
      event: string,
      rows: string,
    ) => `create or replace trigger count_${event} after ${event} on "${name}"
      referencing ${rows} for each statement execute function count_${name}();`;
    // Statements that are sent together are one transaction.
    await connection.unsafe(`
      lock table "${name}" in share row exclusive mode;
      create or replace function count_${name}() returns trigger language plpgsql as $$${body}$$;
      ${trigger('insert', 'new table as added')}
      ${trigger('delete', 'old table as removed')}
      ${lengths ? trigger('update', 'old table as removed new table as added') : ''}
      delete from stored_bytes where table_name = '${name}';
      insert into stored_bytes select workspace_id, '${name}', 0, sum(${size}) from "${name}" group by 1`);
  }
}
