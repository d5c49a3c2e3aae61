import { formatDuration } from '../definition/duration';
import type { Pieces } from '../runtime/meter/pacer';
import { cancelTask, controlChildren } from './attempts';
import { isHeld, type StepDraft } from './draft';
import { isCleanup, isConditionalGate, isHandler, type Node, withDescendants } from './graph';
import { isWorthAPiece } from './pieces';
import { reportFailure } from './results';
import { nodeOf, taskOf } from './run';
import { failureCounts, hasEnded } from './states';

/** Cancels every unfinished task but the handlers and the `spared`. */
function stopOthers(draft: StepDraft, spared: Set<Node>, reason: string, cause?: string) {
  const others = draft.where((task, node) => !hasEnded(task) && !isHandler(node) && !spared.has(node));
  for (const node of others) {
    if (draft.task(node).memory.stopping?.outcome !== 'cancel') cancelTask(draft, node, reason, cause);
  }
}

/** `onFailure: stop` has a failure to act on, and waits neither for a person nor for a gate's `if`. */
export function isStopDue(draft: StepDraft): boolean {
  const { stopDue } = draft.head.memory;
  if (!stopDue || isHeld(draft)) return false;
  return stopDue.gate === undefined || taskOf(draft, stopDue.gate).state !== 'PENDING';
}

/** Returns whether it stopped the other tasks. */
export function stopIfDue(draft: StepDraft): boolean {
  if (!isStopDue(draft)) return false;
  const failed = draft.where((task, node) => task.state === 'FAILED' && failureCounts(task, node.definition));
  const causes = failed.filter((node) => draft.task(node).memory.stop === 'due');
  const gate = [...withDescendants(causes)].findLast(
    (node) => isConditionalGate(node) && draft.task(node).state === 'PENDING',
  );
  draft.remember({ stopDue: gate && { gate: gate.name } });
  const [cause] = causes;
  if (gate || !cause) return false;
  for (const node of causes) draft.update(node, {}, { stop: 'done' });
  stopOthers(draft, withDescendants(failed), `Stopped because "${cause.name}" failed.`, cause.name);
  return true;
}

export const timeoutReason = (draft: StepDraft) => `The run timed out after ${formatDuration(draft.job.timeout ?? 0)}.`;

export function timeOutRun(draft: StepDraft) {
  const reason = timeoutReason(draft);
  draft.remember({ timedOut: true });
  reportFailure(draft, null, reason, true);
  stopOthers(draft, new Set(), reason);
}

/** Cancels every unfinished task but the cleanup tasks, which are decided as usual once their needs have ended. */
export function* cancelRun(draft: StepDraft, reason: string): Pieces {
  if (draft.head.startedAt === null) return yield* abortRun(draft, reason);
  const wasPaused = draft.head.memory.paused !== undefined;
  draft.remember({ cancelled: reason, paused: undefined, stopDue: undefined });
  for (const node of draft.where((task) => !hasEnded(task))) {
    if (isWorthAPiece(draft)) yield;
    const { state } = draft.task(node);
    if (!isCleanup(node) || state === 'BLOCKED') cancelTask(draft, node, reason);
    else if (wasPaused && state === 'RUNNING') controlChildren(draft, node);
  }
}

/** Cancels every unfinished task, and has child runs do the same. */
export function* abortRun(draft: StepDraft, reason: string): Pieces {
  const { cancelled = reason, aborted } = draft.head.memory;
  if (aborted || draft.head.endedAt !== null) return;
  draft.remember({ cancelled, aborted: true, paused: undefined, stopDue: undefined });
  for (const node of draft.where((task) => !hasEnded(task))) {
    if (isWorthAPiece(draft)) yield;
    if (draft.task(node).memory.stopping) controlChildren(draft, node);
    cancelTask(draft, node, reason);
  }
}

/** The tasks that `onFailure: stop` cancelled, by the task whose failure it was. */
export function stoppedTasks(draft: StepDraft): Map<Node, Node[]> {
  const stopped = new Map<Node, Node[]>();
  if (draft.job.onFailure !== 'stop') return stopped;
  for (const node of draft.where((task) => task.state === 'CANCELLED' || task.memory.stopping?.outcome === 'cancel')) {
    const { stoppedBy } = draft.task(node).memory;
    if (stoppedBy === undefined || !draft.graph.nodes.has(stoppedBy)) continue;
    const cause = nodeOf(draft, stoppedBy);
    if (!stopped.get(cause)?.push(node)) stopped.set(cause, [node]);
  }
  return stopped;
}
