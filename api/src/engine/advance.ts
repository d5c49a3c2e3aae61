import { formatDuration } from '../definition/duration';
import { holds } from '../definition/expressions/evaluate';
import { render } from '../definition/expressions/templates';
import type { ExecutedKind } from '../definition/kinds/table';
import { messageOf } from '../runtime/errors';
import type { Pieces } from '../runtime/meter/pacer';
import { markStart, openAttempt } from './attempts';
import { launchChildren } from './children';
import { isSuspended, type StepDraft } from './draft';
import { isCleanup, isConditionalGate, type Node } from './graph';
import { allNeedsSkipped, failedNeed } from './needs';
import { isWorthAPiece } from './pieces';
import { renewIfOutdated } from './repair';
import { end, failOrHold, hold } from './results';
import { scopeOf } from './scope';
import { isStopDue, stopIfDue } from './stop';
import { isClear } from './task-table';

const hasWorkLeft = (draft: StepDraft) => draft.toDecide.length > 0 || draft.suspended !== isSuspended(draft);

/** Whether `advance` may have anything to do. A task's start leaves it nothing. */
export const mayAdvance = (draft: StepDraft) => hasWorkLeft(draft) || draft.toLaunch.length > 0 || isStopDue(draft);

/** Decides every task whose needs have ended, and starts those that should run. Every command ends here. */
export function* advance(draft: StepDraft): Pieces {
  if (draft.head.startedAt === null || draft.head.endedAt !== null || draft.head.memory.aborted) return;
  const { toDecide, toLaunch } = draft;
  /** A stop walks the whole graph, and leaves nothing for a second one to cancel unless a repair comes between. */
  let repairsAtStop = -1;
  function stopUnlessStopped() {
    if (repairsAtStop !== (draft.head.memory.repairs ?? 0) && stopIfDue(draft))
      repairsAtStop = draft.head.memory.repairs ?? 0;
  }
  do {
    // Every decision comes before any start, so that a hold or a stop in this step is in time to prevent it.
    stopUnlessStopped();
    for (const node of toDecide) {
      if (isWorthAPiece(draft, node)) yield;
      consider(draft, node);
      stopUnlessStopped();
    }
    toDecide.length = 0;
    if (draft.suspended !== isSuspended(draft)) requeue(draft);
    for (const node of toLaunch) {
      if (isWorthAPiece(draft, node)) yield;
      launch(draft, node);
    }
    toLaunch.length = 0;
    if (!hasWorkLeft(draft)) repairsAtStop = -1;
  } while (hasWorkLeft(draft) || isStopDue(draft));
}

/** The run has just been suspended or released, so every active task must be launched or withheld again. */
function requeue(draft: StepDraft) {
  draft.suspended = isSuspended(draft);
  for (const node of draft.active()) {
    draft.toLaunch.push(node);
    if (draft.task(node).memory.children) draft.touch(node);
  }
}

function consider(draft: StepDraft, node: Node) {
  if (!isClear(draft, node)) return;
  if (draft.task(node).state === 'PENDING') leavePending(draft, node);
  else if (!draft.head.memory.cancelled || isCleanup(node)) renewIfOutdated(draft, node);
}

function upstreamFailed(draft: StepDraft, node: Node, need: Node) {
  const { state, reason } = draft.task(need);
  const own = `It comes after "${need.name}", which ${state === 'CANCELLED' ? 'was cancelled' : 'failed'}.`;
  end(draft, node, 'UPSTREAM_FAILED', state === 'UPSTREAM_FAILED' ? reason : own);
}

/** Queues, holds or ends a task whose needs have ended. */
function leavePending(draft: StepDraft, node: Node) {
  const { definition } = node;
  const { cancelled } = draft.head.memory;
  if (cancelled && !isCleanup(node)) return end(draft, node, 'CANCELLED', cancelled);
  const failed = failedNeed(draft, node);
  if (definition.when === 'failure' && !failed) return end(draft, node, 'SKIPPED', 'Nothing that it needs failed.');
  if (definition.when === 'success') {
    if (failed && !isConditionalGate(node)) return upstreamFailed(draft, node, failed);
    if (!failed && allNeedsSkipped(draft, node)) return end(draft, node, 'SKIPPED', 'All that it needs was skipped.');
  }
  try {
    if (definition.if !== undefined && !holds(definition.if, scopeOf(draft, node.name))) {
      return skipForCondition(draft, node, failed);
    }
    if (definition.kind !== 'gate') return enqueue(draft, node);
    const message = render(definition.message ?? 'It waits for approval.', scopeOf(draft, node.name));
    markStart(draft, node);
    hold(draft, node, 'gate', message);
  } catch (error) {
    failOrHold(draft, node, messageOf(error));
  }
}

/** A false `if` skips a task, but a gate then lets the result of its needs through. */
function skipForCondition(draft: StepDraft, node: Node, failed: Node | undefined) {
  const reason = `Its condition is false: ${node.definition.if}`;
  if (node.definition.kind !== 'gate') end(draft, node, 'SKIPPED', reason);
  else if (failed) upstreamFailed(draft, node, failed);
  else end(draft, node, 'SKIPPED', reason, allNeedsSkipped(draft, node) ? undefined : { passes: 'success' });
}

export function enqueue(draft: StepDraft, node: Node) {
  const retried = draft.task(node).state === 'RETRY_WAIT';
  draft.update(node, { state: 'QUEUED' }, retried ? { retryAt: undefined } : undefined);
  draft.toLaunch.push(node);
}

/** Starts a QUEUED task or makes it ready for workers. While the run is paused or held, the task is not ready. */
function launch(draft: StepDraft, node: Node) {
  const { definition } = node;
  const task = draft.task(node);
  if (task.state !== 'QUEUED') return;
  if (isSuspended(draft)) return withhold(draft, node);
  switch (definition.kind) {
    case 'job':
      return launchChildren(draft, node, definition);
    case 'wait':
      openAttempt(draft, node, null);
      return draft.update(node, { reason: `Waits for ${formatDuration(definition.duration)}.` });
    case 'ping':
      openAttempt(draft, node, null);
      return draft.update(node, { reason: 'Waits for a ping.' });
    case 'gate':
      // `leavePending` holds a gate, and never queues it.
      return;
    default:
      definition satisfies ExecutedKind;
      if (task.readyAt === null) draft.update(node, { readyAt: draft.now, reason: null });
  }
}

const WITHHELD = 'The run is paused or held, so nothing starts.';

function withhold(draft: StepDraft, node: Node) {
  if (draft.task(node).reason !== WITHHELD) draft.update(node, { readyAt: null, reason: WITHHELD });
}
