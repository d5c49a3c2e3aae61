import { sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  check,
  index,
  integer,
  jsonb,
  pgEnum,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from 'drizzle-orm/pg-core';
import { instant, jsonText, ownRowsOnly, version, workspaceId } from './columns';

export const channelType = pgEnum('channel_type', [
  'WEBHOOK',
  'EMAIL',
  'SLACK',
  'TEAMS',
  'DISCORD',
  'TELEGRAM',
  'WECOM',
  'DINGTALK',
  'FEISHU',
  'PAGERDUTY',
  'SMS',
  'PHONE',
  'INDEX',
]);
export const sendOn = pgEnum('send_on', ['SUCCESS', 'FAILURE', 'ALL']);
export const contactProtocol = pgEnum('contact_protocol', ['INBOX', 'EMAIL', 'SMS', 'PHONE']);
export const notificationType = pgEnum('notification_type', [
  'ABNORMAL',
  'SUCCESS',
  'CANCEL',
  'RERUN',
  'UNCOMPLETED',
  'MODIFIED',
  'BUSY',
  'BLOCKED',
]);
export const outcome = pgEnum('outcome', ['SUCCESS', 'FAILURE']);
export const recordStatus = pgEnum('record_status', [
  'PENDING',
  'SENT',
  'FAILED',
  'SIMULATED',
  'FILTERED',
  'THROTTLED',
  'ACKED',
  'GROUPED',
  'SILENCED',
  'SUPPRESSED',
]);
/**
 * RECOVERY is PagerDuty's resolve, and ACKNOWLEDGEMENT is for PagerDuty alone. UNDELIVERED tells an admin of a FAILED
 * record, and TROUBLE of a fault in Belfry's own work.
 */
export const recordKind = pgEnum('record_kind', [
  'ALERT',
  'REMINDER',
  'RECOVERY',
  'ACKNOWLEDGEMENT',
  'UNDELIVERED',
  'TROUBLE',
]);

export type ChannelType = (typeof channelType.enumValues)[number];
export type SendOn = (typeof sendOn.enumValues)[number];
export type ContactProtocol = (typeof contactProtocol.enumValues)[number];
export type NotificationType = (typeof notificationType.enumValues)[number];
export type Outcome = (typeof outcome.enumValues)[number];
export type RecordStatus = (typeof recordStatus.enumValues)[number];
export type RecordKind = (typeof recordKind.enumValues)[number];

export const channels = pgTable(
  'channels',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    type: channelType().notNull(),
    sendOn: sendOn().notNull(),
    sealedConfig: text().notNull(),
    /** A hash of the destination. Channels that send to the same destination have the same hash. */
    address: text().notNull(),
    /** For a channel with a list of recipients, the `address` that each would have alone. */
    mailboxes: text().array(),
    /** `http` or `https`. A rule's custom message applies to this channel under that key, as well as under its type. */
    scheme: text(),
    lastSentAt: instant(),
    /** Cleared by the next message that arrives. */
    lastError: text(),
    lastErrorAt: instant(),
    /** The service said that the URL no longer exists, so nothing is sent until someone saves, tests or sends again. */
    gone: boolean().notNull().default(false),
    version: version(),
    createdAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('channels_name').on(t.workspaceId, t.name),
    ownRowsOnly(),
  ],
);

export const topics = pgTable(
  'topics',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    name: text().notNull(),
    channelIds: uuid().array().notNull(),
    version: version(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    uniqueIndex('topics_name').on(t.workspaceId, t.name),
    ownRowsOnly(),
  ],
);

/** With no row for EMAIL, a member is reached at the address they sign in with. */
export const contactPoints = pgTable(
  'contact_points',
  {
    workspaceId: workspaceId(),
    userId: uuid().notNull(),
    protocol: contactProtocol().notNull(),
    /** The confirmed address or number. It stays in use while another awaits its code. */
    value: text(),
    pendingValue: text(),
    codeHash: text(),
    codeExpiresAt: instant(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.userId, t.protocol] }), ownRowsOnly()],
);

export const notificationSettings = pgTable(
  'notification_settings',
  {
    workspaceId: workspaceId().primaryKey(),
    defaultThrottle: bigint({ mode: 'number' }).notNull().default(0),
    /** The ids of the channels whose accounts carry messages to members. */
    carriers: jsonb().$type<Partial<Record<ContactProtocol, string>>>().notNull().default({}),
    version: version(),
  },
  () => [ownRowsOnly()],
);

/** One row for each decision to send, or not to send, to a destination. The PENDING rows are the outbox. */
export const records = pgTable(
  'records',
  {
    workspaceId: workspaceId(),
    /** A version 7 UUID, so that ids sort by creation. Services see it as the message's id. */
    id: uuid().notNull(),
    createdAt: instant().notNull(),
    outcome: outcome(),
    // These three are text: under row-level security, comparing enums can use neither an index nor statistics.
    kind: text({ enum: recordKind.enumValues }).notNull(),
    type: text({ enum: notificationType.enumValues }).notNull(),
    status: text({ enum: recordStatus.enumValues }).notNull(),
    reason: text(),
    manual: boolean().notNull(),
    ruleId: uuid(),
    ruleName: text().notNull(),
    actionName: text().notNull(),
    jobId: uuid(),
    jobName: text().notNull(),
    runId: uuid(),
    failedTask: text(),
    incidentId: uuid(),
    destination: text().notNull(),
    /** Null if the decision was made before any destination was looked up. */
    medium: text().$type<ChannelType | 'INBOX'>(),
    address: text(),
    /** Null for the inbox and the instance's mail server. */
    channelId: uuid(),
    userId: uuid(),
    /**
     * Overrides the channel's recipients: a member's address or number, or the addresses that an e-mail has yet to
     * reach.
     */
    recipients: jsonb().$type<string[]>(),
    /** The message as plain text, for display. */
    message: text(),
    /** What the message is made from, so that each try can escape it for its service. */
    content: jsonText<unknown>(),
    /**
     * The channel's config when PagerDuty accepted this trigger. The resolve uses it, even if the channel has changed.
     */
    sealedConfig: text(),
    deliveryAttempts: integer().notNull().default(0),
    /** When the next try may start. During a try, when its lease ends. */
    dueAt: instant(),
    giveUpAt: instant(),
    sentAt: instant(),
    readAt: instant(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('records_of_job').on(t.workspaceId, t.jobName, t.id),
    index('records_of_rule').on(t.workspaceId, t.ruleName, t.id),
    index('records_of_status').on(t.workspaceId, t.status, t.id),
    index('records_of_type').on(t.workspaceId, t.type, t.id),
    index('records_of_destination').on(t.workspaceId, t.destination, t.id),
    index('records_by_time').on(t.workspaceId, t.createdAt),
    index('records_of_run').on(t.workspaceId, t.runId, t.id).where(sql`run_id is not null`),
    index('records_of_incident').on(t.workspaceId, t.incidentId, t.id).where(sql`incident_id is not null`),
    index('records_paged').on(t.workspaceId, t.incidentId).where(sql`sealed_config is not null`),
    index('records_inbox').on(t.workspaceId, t.userId, t.id).where(sql`medium = 'INBOX' and status = 'SENT'`),
    index('records_unread')
      .on(t.workspaceId, t.userId, t.id)
      .where(sql`medium = 'INBOX' and status = 'SENT' and read_at is null`),
    index('records_due').on(t.workspaceId, t.address, t.dueAt, t.id).where(sql`due_at is not null`),
    index('records_in_order').on(t.workspaceId, t.incidentId, t.address, t.id).where(sql`due_at is not null`),
    check('records_are_due_while_pending', sql`(due_at is not null) = (status = 'PENDING')`),
    ownRowsOnly(),
  ],
);

/** The rate-limit state of one destination. A server locks this row while it claims that destination's records. */
export const lanes = pgTable(
  'lanes',
  {
    workspaceId: workspaceId(),
    address: text().notNull(),
    /** The start times of recent attempts, for the service's rate limit. */
    tried: jsonb().$type<number[]>().notNull().default([]),
    /** The times of recently sent messages, for detecting a storm. */
    told: jsonb().$type<number[]>().notNull().default([]),
    /** Nothing is sent before this time, as the service asked, for example with Retry-After. */
    heldUntil: instant(),
    /** Set during a storm: when the next digest goes. */
    digestAt: instant(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.address] }), ownRowsOnly()],
);
