import { type AnyColumn, sql } from 'drizzle-orm';

const among = (type: 'uuid' | 'text') => (column: AnyColumn, values: Iterable<string>) =>
  sql`${column} = any(${sql.param([...new Set(values)])}::${sql.raw(type)}[])`;

/** `column = any(values)`. Unlike `inArray`, it sends one parameter however many values there are. */
export const amongIds = among('uuid');
export const amongNames = among('text');

/** Reads a `timestamptz` expression as an `instant` column would be read. It is pasted in, so never pass it input. */
export const epochMsText = (expression: string) => `round(date_part('epoch', ${expression}) * 1000)`;
export const epochMs = (expression: string) => sql.raw(epochMsText(expression));
