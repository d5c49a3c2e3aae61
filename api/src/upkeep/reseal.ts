import { type Database, instance, type Transaction } from '@belfry/db';
import { isNotNull, sql } from 'drizzle-orm';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import { cipherFor, signingKeyOf } from '../workspaces/secrets/vault';
import { readPage } from './pages';
import { allTables, columnsOf, isSealed, keyIs, type Row } from './tables';

async function rewrite(tx: Transaction, table: PgTable, column: PgColumn, reseal: (sealed: string) => string) {
  let count = 0;
  let page: Row[] = [];
  do {
    page = await readPage(tx, table, [column], isNotNull(column), page.at(-1));
    const changes = page.map((row) => ({ row, set: { [column.name]: reseal(String(row[column.name])) } }));
    await Promise.all(
      changes.map(({ row, set }) =>
        tx
          .update(table)
          .set(set)
          .where(keyIs(table, '=', row)),
      ),
    );
    count += page.length;
  } while (page.length > 0);
  return count;
}

/** Encrypts every sealed value with the new key, in one transaction. Returns how many: 0 if the key was changed already. */
export function resealAll({ db }: Database, oldKey: string, newKey: string): Promise<number> {
  const [from, to] = [cipherFor(oldKey), cipherFor(newKey)];
  return db.transaction(async (tx) => {
    // A server that starts from now on waits here, and then finds that its key is the wrong one.
    await tx.execute(sql`lock table ${instance}`);
    if (await signingKeyOf(tx, to).then(Boolean, () => false)) return 0;
    await signingKeyOf(tx, from);
    const others = await tx.execute(sql`
      select from pg_stat_activity
      where datname = current_database() and application_name = 'belfry' and pid <> pg_backend_pid()`);
    if (others.length > 0) {
      throw new Error('Stop every Belfry server on this database first: they would go on encrypting with the old key.');
    }
    let count = 0;
    for (const table of allTables) {
      for (const column of columnsOf(table).filter(isSealed)) {
        count += await rewrite(tx, table, column, (sealed) => to.seal(from.open(sealed)));
      }
    }
    return count;
  });
}
