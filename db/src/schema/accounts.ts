import { sql } from 'drizzle-orm';
import {
  boolean,
  check,
  index,
  integer,
  pgPolicy,
  pgTable,
  text,
  timestamp,
  unique,
  uniqueIndex,
  uuid,
} from 'drizzle-orm/pg-core';
import { instant } from './columns';

// better-auth owns users, sessions, accounts and verifications, and works with Dates.
const date = () => timestamp({ withTimezone: true });
const times = () => ({ createdAt: date().notNull(), updatedAt: date().notNull() });
const userId = () =>
  uuid()
    .notNull()
    .references(() => users.id, { onDelete: 'cascade' });

export const users = pgTable(
  'users',
  {
    id: uuid().primaryKey(),
    name: text().notNull(),
    /** In lower case. */
    email: text().notNull().unique(),
    emailVerified: boolean().notNull().default(false),
    image: text(),
    /** The instance's administrator is an admin of every workspace. */
    administrator: boolean().notNull().default(false),
    ...times(),
  },
  (t) => [
    uniqueIndex('users_one_administrator').on(t.administrator).where(sql`administrator`),
    // `members` is filtered by its own policy, so only the current workspace's members are visible.
    pgPolicy('own_rows_only', { for: 'select', using: sql`exists (select from members where user_id = users.id)` }),
  ],
);

export const sessions = pgTable(
  'sessions',
  {
    id: uuid().primaryKey(),
    userId: userId(),
    token: text().notNull().unique(),
    expiresAt: date().notNull(),
    ipAddress: text(),
    userAgent: text(),
    ...times(),
  },
  (t) => [index('sessions_of_user').on(t.userId)],
).enableRLS();

/** One way for a user to sign in: a password, or an identity at the OIDC provider. */
export const accounts = pgTable(
  'accounts',
  {
    id: uuid().primaryKey(),
    userId: userId(),
    providerId: text().notNull(),
    accountId: text().notNull(),
    /** The password's hash. */
    password: text(),
    accessToken: text(),
    refreshToken: text(),
    idToken: text(),
    accessTokenExpiresAt: date(),
    refreshTokenExpiresAt: date(),
    scope: text(),
    ...times(),
  },
  (t) => [index('accounts_of_user').on(t.userId), unique('accounts_identity').on(t.providerId, t.accountId)],
).enableRLS();

export const verifications = pgTable(
  'verifications',
  {
    id: uuid().primaryKey(),
    identifier: text().notNull(),
    value: text().notNull(),
    expiresAt: date().notNull(),
    ...times(),
  },
  (t) => [index('verifications_identifier').on(t.identifier)],
).enableRLS();

/** Counts attempts at something guessable, such as a password, so that all servers enforce one rate limit. */
export const tries = pgTable('tries', {
  key: text().primaryKey(),
  count: integer().notNull(),
  expiresAt: instant().notNull(),
}).enableRLS();

/** Holds a single row, for the whole installation. */
export const instance = pgTable(
  'instance',
  {
    id: integer().primaryKey().default(1),
    /**
     * Encrypted. It outlives a change of the secret key, so signed links stay valid. Decrypting it checks the secret
     * key.
     */
    sealedSigningKey: text().notNull(),
  },
  () => [check('instance_is_one', sql`id = 1`)],
).enableRLS();
