import * as schema from '@belfry/db';
import { getTableColumns, is, type SQL, sql } from 'drizzle-orm';
import { getTableConfig, type PgColumn, PgTable } from 'drizzle-orm/pg-core';

export type TenantTable = PgTable & { workspaceId: PgColumn };
export type Row = Record<string, unknown>;

/** Read from the schema, so that a new table is exported, erased and re-encrypted without anyone remembering to. */
export const allTables = Object.values<unknown>(schema).filter((value) => is(value, PgTable));
/** The count of stored bytes comes last, since erasing any other table writes to it. */
export const tenantTables = [
  ...allTables.filter((table): table is TenantTable => 'workspaceId' in table && table !== schema.storedBytes),
  schema.storedBytes,
];

export const columnsOf = (table: PgTable): PgColumn[] => Object.values(getTableColumns(table));
export const isSealed = ({ name }: PgColumn) => name.startsWith('sealed');

export function keyOf(table: PgTable): PgColumn[] {
  const columns = columnsOf(table);
  const [composite] = getTableConfig(table).primaryKeys;
  if (!composite) return columns.filter(({ primary }) => primary);
  return composite.columns.flatMap(({ name }) => columns.filter((column) => column.name === name));
}

/** Compares the table's whole key with a row's. */
export function keyIs(table: PgTable, operator: '=' | '>', row: Row): SQL {
  const key = keyOf(table);
  return sql`${key} ${sql.raw(operator)} ${key.map((column) => sql.param(row[column.name], column))}`;
}
