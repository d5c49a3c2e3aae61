import { sql } from 'drizzle-orm';
import {
  boolean,
  check,
  index,
  integer,
  pgEnum,
  pgPolicy,
  pgTable,
  primaryKey,
  text,
  unique,
  uniqueIndex,
  uuid,
} from 'drizzle-orm/pg-core';
import { storedShape } from '../shapes';
import { users } from './accounts';
import { instant, jsonbOf, ownRowsOnly, version, workspaceId } from './columns';

/** Who did something, as they were named at the time. A token acts under its own name. */
export interface Actor {
  kind: 'member' | 'token' | 'system';
  id: string;
  /** A member's address or a token's name. */
  name: string;
}

export interface Quotas {
  jobs: number;
  unfinishedRuns: number;
  runningTasks: number;
  requestsPerSecond: number;
  subscriptions: number;
  storageMegabytes: number;
  slotsPerHour: number;
}

/** The jobs that have one of these names or tags. */
export interface JobScope {
  jobs: string[];
  tags: string[];
}

export const ACTOR = storedShape<Actor>('actor');
const QUOTAS = storedShape<Partial<Quotas>>('quotas');
const JOB_SCOPE = storedShape<JobScope>('job scope');

export const workspaceRole = pgEnum('workspace_role', ['STATUS', 'VIEWER', 'OPERATOR', 'EDITOR', 'ADMIN', 'WORKER']);

export const workspaces = pgTable(
  'workspaces',
  {
    id: uuid().primaryKey(),
    slug: text().notNull(),
    name: text().notNull(),
    trusted: boolean().notNull().default(false),
    /** Only the quotas that the administrator has changed from their defaults. */
    quotas: jsonbOf(QUOTAS).notNull().default({}),
    /** The other sites whose pages may use this workspace's tokens. */
    allowedOrigins: text().array().notNull().default([]),
    /** How long its history is kept. Null for the default. */
    retentionDays: integer(),
    /** Set until retention has deleted its history up to this instant, as an admin asked. */
    deleteBefore: instant(),
    /** Incremented when its name or allowed origins change. */
    version: version(),
    /** Incremented by every change to its secrets. */
    secretsVersion: integer().notNull().default(0),
    /** The user who created it, if a user did. */
    createdBy: uuid(),
    createdAt: instant().notNull(),
    /** Once set, the workspace is inaccessible, and its rows are erased in the background. */
    deletedAt: instant(),
  },
  (t) => [
    uniqueIndex('workspaces_slug').on(t.slug).where(sql`deleted_at is null`),
    pgPolicy('own_rows_only', { using: sql`id = nullif(current_setting('belfry.workspace', true), '')::uuid` }),
  ],
);

export const members = pgTable(
  'members',
  {
    workspaceId: workspaceId(),
    userId: uuid()
      .notNull()
      .references(() => users.id, { onDelete: 'cascade' }),
    role: workspaceRole().notNull(),
    createdAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.userId] }),
    index('members_of_user').on(t.userId),
    check('members_have_a_role_for_people', sql`role not in ('STATUS', 'WORKER')`),
    ownRowsOnly(),
  ],
);

export const invitations = pgTable(
  'invitations',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    email: text().notNull(),
    role: workspaceRole().notNull(),
    hash: text().notNull().unique(),
    createdBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
    expiresAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    unique('invitations_address').on(t.email, t.workspaceId),
    ownRowsOnly(),
  ],
);

export const tokens = pgTable(
  'tokens',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    role: workspaceRole().notNull(),
    /** Set for a board's token. */
    scope: jsonbOf(JOB_SCOPE),
    hash: text().notNull().unique(),
    createdBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
    expiresAt: instant(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    check('tokens_scope_is_for_status', sql`scope is null or role = 'STATUS'`),
    ownRowsOnly(),
  ],
);

export const secrets = pgTable(
  'secrets',
  {
    workspaceId: workspaceId(),
    name: text().notNull(),
    sealedValue: text().notNull(),
    updatedBy: jsonbOf(ACTOR).notNull(),
    updatedAt: instant().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.name] }), ownRowsOnly()],
);

export const auditEntries = pgTable(
  'audit_entries',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    at: instant().notNull(),
    actor: jsonbOf(ACTOR).notNull(),
    /** The mutation's name. */
    action: text().notNull(),
    /** What it acted on, as `kind:name`, such as `job:nightly-load` or `run:<id>`. */
    target: text().notNull(),
    /** The part of the target, if any, such as a run's task. */
    part: text(),
    reason: text(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('audit_entries_of_target').on(t.workspaceId, t.target, t.id),
    ownRowsOnly(),
  ],
);
