import { epochMsText } from '@belfry/db';
import { type Column, getTableColumns, getTableName, type SQL, sql, type Table } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';

// Rows that are written or read in bulk cross as one JSON value. The SQL for it is made from the drizzle
// definitions, so that a column is listed once. Instants cross as milliseconds.

const isInstant = (column: Column) => column.getSQLType().startsWith('timestamp');
const isCustom = (column: Column, type: string) =>
  column.columnType === 'PgCustomColumn' && column.getSQLType() === type;
const isJsonText = (column: Column) => isCustom(column, 'text');

function columnsOf(table: Table) {
  return Object.entries(getTableColumns(table)).map(([key, column]) => ({
    key: `"${key}"`,
    name: `"${toSnakeCase(key)}"`,
    column,
  }));
}

/**
 * The SQL on either side of a parameter that holds a JSON array of rows, which selects them as the table's.
 * The column `listed` crosses as a list, and its row stands for one row with each value.
 */
function selectAround(table: Table, listed?: Column): [string, string] {
  const columns = columnsOf(table).map(({ key, name, column }) => {
    const type = column.getSQLType();
    if (column === listed) return { value: `unnest(${key}) as ${name}`, field: `${key} ${type}[]` };
    if (isInstant(column)) return { value: `to_timestamp(${key} / 1000) as ${name}`, field: `${key} float8` };
    return { value: `${key} as ${name}`, field: `${key} ${type}` };
  });
  return [
    `select ${columns.map(({ value }) => value)} from json_to_recordset(`,
    `::text::json) as (${columns.map(({ field }) => field)})`,
  ];
}

/** The same, to insert them in their order. */
export function insertAround(table: Table, listed?: Column): [string, string] {
  const [before, after] = selectAround(table, listed);
  return [`insert into ${getTableName(table)} as old (${columnsOf(table).map(({ name }) => name)}) ${before}`, after];
}

const withRows =
  (around: typeof selectAround) =>
  <T extends Table>(table: T, rows: Partial<T['$inferSelect']>[]): SQL => {
    const [before, after] = around(table);
    const json = Object.entries(getTableColumns(table)).filter(
      ([, column]) => isJsonText(column) || isCustom(column, 'jsonb'),
    );
    const encoded = rows.map((row) => {
      const fields: Record<string, unknown> = { ...row };
      for (const [key, column] of json) {
        if (fields[key] == null) continue;
        const text = String(column.mapToDriverValue(fields[key]));
        fields[key] = isJsonText(column) ? text : JSON.parse(text);
      }
      return fields;
    });
    return sql`${sql.raw(before)}${JSON.stringify(encoded)}${sql.raw(after)}`;
  };

/** One statement for any number of rows, several times cheaper than `.values()`. A missing column is null, not its default. */
export const insertRows = withRows(insertAround);
export const selectRows = withRows(selectAround);

export const overwriting = (keys: string[]) => keys.map(toSnakeCase).map((name) => `"${name}" = excluded."${name}"`);

/**
 * A select list that gives what drizzle would, but with no shape decoded, for rows of `alias` that are aggregated as JSON.
 * `wrapped` gives some columns another expression.
 */
export function selectList(
  table: Table,
  alias: string,
  wrapped: Record<string, (value: string) => string> = {},
): string {
  return columnsOf(table)
    .map(({ key, name, column }) => {
      if (isInstant(column)) return `${epochMsText(`${alias}.${name}`)} as ${key}`;
      const value = `${alias}.${name}${isJsonText(column) ? '::json' : ''}`;
      return `${wrapped[JSON.parse(key)]?.(value) ?? value} as ${key}`;
    })
    .join(', ');
}
