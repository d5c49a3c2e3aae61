import { sql } from 'drizzle-orm';
import { customType, integer, pgPolicy, uuid } from 'drizzle-orm/pg-core';
import type { Shape } from '../shapes';

/** A `timestamptz` that the code sees as milliseconds since the epoch, like every other instant in Belfry. */
export const instant = customType<{ data: number; driverData: string }>({
  dataType: () => 'timestamp (3) with time zone',
  toDriver: (ms) => new Date(ms).toISOString(),
  fromDriver: (text) => Date.parse(text),
});

/** JSON kept as text, for what users supply: unlike `jsonb`, it keeps key order, NUL and the string "123". */
export const jsonText = <T>(shape?: Shape<T>) =>
  customType<{ data: T; driverData: string }>({
    dataType: () => 'text',
    toDriver: (value) => JSON.stringify(shape ? shape.encode(value) : value),
    fromDriver: (text) => (shape ? shape.decode(JSON.parse(text)) : JSON.parse(text)),
  })();

/** A `jsonb` column that is written and read through its shape. */
export const jsonbOf = <T>(shape: Shape<T>) =>
  customType<{ data: T; driverData: unknown }>({
    dataType: () => 'jsonb',
    toDriver: (value) => JSON.stringify(shape.encode(value)),
    fromDriver: (stored) => shape.decode(stored),
  })();

export const bytes = customType<{ data: Buffer }>({ dataType: () => 'bytea' });

/** Incremented by each save, so that a save based on an older version can be refused. */
export const version = () => integer().notNull().default(1);

/** The first column of every tenant table's key. */
export const workspaceId = () => uuid().notNull();

/** Hides other workspaces' rows inside `Database.inWorkspace`. A local setting reads as '' once its transaction ends. */
export const ownRowsOnly = () =>
  pgPolicy('own_rows_only', {
    using: sql`workspace_id = nullif(current_setting('belfry.workspace', true), '')::uuid`,
  });
