import { sql } from 'drizzle-orm';
import { check, index, integer, pgEnum, pgTable, primaryKey, text, uuid } from 'drizzle-orm/pg-core';
import { instant, jsonText, ownRowsOnly, version, workspaceId } from './columns';
import { ACTOR } from './workspaces';

/**
 * Why a run was skipped or cancelled, for code that must act on it. The run's `reason` is for people, and is never compared.
 * `overlap`: an earlier run was unfinished. `replaced`: a newer run came. `noWorker`: none took it before the next slot.
 */
export type ReasonCode = 'overlap' | 'replaced' | 'noWorker';

export const runState = pgEnum('run_state', [
  'QUEUED',
  'RUNNING',
  'PAUSED',
  'BLOCKED',
  'CANCELLING',
  'SUCCESS',
  'FAILED',
  'CANCELLED',
  'SKIPPED',
]);
export const runTrigger = pgEnum('run_trigger', [
  'SCHEDULE',
  'MANUAL',
  'UPSTREAM',
  'PARENT',
  'BACKFILL',
  'TEST',
  'PING',
]);
export const taskState = pgEnum('task_state', [
  'PENDING',
  'QUEUED',
  'RUNNING',
  'RETRY_WAIT',
  'BLOCKED',
  'SUCCESS',
  'FORCED_SUCCESS',
  'FAILED',
  'UPSTREAM_FAILED',
  'SKIPPED',
  'CANCELLED',
]);
export const attemptState = pgEnum('attempt_state', ['RUNNING', 'SUCCESS', 'FAILED', 'CANCELLED']);

/** Only the commit loop writes runs, tasks, attempts and run keys. A migration sets this table's fill factor. */
export const runs = pgTable(
  'runs',
  {
    workspaceId: workspaceId(),
    /** A version 7 UUID, so that ids sort by creation. */
    id: uuid().notNull(),
    /** Incremented by every commit that changes the run or one of its tasks. */
    version: integer().notNull(),
    /** The latest version that deleted task rows. A cached copy that is older must reload all the tasks. */
    prunedVersion: integer(),
    jobId: uuid().notNull(),
    jobVersion: integer().notNull(),
    definitionId: uuid().notNull(),
    trigger: runTrigger().notNull(),
    state: runState().notNull(),
    reason: text(),
    reasonCode: text().$type<ReasonCode>(),
    /** What a queued run waits for, other than earlier runs of its job. */
    waitsFor: text().$type<'upstream' | 'maintenance'>(),
    /** How many tasks are in each state, in the order of `task_state`. */
    taskCounts: integer().array().notNull(),
    /** FAILED from its first failure until it succeeds. A rerun keeps the result until it has a new one. */
    result: text().$type<'SUCCESS' | 'FAILED'>(),
    scheduledFor: instant(),
    /** The end of the slot or day that it is for. Null if it does not count towards its job's health. */
    countsUntil: instant(),
    backfillId: uuid(),
    parentRunId: uuid(),
    createdAt: instant().notNull(),
    startedAt: instant(),
    endedAt: instant(),
    /** When to look at the run again: at or before its next timer. */
    wakeAt: instant(),
    startedBy: jsonText(ACTOR),
    /** Params, dates, script versions and, for a child run, its link to the parent. */
    input: jsonText<unknown>(),
    /** What only the engine reads. Null when empty. */
    memory: jsonText<unknown>(),
    /** If the input or the memory holds a secret, those columns are masked and this has both, encrypted. */
    sealed: text(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('runs_of_job').on(t.workspaceId, t.jobId, t.id),
    // Under row-level security an enum can only filter an index, not seek in it, so these four are in order of id.
    index('runs_not_succeeded').on(t.workspaceId, t.id, t.state, t.jobId).where(sql`state <> 'SUCCESS'`),
    index('runs_of_rarer_triggers')
      .on(t.workspaceId, t.id, t.trigger)
      .where(sql`trigger not in ('SCHEDULE', 'MANUAL')`),
    index('runs_scheduled').on(t.workspaceId, t.id).where(sql`trigger = 'SCHEDULE'`),
    index('runs_manual').on(t.workspaceId, t.id).where(sql`trigger = 'MANUAL'`),
    index('runs_unfinished').on(t.workspaceId, t.jobId, t.state, t.backfillId, t.id).where(sql`ended_at is null`),
    index('runs_of_slot').on(t.workspaceId, t.jobId, t.scheduledFor).where(sql`scheduled_for is not null`),
    index('runs_of_backfill').on(t.workspaceId, t.backfillId, t.id).where(sql`backfill_id is not null`),
    index('runs_of_parent').on(t.workspaceId, t.parentRunId, t.id).where(sql`parent_run_id is not null`),
    index('runs_held').on(t.workspaceId, t.id).where(sql`waits_for is not null and ended_at is null`),
    index('runs_due').on(t.wakeAt).where(sql`wake_at is not null`),
    check('runs_end_with_a_final_state', sql`(ended_at is not null) = (state >= 'SUCCESS')`),
    ownRowsOnly(),
  ],
);

/** A task with no row is PENDING and has never started. The row holds its latest attempt. */
export const tasks = pgTable(
  'tasks',
  {
    workspaceId: workspaceId(),
    runId: uuid().notNull(),
    name: text().notNull(),
    /** The version of the run that wrote this row, so that a reload reads only newer rows. */
    runVersion: integer().notNull(),
    state: taskState().notNull(),
    reason: text(),
    startedAt: instant(),
    endedAt: instant(),
    output: jsonText<unknown>(),
    attemptCount: integer().notNull(),
    attemptState: attemptState(),
    attemptReason: text(),
    attemptStartedAt: instant(),
    attemptEndedAt: instant(),
    workerId: uuid(),
    /** Set while the task waits for a worker or has one. */
    queue: text(),
    /** Set along with `queue`: the capabilities that its worker must have, with spaces between. */
    requires: text(),
    /** Set while a worker may take the task. Lower goes first. */
    rank: integer(),
    readyAt: instant(),
    /** What only the engine reads. Null when empty. */
    memory: jsonText<unknown>(),
    /** If the output or the memory holds a secret, those columns are masked and this has both, encrypted. */
    sealed: text(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.runId, t.name] }),
    index('tasks_ready').on(t.workspaceId, t.queue, t.requires, t.rank, t.runId).where(sql`rank is not null`),
    index('tasks_on_workers').on(t.workspaceId, t.queue, t.workerId).where(sql`attempt_state = 'RUNNING'`),
    ownRowsOnly(),
  ],
);

/** The attempts before each task's latest. */
export const attempts = pgTable(
  'attempts',
  {
    workspaceId: workspaceId(),
    runId: uuid().notNull(),
    task: text().notNull(),
    number: integer().notNull(),
    state: attemptState().notNull(),
    reason: text(),
    workerId: uuid(),
    startedAt: instant().notNull(),
    endedAt: instant(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.runId, t.task, t.number] }), ownRowsOnly()],
);

/** Makes starting a run idempotent: a key for each slot, child, upstream trigger and caller's request. */
export const runKeys = pgTable(
  'run_keys',
  { workspaceId: workspaceId(), jobId: uuid().notNull(), key: text().notNull(), runId: uuid().notNull() },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.jobId, t.key] }),
    index('run_keys_of_run').on(t.workspaceId, t.runId),
    ownRowsOnly(),
  ],
);

export const backfills = pgTable(
  'backfills',
  {
    workspaceId: workspaceId(),
    id: uuid().notNull(),
    jobId: uuid().notNull(),
    /** Dates in the job's time zone, both included. */
    firstDate: text().notNull(),
    lastDate: text().notNull(),
    parallelism: integer().notNull(),
    /** Null until every one of its runs exists. */
    filledAt: instant(),
    cancelledAt: instant(),
    startedBy: jsonText(ACTOR).notNull(),
    createdAt: instant().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.workspaceId, t.id] }),
    index('backfills_unfilled').on(t.createdAt).where(sql`filled_at is null`),
    index('backfills_of_job').on(t.workspaceId, t.jobId),
    ownRowsOnly(),
  ],
);

/** A queue with no row has no limit; `default` is then the built-in worker's, and any other is for outside workers. */
export const queues = pgTable(
  'queues',
  {
    workspaceId: workspaceId(),
    name: text().notNull(),
    servedBy: text().$type<'BUILT_IN' | 'OUTSIDE'>().notNull(),
    /** The most tasks that may run at once. */
    limit: integer(),
    version: version(),
  },
  (t) => [primaryKey({ columns: [t.workspaceId, t.name] }), ownRowsOnly()],
);
