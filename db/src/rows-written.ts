import type { PostgresJsSession } from 'drizzle-orm/postgres-js';
import type postgres from 'postgres';
import type { Transaction } from './after-commit';

const WRITES = new Set(['INSERT', 'UPDATE', 'DELETE']);

/** Tells `count` how many rows each further statement of this transaction writes, as PostgreSQL's answer says. */
export function onRowsWritten(tx: Transaction, count: (rows: number) => void) {
  const { client } = tx._.session as PostgresJsSession<postgres.Sql, never, never>;
  const { unsafe } = client;
  const observe = (result: postgres.RowList<[]>) => WRITES.has(result.command) && count(result.count);
  Object.assign(client, {
    unsafe(...args: Parameters<typeof unsafe>) {
      const query = unsafe(...args);
      // The query's own `then` would send it, before drizzle has said in what form it wants the rows.
      Promise.prototype.then.call(query, observe, () => {});
      return query;
    },
  });
}
