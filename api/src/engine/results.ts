import type { Json, TaskDefinition } from '../definition/types';
import type { StepDraft } from './draft';
import type { Node } from './graph';
import type { TaskMemory } from './memory';
import { sizeOf } from './outputs';
import type { Notice, Origin, TaskState } from './types';

export const LARGEST_OUTPUT = 1024 * 1024;
export const OUTPUT_TOO_LARGE = 'The output is over the limit of 1 MB.';
const NO_LONGER_WAITING: TaskMemory = { hold: undefined, retryAt: undefined, stopping: undefined };

/** Why a value cannot be a task's output, if it cannot. */
export function outputProblem(output: Json): string | null {
  if (output === null) return null;
  try {
    return sizeOf(output) > LARGEST_OUTPUT ? OUTPUT_TOO_LARGE : null;
  } catch {
    return 'The output is nested too deeply to be stored.';
  }
}

export function end(draft: StepDraft, node: Node, state: TaskState, reason: string | null, memory?: TaskMemory) {
  const { hold, retryAt, stopping } = draft.task(node).memory;
  const waited = hold !== undefined || retryAt !== undefined || stopping !== undefined;
  // If a repair ran one of its ancestors meanwhile, it may have to be decided again.
  if (draft.head.memory.repairs) draft.toDecide.push(node);
  draft.update(
    node,
    { state, reason, endedAt: draft.now, readyAt: null },
    waited ? { ...NO_LONGER_WAITING, ...memory } : memory,
  );
}

/** Makes a task PENDING again, with fresh retries. It keeps its attempts, and its children if it is to resume them. */
export function reset(draft: StepDraft, node: Node, { keepChildren }: { keepChildren: boolean }) {
  const task = draft.task(node);
  if (task.state !== 'PENDING' || task.memory.children) {
    const { children } = task.memory;
    const memory = keepChildren && children ? { children } : {};
    draft.update(node, {
      state: 'PENDING',
      reason: null,
      startedAt: null,
      endedAt: null,
      output: null,
      readyAt: null,
      memory,
    });
  }
  draft.toDecide.push(node);
}

export function hold(draft: StepDraft, node: Node, after: TaskMemory['hold'], message: string) {
  const { name, definition } = node;
  const held = { state: 'BLOCKED', reason: message, endedAt: null, readyAt: null } as const;
  draft.update(node, held, { ...NO_LONGER_WAITING, hold: after });
  const approvers = definition.kind === 'gate' ? definition.approvers : [];
  draft.notices.push({ type: 'held', task: name, message, approvers });
}

/** Whether these notices hold the run at this very task, as `block: on-failure` does. */
export const isHeldAt = (notices: readonly Notice[], task: string | null) =>
  notices.some((notice) => notice.type === 'held' && notice.task === task);

/** Nobody is asked in a run that is being cancelled. */
const blocks = (draft: StepDraft, node: Node, when: TaskDefinition['block']) =>
  node.definition.block === when && !(draft.head.memory.cancelled && draft.head.endedAt === null);

/** Marks a forced task as one that succeeded, or holds it if it blocks on success. */
export function acceptForced(draft: StepDraft, node: Node, reason: string) {
  const mustAsk = blocks(draft, node, 'on-success') && node.definition.kind !== 'gate';
  if (mustAsk) hold(draft, node, 'forced', `It waits for approval. ${reason}`);
  else end(draft, node, 'FORCED_SUCCESS', reason);
}

export function succeed(draft: StepDraft, node: Node) {
  if (draft.task(node).memory.children?.forced)
    acceptForced(draft, node, 'A task of a child run was forced to succeed.');
  else if (blocks(draft, node, 'on-success')) hold(draft, node, 'success', 'It succeeded, and waits for approval.');
  else end(draft, node, 'SUCCESS', null);
}

/** Adds the run's `failed` notice, unless it has had one since the last repair. */
export function reportFailure(draft: StepDraft, node: Node | null, reason: string, timedOut: boolean, origin?: Origin) {
  const { failure } = draft.head.memory;
  const afterTimeout = failure === 'reportedTimeout';
  if (failure === 'reported' || (afterTimeout && timedOut)) return;
  draft.remember({ failure: timedOut ? 'reportedTimeout' : 'reported' });
  const attempt = (node && draft.task(node).attempt?.number) ?? null;
  draft.notices.push({
    type: 'failed',
    task: node?.name ?? null,
    attempt,
    reason,
    timedOut,
    ...(afterTimeout && { afterTimeout }),
    ...(origin && { origin }),
  });
}

/** Fails a task with no retry and no hold. */
export function failFinally(draft: StepDraft, node: Node, reason: string, timedOut = false) {
  end(draft, node, 'FAILED', reason);
  if (node.definition.allowFailure) return;
  reportFailure(draft, node, reason, timedOut);
  if (draft.job.onFailure !== 'stop') return;
  draft.update(node, {}, { stop: 'due' });
  if (!draft.head.memory.stopDue) draft.remember({ stopDue: {} });
}

/** For a failure that will not be retried: holds the task if it blocks on failure, and otherwise fails it. */
export function failOrHold(draft: StepDraft, node: Node, reason: string, timedOut = false) {
  if (!blocks(draft, node, 'on-failure')) return failFinally(draft, node, reason, timedOut);
  reportFailure(draft, node, reason, timedOut);
  hold(draft, node, 'failure', reason);
}

/** How long to wait after the given number of failed attempts. */
export const retryDelay = ({ delay, backoff, maxDelay }: TaskDefinition['retry'], failures: number) =>
  delay === 0 ? 0 : Math.round(Math.min(delay * backoff ** (failures - 1), maxDelay));

export function retryOrFail(draft: StepDraft, node: Node, reason: string, timedOut: boolean) {
  const { retry } = node.definition;
  const failures = (draft.task(node).memory.failures ?? 0) + 1;
  if (failures > retry.times) return failOrHold(draft, node, reason, timedOut);
  draft.update(
    node,
    { state: 'RETRY_WAIT', reason: `Waits for retry ${failures} of ${retry.times}. ${reason}` },
    { ...NO_LONGER_WAITING, failures, retryAt: draft.now + retryDelay(retry, failures) },
  );
}
