import { commandForParent, updateJobTask } from './children';
import { endRun, isHeld, type StepDraft } from './draft';
import { nodeOf } from './run';
import { failureCounts } from './states';
import { timeoutReason } from './stop';
import { switched } from './stopwatch';
import { countOf, taskAt } from './task-table';
import { isTimeoutRunning, runDueAt, taskDueAt } from './timers';
import type { RunHead, Step, Task } from './types';

type RunStatus = Pick<RunHead, 'state' | 'reason'>;

const RUNNING: RunStatus = { state: 'RUNNING', reason: null };
const SUCCESS: RunStatus = { state: 'SUCCESS', reason: null };

const hasHeldChild = ({ state, memory }: Task) => state === 'RUNNING' && (memory.children?.held ?? 0) > 0;

const hasWorkLeft = (draft: StepDraft) =>
  countOf(draft, 'PENDING') + countOf(draft, 'QUEUED') + countOf(draft, 'RUNNING') + countOf(draft, 'RETRY_WAIT') > 0 ||
  isHeld(draft);

/** Derives the run's state, reason and next timer from its tasks, and returns the step. Null if nothing has changed. */
export function conclude(draft: StepDraft): Step | null {
  if (draft.tasks.size === 0 && draft.head === draft.base.head) return null;
  let dueAt = Infinity;
  let holdsChanged = false;
  for (const name of draft.tasks.keys()) {
    const node = nodeOf(draft, name);
    if (node.definition.kind === 'job') updateJobTask(draft, node);
    const before = taskAt(draft.base, node);
    const after = draft.task(node);
    if (before.state === 'BLOCKED' && before.memory.hold !== after.memory.hold) release(draft, name);
    holdsChanged ||= before.memory.hold !== after.memory.hold || hasHeldChild(before) !== hasHeldChild(after);
    dueAt = Math.min(dueAt, taskDueAt(after, node.definition));
  }
  if (draft.head.endedAt === null) {
    if (hasWorkLeft(draft)) updateUnfinished(draft, dueAt, holdsChanged);
    else finish(draft);
  }
  const { head, earlierAttempts, effects, notices } = draft;
  const changes = { head, tasks: [...draft.tasks.values()], job: undefined };
  return { changes, earlierAttempts, effects, notices, toParent: commandForParent(draft) };
}

/** The notice goes first, since the same step may hold the task again. */
const release = (draft: StepDraft, task: string) => draft.notices.unshift({ type: 'released', task });

function updateUnfinished(draft: StepDraft, tasksDueAt: number, holdsChanged: boolean) {
  if (holdsChanged) draft.remember({ heldBelow: draft.active(hasHeldChild)[0]?.name });
  const { startedAt, memory } = draft.head;
  if (draft.job.timeout !== undefined && startedAt !== null) {
    const before = memory.stopwatch ?? { from: startedAt };
    const stopwatch = switched(before, isTimeoutRunning(draft), draft.now);
    if (stopwatch !== before) draft.remember({ stopwatch });
  }
  const wakeAt = Math.min(tasksDueAt, runDueAt(draft));
  if (wakeAt < (draft.head.wakeAt ?? Infinity)) draft.updateHead({ wakeAt });
  const status = statusWhileUnfinished(draft, holdsChanged);
  if (status.state !== draft.head.state || status.reason !== draft.head.reason) draft.updateHead(status);
}

function statusWhileUnfinished(draft: StepDraft, holdsChanged: boolean): RunStatus {
  const { startedAt, reason, memory } = draft.head;
  if (memory.cancelled) return { state: 'CANCELLING', reason: memory.cancelled };
  if (isHeld(draft)) return { state: 'BLOCKED', reason: holdsChanged ? whyHeld(draft) : reason };
  if (memory.paused) return { state: 'PAUSED', reason: memory.paused };
  if (startedAt === null) return { state: 'QUEUED', reason };
  if (memory.heldBelow !== undefined) {
    return { state: 'RUNNING', reason: `A child run of "${memory.heldBelow}" is held for a person.` };
  }
  return memory.timedOut ? { state: 'RUNNING', reason: timeoutReason(draft) } : RUNNING;
}

function whyHeld(draft: StepDraft): string {
  const [first, ...others] = draft.active(({ state }) => state === 'BLOCKED').map((node) => draft.task(node));
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  return `Held at "${first?.name}"${more}: ${first?.reason}`;
}

function whyFailed(draft: StepDraft): string | null {
  if (draft.head.memory.timedOut) return timeoutReason(draft);
  if (countOf(draft, 'FAILED') + countOf(draft, 'UPSTREAM_FAILED') + countOf(draft, 'CANCELLED') === 0) return null;
  const failed = draft.where((task, node) => failureCounts(task, node.definition)).map((node) => draft.task(node));
  const [cause, ...others] = failed.filter(({ state }) => state === 'FAILED');
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  if (cause) return `"${cause.name}"${more} failed: ${cause.reason}`;
  const task = failed.find(({ state }) => state === 'CANCELLED') ?? failed[0];
  return task ? `"${task.name}" did not finish: ${task.reason}` : null;
}

function outcomeOf(draft: StepDraft): RunStatus {
  const { cancelled } = draft.head.memory;
  if (cancelled) return { state: 'CANCELLED', reason: cancelled };
  const reason = whyFailed(draft);
  return reason === null ? SUCCESS : { state: 'FAILED', reason };
}

function finish(draft: StepDraft) {
  const outcome = outcomeOf(draft);
  const before = draft.base.head;
  const resultChanged = (outcome.state === 'SUCCESS') !== (before.state === 'SUCCESS');
  if (before.endedAt === null || resultChanged || draft.notices.length > 0) return endRun(draft, outcome);
  // A repair that started nothing, and did not change the result, leaves the run ended as it was.
  const reason = before.state === outcome.state ? outcome.reason : before.reason;
  draft.updateHead({ startedAt: before.startedAt, endedAt: before.endedAt, reason, reasonCode: before.reasonCode });
  draft.remember({ cancelled: before.memory.cancelled });
}
