import { holds } from '../definition/expressions/evaluate';
import type { Json } from '../definition/types';
import { messageOf } from '../runtime/errors';
import type { StepDraft } from './draft';
import type { Node } from './graph';
import type { TaskMemory } from './memory';
import { hasRoomFor, isOutputRead, TOO_MUCH_KEPT } from './outputs';
import { end, outputProblem, reset, retryOrFail, succeed } from './results';
import { scopeOf } from './scope';
import type { AttemptResult, AttemptState } from './types';

/** Records when a task first started, and after how many repairs. A retry changes neither. */
export function markStart(draft: StepDraft, node: Node) {
  if (draft.task(node).startedAt !== null) return;
  const { repairs } = draft.head.memory;
  draft.update(node, { startedAt: draft.now }, repairs ? { repairsAtStart: repairs } : undefined);
}

/** Returns the attempt's number. */
export function openAttempt(draft: StepDraft, node: Node, workerId: string | null): number {
  const earlier = draft.task(node).attempt;
  if (earlier) draft.earlierAttempts.push({ ...earlier, task: node.name });
  const number = (earlier?.number ?? 0) + 1;
  markStart(draft, node);
  draft.update(node, {
    state: 'RUNNING',
    reason: null,
    output: null,
    readyAt: null,
    attempt: { number, state: 'RUNNING', reason: null, workerId, startedAt: draft.now, endedAt: null },
  });
  return number;
}

function closeAttempt(draft: StepDraft, node: Node, state: AttemptState, reason: string | null, output: Json) {
  const { attempt } = draft.task(node);
  draft.update(node, { output, attempt: attempt && { ...attempt, state, reason, endedAt: draft.now } });
}

/** Why `expect` refuses an output, if it does. */
export function unmetExpectation(
  draft: StepDraft,
  { name, definition: { expect } }: Node,
  output: Json,
): string | null {
  if (expect === undefined) return null;
  try {
    return holds(expect, { ...scopeOf(draft, name), output }) ? null : `It was expected that ${expect}`;
  } catch (error) {
    return messageOf(error);
  }
}

function checked(draft: StepDraft, node: Node, result: AttemptResult): AttemptResult {
  const output = result.output ?? null;
  const unfit = outputProblem(output);
  if (unfit) return result.ok ? { ok: false, reason: unfit } : { ...result, output: null };
  const unmet = result.ok && unmetExpectation(draft, node, output);
  const judged: AttemptResult = unmet ? { ok: false, reason: unmet, output } : result;
  if (hasRoomFor(draft.base, output)) return judged;
  if (!judged.ok) return { ...judged, output: null };
  const { kind, block } = node.definition;
  const isKept = kind === 'job' || block === 'on-success' || isOutputRead(draft.job, draft.head, node.name);
  return isKept ? { ok: false, reason: TOO_MUCH_KEPT } : judged;
}

export function finishAttempt(draft: StepDraft, node: Node, reported: AttemptResult) {
  const result = checked(draft, node, reported);
  if (draft.task(node).memory.stopping) {
    // If the work succeeded before the request to stop reached it, keep the success so that it is not done twice.
    if (!result.ok || node.definition.block === 'on-success') return finishStopping(draft, node);
  }
  if (result.ok) {
    closeAttempt(draft, node, 'SUCCESS', null, result.output);
    succeed(draft, node);
  } else {
    closeAttempt(draft, node, 'FAILED', result.reason, result.output ?? null);
    retryOrFail(draft, node, result.reason, result.timedOut ?? false);
  }
}

export function tellWorkerToStop(draft: StepDraft, node: Node) {
  const { attempt } = draft.task(node);
  if (!attempt?.workerId) return;
  draft.effects.push({ type: 'stop', task: node.name, attempt: attempt.number, workerId: attempt.workerId });
}

/** Requests a control for a task's children. `pendingChildAction` picks which, from the state of the task and its run. */
export function controlChildren(draft: StepDraft, node: Node) {
  const { children } = draft.task(node).memory;
  if (children)
    draft.update(node, {}, { children: { ...children, controlsRequested: children.controlsRequested + 1 } });
}

type Outcome = NonNullable<TaskMemory['stopping']>['outcome'];

/** Asks a RUNNING task's worker or children to stop. It stays RUNNING until they have. */
export function stopAttempt(draft: StepDraft, node: Node, reason: string, outcome: Outcome) {
  const { attempt, memory } = draft.task(node);
  if (!attempt) return;
  const stopping = { since: memory.stopping?.since ?? draft.now, outcome };
  draft.update(node, { reason: `Stopping. ${reason}`, attempt: { ...attempt, reason } }, { stopping });
  if (memory.stopping) return;
  if (attempt.workerId) tellWorkerToStop(draft, node);
  else if (memory.children) controlChildren(draft, node);
  else finishStopping(draft, node);
}

/** Ends an attempt that was asked to stop, now that its work has stopped. */
export function finishStopping(draft: StepDraft, node: Node) {
  const { attempt, memory } = draft.task(node);
  const outcome = memory.stopping?.outcome;
  const reason = attempt?.reason ?? 'It was stopped.';
  const failed = outcome === 'fail' || outcome === 'timeOut';
  closeAttempt(draft, node, failed ? 'FAILED' : 'CANCELLED', reason, null);
  if (failed) retryOrFail(draft, node, reason, outcome === 'timeOut');
  else if (outcome === 'reopen') reset(draft, node, { keepChildren: true });
  else end(draft, node, 'CANCELLED', reason);
}

/** Cancels a task that has not ended. */
export function cancelTask(draft: StepDraft, node: Node, reason: string, stoppedBy?: string) {
  if (stoppedBy !== undefined) draft.update(node, {}, { stoppedBy });
  if (draft.task(node).state === 'RUNNING') stopAttempt(draft, node, reason, 'cancel');
  else end(draft, node, 'CANCELLED', reason);
}
