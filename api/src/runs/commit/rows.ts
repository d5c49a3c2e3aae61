import { ACTOR, type runs, type Shape, type tasks } from '@belfry/db';
import type { Json, TaskDefinition } from '../../definition/types';
import { omittedBytes } from '../../engine/outputs';
import { definitionOf } from '../../engine/run';
import type { RunHead, Task } from '../../engine/types';
import type { Secrets, Vault } from '../../workspaces/feature';
import { requirementsOf } from '../dispatch/requirements';
import { resultOf } from '../health';
import { RUN_INPUT, RUN_MEMORY, TASK_MEMORY } from '../shapes';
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

/** An empty memory is stored as null, whatever its version. */
function memoryText<T extends object>(shape: Shape<T>, memory: T) {
  for (const key in memory) if (memory[key] !== undefined) return JSON.stringify(shape.encode(memory));
  return undefined;
}

/** Returns the value itself if it holds no secret. */
const masked = <T>(value: T, secrets: Secrets) => secrets.maskJson(value as Json) as T;

/** With `whole`, it includes the run's input and who started it, which most commits leave unchanged. */
export function encodeRun(stored: StoredRun, whole: boolean, secrets: Secrets, vault: Vault): EncodedRun {
  const { head, job, counts } = stored.run;
  const [input, memory] = [masked(head.input, secrets), masked(head.memory, secrets)];
  const holdsSecret = input !== head.input || memory !== head.memory;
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
    reasonCode: head.reasonCode ?? undefined,
    waitsFor: head.waitsFor ?? undefined,
    taskCounts: counts,
    result: resultOf(head),
    scheduledFor: head.scheduledFor ?? undefined,
    countsUntil: head.countsUntil ?? undefined,
    backfillId: head.backfillId ?? undefined,
    parentRunId: head.parentRunId ?? undefined,
    createdAt: head.createdAt,
    startedAt: head.startedAt ?? undefined,
    endedAt: head.endedAt ?? undefined,
    wakeAt: head.wakeAt ?? undefined,
    startedBy: whole && head.startedBy ? JSON.stringify(ACTOR.encode(head.startedBy)) : undefined,
    input: whole ? JSON.stringify(RUN_INPUT.encode(input)) : undefined,
    memory: memoryText(RUN_MEMORY, memory),
    sealed: holdsSecret
      ? vault.seal(JSON.stringify([RUN_INPUT.encode(head.input), RUN_MEMORY.encode(head.memory)]))
      : undefined,
  };
}

export function encodeTask(stored: StoredRun, task: Task, secrets: Secrets, vault: Vault): EncodedTasks {
  const { attempt, readyAt } = task;
  if (omittedBytes(task) !== undefined) throw new Error(`"${task.name}" would be stored without its output.`);
  const [output, memory] = [masked(task.output, secrets), masked(task.memory, secrets)];
  const holdsSecret = output !== task.output || memory !== task.memory;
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
    output: task.output === null ? undefined : JSON.stringify(output),
    attemptCount: attempt?.number ?? 0,
    attemptState: attempt?.state,
    attemptReason: storableReason(attempt?.reason, secrets),
    attemptStartedAt: attempt?.startedAt,
    attemptEndedAt: attempt?.endedAt ?? undefined,
    workerId: attempt?.workerId ?? undefined,
    queue: definition?.queue,
    requires: definition && requirementsOf(definition),
    rank: definition && readyAt !== null ? rankOf(stored.run.head, definition) : undefined,
    readyAt: readyAt ?? undefined,
    memory: memoryText(TASK_MEMORY, memory),
    sealed: holdsSecret ? vault.seal(JSON.stringify([task.output, TASK_MEMORY.encode(task.memory)])) : undefined,
  };
}

export function decodeHead(row: RunRow, vault: Vault): RunHead {
  const [input, memory] = row.sealed ? JSON.parse(vault.open(row.sealed)) : [row.input, row.memory];
  const { id, trigger, state, reason, reasonCode, waitsFor, scheduledFor, backfillId, parentRunId } = row;
  const { createdAt, startedAt, endedAt, wakeAt, startedBy, countsUntil } = row;
  return {
    id,
    trigger,
    state,
    reason,
    reasonCode,
    waitsFor,
    scheduledFor,
    countsUntil,
    backfillId,
    parentRunId,
    createdAt,
    startedAt,
    endedAt,
    wakeAt,
    startedBy: startedBy && ACTOR.decode(startedBy),
    input: RUN_INPUT.decode(input),
    memory: memory ? RUN_MEMORY.decode(memory) : {},
  };
}

export function decodeTask(row: TaskRow, vault: Vault): Task {
  const [output, memory] = row.sealed ? JSON.parse(vault.open(row.sealed)) : [row.output, row.memory];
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
  return {
    name,
    state,
    reason,
    startedAt,
    endedAt,
    output,
    attempt,
    readyAt,
    memory: memory ? TASK_MEMORY.decode(memory) : {},
  };
}
