import type { runs, tasks } from '@belfry/db';
import type { Json, TaskDefinition } from '../../definition/types';
import { definitionOf } from '../../engine/run';
import type { RunHead, Task } from '../../engine/types';
import type { Secrets, Vault } from '../../workspaces/feature';
import type { StoredRun } from './stored-run';

/** A row on its way in: JSON columns are already text, and what is left out is null. */
export type Encoded<Row, JsonColumn extends keyof Row = never> = {
  [Column in keyof Row]: Column extends JsonColumn
    ? string | undefined
    : null extends Row[Column]
      ? NonNullable<Row[Column]> | undefined
      : Row[Column];
};

type RunRow = typeof runs.$inferSelect;
type TaskRow = typeof tasks.$inferSelect;
export type EncodedRun = Encoded<RunRow, 'startedBy' | 'input' | 'memory'>;
/** The rows of tasks that differ only in name. */
export type EncodedTasks = Omit<Encoded<TaskRow, 'output' | 'memory'>, 'name'> & { name: string[] };

export const isProcess = ({ kind }: TaskDefinition) => kind === 'shell' || kind === 'script';

/** More than any two priorities differ, which puts a backfill's tasks behind all regular ones. */
const BEHIND_REGULAR_RUNS = 10_000;
export const rankOf = (head: RunHead, { priority }: TaskDefinition) =>
  (head.trigger === 'BACKFILL' ? BEHIND_REGULAR_RUNS : 0) - priority;

const LONGEST_REASON = 4000;

/** Masks secrets, and removes what PostgreSQL refuses in text. */
export const storable = (text: string, secrets: Secrets) =>
  secrets.mask(text).slice(0, LONGEST_REASON).replaceAll('\0', '\uFFFD').toWellFormed();

const storableReason = (reason: string | null | undefined, secrets: Secrets) =>
  reason == null ? undefined : storable(reason, secrets);

function memoryText(memory: unknown) {
  const text = JSON.stringify(memory);
  return text === '{}' ? undefined : text;
}

/** If either value holds a secret, masks both for their columns and seals the originals. */
function protect(first: unknown, second: unknown, secrets: Secrets, vault: Vault) {
  const masked = [secrets.maskJson(first as Json), secrets.maskJson(second as Json)] as const;
  const clean = masked[0] === first && masked[1] === second;
  return { masked, sealed: clean ? undefined : vault.seal(JSON.stringify([first, second])) };
}

/** `whole` also writes what a run is created with, which most commits leave as it is. */
export function encodeRun(stored: StoredRun, whole: boolean, secrets: Secrets, vault: Vault): EncodedRun {
  const { head, job, counts } = stored.run;
  const { masked, sealed } = protect(head.input, head.memory, secrets, vault);
  return {
    workspaceId: stored.workspaceId,
    id: head.id,
    version: stored.version + 1,
    prunedVersion: undefined,
    jobId: stored.jobId,
    jobVersion: job.version,
    definitionId: job.id,
    trigger: head.trigger,
    state: head.state,
    reason: storableReason(head.reason, secrets),
    waitsFor: head.waitsFor ?? undefined,
    taskCounts: counts,
    scheduledFor: head.scheduledFor ?? undefined,
    backfillId: head.backfillId ?? undefined,
    parentRunId: head.parentRunId ?? undefined,
    createdAt: head.createdAt,
    startedAt: head.startedAt ?? undefined,
    endedAt: head.endedAt ?? undefined,
    wakeAt: head.wakeAt ?? undefined,
    startedBy: whole && head.startedBy ? JSON.stringify(head.startedBy) : undefined,
    input: whole ? JSON.stringify(masked[0]) : undefined,
    memory: memoryText(masked[1]),
    sealed,
  };
}

export function encodeTask(stored: StoredRun, task: Task, secrets: Secrets, vault: Vault): EncodedTasks {
  const { attempt, readyAt } = task;
  const { masked, sealed } = protect(task.output, task.memory, secrets, vault);
  const onQueue = readyAt !== null || (attempt?.state === 'RUNNING' && attempt.workerId !== null);
  const definition = onQueue ? definitionOf(stored.run, task.name) : undefined;
  return {
    workspaceId: stored.workspaceId,
    runId: stored.run.head.id,
    name: [task.name],
    runVersion: stored.version + 1,
    state: task.state,
    reason: storableReason(task.reason, secrets),
    startedAt: task.startedAt ?? undefined,
    endedAt: task.endedAt ?? undefined,
    output: task.output === null ? undefined : JSON.stringify(masked[0]),
    attemptCount: attempt?.number ?? 0,
    attemptState: attempt?.state,
    attemptReason: storableReason(attempt?.reason, secrets),
    attemptStartedAt: attempt?.startedAt,
    attemptEndedAt: attempt?.endedAt ?? undefined,
    workerId: attempt?.workerId ?? undefined,
    queue: definition?.queue,
    process: definition && isProcess(definition),
    rank: definition && readyAt !== null ? rankOf(stored.run.head, definition) : undefined,
    readyAt: readyAt ?? undefined,
    memory: memoryText(masked[1]),
    sealed,
  };
}

export function decodeHead(row: RunRow, vault: Vault): RunHead {
  const [input, memory] = row.sealed ? JSON.parse(vault.open(row.sealed)) : [row.input, row.memory ?? {}];
  const { id, trigger, state, reason, waitsFor, scheduledFor, backfillId, parentRunId } = row;
  const { createdAt, startedAt, endedAt, wakeAt, startedBy } = row;
  return {
    id,
    trigger,
    state,
    reason,
    waitsFor,
    scheduledFor,
    backfillId,
    parentRunId,
    createdAt,
    startedAt,
    endedAt,
    wakeAt,
    startedBy,
    input,
    memory,
  };
}

export function decodeTask(row: TaskRow, vault: Vault): Task {
  const [output, memory] = row.sealed ? JSON.parse(vault.open(row.sealed)) : [row.output, row.memory ?? {}];
  const { name, state, reason, startedAt, endedAt, readyAt, attemptState, attemptStartedAt } = row;
  const attempt =
    attemptState && attemptStartedAt !== null
      ? {
          number: row.attemptCount,
          state: attemptState,
          reason: row.attemptReason,
          workerId: row.workerId,
          startedAt: attemptStartedAt,
          endedAt: row.attemptEndedAt,
        }
      : null;
  return { name, state, reason, startedAt, endedAt, output, attempt, readyAt, memory };
}
