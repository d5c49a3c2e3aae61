import { sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  check,
  index,
  integer,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from 'drizzle-orm/pg-core';
import { storedShape } from '../shapes';
import { type ContactProtocol, notificationType } from './channels';
import { instant, jsonbOf, jsonText, ownRowsOnly, version, workspaceId } from './columns';
import { ACTOR } from './workspaces';

const duration = () => bigint({ mode: 'number' });

/** Has exactly one of `channel`, `topic` and `owner`. Channels and topics are given by name. */
export interface RuleAction {
  name: string;
  channel: string | null;
  topic: string | null;
  owner: { protocols: ContactProtocol[]; cc: string[] } | null;
  throttle: number | null;
  /** Null means true for INDEX channels, and false for all others. */
  everyFailure: boolean | null;
  escalateAfter: number | null;
}

const RULE_ACTIONS = storedShape<RuleAction[]>('rule actions');
const RULE_MESSAGE = storedShape<{ format: 'TEXT' | 'JSON'; content: string }>('rule message');

/**
 * One row for each workspace. A server locks it, and increments `revision`, while it evaluates that workspace's rules.
 */
export const notifiers = pgTable(
  'notifiers',
  {
    workspaceId: workspaceId().primaryKey(),
    revision: bigint({ mode: 'number' }).notNull().default(0),
    /** While a check of deadlines takes several transactions: the instant that it is for, and the jobs that are left. */
    checkingAt: instant(),
    uncheckedJobs: uuid().array(),
  },
  () => [ownRowsOnly()],
);

export const notificationRules = pgTable(
  'notification_rules',
  {
    workspaceId: workspaceId(),
    /** A version 7 UUID, so that the older rule sorts first. */
    id: uuid().notNull(),
    name: text().notNull(),
    /** Null for all jobs. */
    jobId: uuid(),
    type: notificationType().notNull(),
    enabled: boolean().notNull(),
    maxNotifications: integer().notNull(),
    minIntervalMinutes: integer(),
    repeatAfter: duration(),
    throttle: duration(),
    afterFailures: integer(),
    /** HH:MM, local to each job. */
    dueBy: text(),
    warnEarly: boolean().notNull(),
    longerThan: duration(),
    waitingFor: duration(),
    ignoreTimeouts: boolean().notNull(),
    ignoreOwn: boolean().notNull(),
    sendResolved: boolean().notNull(),
    message: jsonbOf(RULE_MESSAGE),
    actions: jsonbOf(RULE_ACTIONS).notNull(),
    /**
     * For an enabled rule with `dueBy`: deadlines up to `checkedAt` have been checked, and the next is not before
     * `checkAt`.
     */
    checkedAt: instant(),
    checkAt: instant(),
    version: version(),
    createdAt: instant().notNull(),
    updatedAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('notification_rules_name').on(t.workspaceId, t.name),
    index('notification_rules_of_job').on(t.workspaceId, t.jobId),
    index('notification_rules_enabled').on(t.type, t.workspaceId).where(sql`enabled`),
    index('notification_rules_due').on(t.checkAt).where(sql`check_at is not null`),
    check('notification_rules_maximum', sql`max_notifications between 1 and 50`),
    check('notification_rules_interval', sql`(max_notifications > 1) = (min_interval_minutes is not null)`),
    ownRowsOnly(),
  ],
);

/** The alert state of one rule for one job, or for one of the job's backfills or holds. */
export const alertStates = pgTable(
  'tracks',
  {
    workspaceId: workspaceId(),
    jobId: uuid().notNull(),
    ruleId: uuid().notNull(),
    /** Empty for the job's regular runs. */
    subject: text().notNull(),
    /** Whether a successful run could change it. */
    unsettled: boolean().notNull(),
    wakeAt: instant(),
    updatedAt: instant().notNull(),
    /** What only the decision reads: the open incident's progress, and each action's state. */
    memory: jsonText<unknown>().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.jobId, t.ruleId, t.subject] }),
    index('tracks_unsettled').on(t.workspaceId, t.ruleId, t.jobId).where(sql`unsettled`),
    index('tracks_due').on(t.workspaceId, t.wakeAt).where(sql`wake_at is not null`),
    ownRowsOnly(),
  ],
);

export const incidents = pgTable(
  'incidents',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    jobId: uuid().notNull(),
    ruleId: uuid().notNull(),
    /** As it was at the time, so that an incident outlives its rule. */
    ruleName: text().notNull(),
    subject: text().notNull(),
    type: notificationType().notNull(),
    /** The latest failure: its run, its task and what went wrong. */
    runId: uuid(),
    task: text(),
    summary: text().notNull(),
    failureCount: integer().notNull(),
    flapping: boolean().notNull(),
    openedAt: instant().notNull(),
    closedAt: instant(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('incidents_of_job').on(t.workspaceId, t.jobId, t.id),
    index('incidents_open').on(t.workspaceId, t.id).where(sql`closed_at is null`),
    ownRowsOnly(),
  ],
);

/** An incident's timeline, apart from its records. */
export const incidentEntries = pgTable(
  'incident_entries',
  {
    workspaceId: workspaceId(),
    incidentId: uuid().notNull(),
    id: uuid().notNull(),
    at: instant().notNull(),
    kind: text().$type<'OPENED' | 'FAILED_AGAIN' | 'RECOVERED' | 'ACKNOWLEDGED' | 'CLOSED'>().notNull(),
    text: text().notNull(),
    runId: uuid(),
    /** A member's address, a token's name, or the recipient of a link. */
    by: text(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.incidentId, t.id] }), ownRowsOnly()],
);

/** History that backtests need and `runs` does not keep: repaired failures, holds, waits, edits and acknowledgements. */
export const occurrences = pgTable(
  'occurrences',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    jobId: uuid().notNull(),
    at: instant().notNull(),
    data: jsonText<unknown>().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('occurrences_of_job').on(t.workspaceId, t.jobId, t.at),
    ownRowsOnly(),
  ],
);

/** Empty `jobs` and `tags` mean every job. */
export const silences = pgTable(
  'silences',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    /** The jobs' names. */
    jobs: text().array().notNull(),
    tags: text().array().notNull(),
    startsAt: instant().notNull(),
    /** Ending a silence early moves this to that moment. */
    endsAt: instant().notNull(),
    /** A maintenance window: scheduled runs wait too. */
    hold: boolean().notNull(),
    comment: text().notNull(),
    createdBy: jsonbOf(ACTOR).notNull(),
    createdAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('silences_by_end').on(t.workspaceId, t.endsAt),
    ownRowsOnly(),
  ],
);
