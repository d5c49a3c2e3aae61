import { sql } from 'drizzle-orm';
import { bigint, check, integer, pgTable } from 'drizzle-orm/pg-core';
import { instant } from './columns';

/** One row, through which the servers agree on the time, and on the jumps of it that they have followed. */
export const clockState = pgTable(
  'clock_state',
  {
    id: integer().primaryKey().default(1),
    /** When a server last found that its machine's clock agreed with Belfry's, and what the database's read then. */
    confirmedAt: instant().notNull(),
    databaseAt: instant().notNull(),
    /** The sum of all the jumps, in milliseconds. */
    skew: bigint({ mode: 'number' }).notNull().default(0),
    /** After a jump back: the stretch of time that the clock goes through for a second time. */
    repeatFrom: instant(),
    repeatUntil: instant(),
    /** After a leap forward: until `distrustUntil`, the age of history is counted only up to `trustedAt`. */
    trustedAt: instant(),
    distrustUntil: instant(),
  },
  () => [check('clock_state_is_one', sql`id = 1`)],
).enableRLS();
