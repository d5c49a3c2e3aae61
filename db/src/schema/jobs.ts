import { sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  index,
  integer,
  jsonb,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from 'drizzle-orm/pg-core';
import { instant, jsonbOf, jsonText, ownRowsOnly, workspaceId } from './columns';
import { ACTOR } from './workspaces';

/**
 * The fields of the latest definition that queries need are copied here. The draft of a job that was never saved belongs
 * to a row with version 0, which is created as deleted so that no list shows it.
 */
export const jobs = pgTable(
  'jobs',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    version: integer().notNull(),
    definitionId: uuid().notNull(),
    /** Incremented by whatever affects new runs: a save, a change to one of its scripts, or deletion. */
    revision: integer().notNull().default(1),
    /** The current version of each script that the job uses. */
    scripts: jsonb().$type<Record<string, number>>().notNull().default({}),
    description: text(),
    tags: text().array().notNull().default([]),
    /** A member's address. */
    owner: text(),
    schedule: text(),
    timezone: text().notNull().default('UTC'),
    missed: text().$type<'all' | 'latest' | 'none'>().notNull().default('all'),
    overlap: text().$type<'allow' | 'queue' | 'skip' | 'replace'>().notNull().default('allow'),
    continuous: boolean().notNull().default(false),
    /** The names of its upstream jobs, and of those that its tasks run as children. */
    after: text().array().notNull().default([]),
    children: text().array().notNull().default([]),
    paramNames: jsonText<string[]>().notNull().default(sql`'[]'`),
    paused: boolean().notNull().default(false),
    /** When it was last created, paused, resumed or given another schedule. Slots up to then are not caught up. */
    switchedAt: instant().notNull().default(sql`now()`),
    /** The first slot that has no run yet. */
    nextFireAt: instant(),
    /** Of its schedule's busiest hour. It counts while `nextFireAt` is set, and is written again with each slot. */
    slotsPerHour: integer().notNull().default(0),
    /** The error that stopped its schedule from firing. */
    scheduleError: text(),
    /** Set for a heartbeat job, in milliseconds. */
    grace: bigint({ mode: 'number' }),
    /** The first slot that has not been checked for a ping, plus the grace. */
    pingDueAt: instant(),
    /** The secret part of its ping URL. It is kept while the job is not a heartbeat, so the URL works again later. */
    pingKey: uuid(),
    /** Identifies its start URL. The URL also holds a signature of this key. */
    startKey: uuid(),
    /** Who turned the schedule on. */
    executor: jsonbOf(ACTOR).notNull(),
    /** The owner if the definition names none: the address of the member who created it. */
    defaultOwner: text(),
    updatedBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
    updatedAt: instant().notNull(),
    deletedAt: instant(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('jobs_name').on(t.workspaceId, t.name).where(sql`deleted_at is null`),
    index('jobs_due').on(t.workspaceId, t.nextFireAt, t.id).where(sql`next_fire_at is not null`),
    index('jobs_ping_due').on(t.workspaceId, t.pingDueAt, t.id).where(sql`ping_due_at is not null`),
    index('jobs_ping_key').on(t.pingKey).where(sql`ping_key is not null`),
    index('jobs_start_key').on(t.startKey).where(sql`start_key is not null`),
    index('jobs_continuous').on(t.workspaceId, t.id).where(sql`continuous and deleted_at is null`),
    index('jobs_with_upstream').on(t.workspaceId).where(sql`after <> '{}' and deleted_at is null`),
    ownRowsOnly(),
  ],
);

/** Every version of every job, and the drafts of test runs. A row never changes. */
export const definitions = pgTable(
  'definitions',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    jobId: uuid().notNull(),
    /** 0 for a draft. */
    version: integer().notNull(),
    /** As it was saved, comments included. */
    source: text().notNull(),
    /** The checked form, with every default filled in. */
    parsed: jsonText<unknown>().notNull(),
    createdBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('definitions_version').on(t.workspaceId, t.jobId, t.version).where(sql`version > 0`),
    ownRowsOnly(),
  ],
);

export const scripts = pgTable(
  'scripts',
  {
    workspaceId: workspaceId(),
    name: text().notNull(),
    version: integer().notNull(),
    updatedBy: jsonbOf(ACTOR).notNull(),
    updatedAt: instant().notNull(),
    /** The row stays, so that a new script of that name never reuses a version that old runs name. */
    deletedAt: instant(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.name] }), ownRowsOnly()],
);

/** A row never changes. */
export const scriptVersions = pgTable(
  'script_versions',
  {
    workspaceId: workspaceId(),
    name: text().notNull(),
    version: integer().notNull(),
    source: text().notNull(),
    createdBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.name, t.version] }), ownRowsOnly()],
);
