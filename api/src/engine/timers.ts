import { formatDuration } from '../definition/duration';
import type { TaskDefinition } from '../definition/types';
import type { Pieces } from '../runtime/meter/pacer';
import { advance, enqueue } from './advance';
import { finishAttempt, finishStopping, stopAttempt, tellWorkerToStop } from './attempts';
import { isSuspended, type StepDraft } from './draft';
import type { Node } from './graph';
import { dropIfMissed } from './missed';
import { isWorthAPiece } from './pieces';
import { failFinally } from './results';
import { hasEnded } from './states';
import { timeOutRun } from './stop';
import { deadlineOf } from './stopwatch';
import type { Task } from './types';

/** A worker enforces timeouts itself. If it has not done so this much later, the engine fails the attempt. */
const WORKER_GRACE = 30_000;
const LONGEST_STOP = 60_000;

function timeoutAt({ attempt, memory }: Task, { timeout }: TaskDefinition): number {
  if (memory.children) return memory.stopping ? Infinity : deadlineOf(memory.children.stopwatch, timeout);
  if (!attempt || timeout === undefined) return Infinity;
  const age = memory.extended?.attempt === attempt.number ? memory.extended.age : 0;
  return attempt.startedAt + Math.max(timeout, age) + (attempt.workerId ? WORKER_GRACE : 0);
}

const waitEndsAt = ({ attempt }: Task, definition: TaskDefinition) =>
  attempt && definition.kind === 'wait' ? attempt.startedAt + definition.duration : Infinity;

/** When the task next needs the engine. Infinity if it does not. */
export function taskDueAt(task: Task, definition: TaskDefinition): number {
  const { retryAt, hold, stopping, children } = task.memory;
  if (retryAt !== undefined) return retryAt;
  if (hold === 'gate') return (task.startedAt ?? Infinity) + (definition.timeout ?? Infinity);
  if (task.state !== 'RUNNING') return Infinity;
  if (stopping && !children) return stopping.since + LONGEST_STOP;
  return Math.min(timeoutAt(task, definition), waitEndsAt(task, definition), children?.remindAt ?? Infinity);
}

/** Whether time counts towards the run's own timeout. */
export function isTimeoutRunning(draft: StepDraft): boolean {
  const { cancelled, timedOut, heldBelow } = draft.head.memory;
  return !cancelled && !timedOut && heldBelow === undefined && !isSuspended(draft);
}

export function runDueAt(draft: StepDraft): number {
  const { startedAt, memory } = draft.head;
  if (draft.job.timeout === undefined || startedAt === null || !isTimeoutRunning(draft)) return Infinity;
  return deadlineOf(memory.stopwatch ?? { from: startedAt }, draft.job.timeout);
}

function fire(draft: StepDraft, node: Node, servedSince: number) {
  const { definition } = node;
  const task = draft.task(node);
  const timeout = formatDuration(definition.timeout ?? 0);
  const timesOutAt = timeoutAt(task, definition);
  const reason = `Timed out after ${timeout}.`;
  if (task.state === 'RETRY_WAIT') {
    enqueue(draft, node);
  } else if (task.state === 'BLOCKED') {
    failFinally(draft, node, `Nobody approved it within ${timeout}.`, true);
  } else if (task.memory.children) {
    if (timesOutAt > draft.now) draft.touch(node);
    else stopAttempt(draft, node, reason, 'timeOut');
  } else if (task.memory.stopping) {
    finishStopping(draft, node);
  } else if (waitEndsAt(task, definition) <= timesOutAt) {
    finishAttempt(draft, node, { ok: true, output: null });
  } else if (task.attempt?.workerId && servedSince <= draft.now && draft.now < servedSince + WORKER_GRACE) {
    // It may have ended in time, while its worker had nobody to report to.
    draft.update(node, {}, { extended: { attempt: task.attempt.number, age: servedSince - task.attempt.startedAt } });
  } else {
    tellWorkerToStop(draft, node);
    const late = definition.kind === 'ping' ? `No ping came within ${timeout}.` : reason;
    finishAttempt(draft, node, { ok: false, reason: late, timedOut: true });
  }
}

/** Fires the timers that are due, and leaves `wakeAt` at the earliest of those that it did not touch. */
export function* wake(draft: StepDraft, servedSince = -Infinity): Pieces {
  dropIfMissed(draft);
  const { endedAt, wakeAt } = draft.head;
  if (endedAt !== null || wakeAt === null || wakeAt > draft.now) return;
  let next = Infinity;
  for (const node of draft.active(({ state }) => state !== 'QUEUED')) {
    if (isWorthAPiece(draft, node)) yield;
    const dueAt = taskDueAt(draft.task(node), node.definition);
    if (dueAt <= draft.now) fire(draft, node, servedSince);
    else next = Math.min(next, dueAt);
  }
  draft.updateHead({ wakeAt: next === Infinity ? null : next });
  yield* advance(draft);
  if (runDueAt(draft) <= draft.now && draft.where((task) => !hasEnded(task)).length > 0) timeOutRun(draft);
}
