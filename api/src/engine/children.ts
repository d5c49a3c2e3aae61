import type { TaskDefinition } from '../definition/types';
import { messageOf } from '../runtime/errors';
import { controlChildren, finishAttempt, finishStopping, openAttempt, stopAttempt } from './attempts';
import { itemsOf, outputOf, pendingChildAction } from './child-actions';
import type { StepDraft } from './draft';
import type { Node } from './graph';
import type { ChildPhase, Children } from './memory';
import { reopen, repair } from './repair';
import { isHeldAt, reportFailure } from './results';
import type { Run } from './run';
import { scopeOf } from './scope';
import { lastAttemptFailed } from './states';
import { switched } from './stopwatch';
import { countOf } from './task-table';
import type { ChildActionResult, ChildGroup, ChildMove, Command, Notice, RunHead } from './types';

const DEEPEST_CHILD = 10;
const REMIND_AFTER = 5000;

export function launchChildren(draft: StepDraft, node: Node, definition: TaskDefinition & { kind: 'job' }) {
  const generation = openAttempt(draft, node, null);
  const fail = (reason: string) => finishAttempt(draft, node, { ok: false, reason });
  if ((draft.head.input.parent?.depth ?? 0) >= DEEPEST_CHILD) return fail('Child runs go at most 10 deep.');
  let total: number;
  try {
    total = itemsOf(definition, scopeOf(draft, node.name)).length;
  } catch (error) {
    return fail(messageOf(error));
  }
  if (total === 0) return finishAttempt(draft, node, { ok: true, output: [] });

  const earlier = draft.task(node).memory.children;
  const none = { generation, total, going: 0, held: 0, succeeded: 0, failed: 0, controlsRequested: 0, controlsSent: 0 };
  const forThisAttempt = { next: 0, timedOut: undefined, failureReported: undefined, stopwatch: { from: draft.now } };
  const children = { ...(earlier?.total === total ? earlier : none), ...forThisAttempt };
  draft.update(node, {}, { children });
}

function childrenOfGroup(draft: StepDraft, { task, generation }: ChildGroup): [Node, Children] | [] {
  const node = draft.graph.nodes.get(task);
  const children = node && draft.task(node).memory.children;
  return node && children?.generation === generation ? [node, children] : [];
}

const isLive = (phase: ChildPhase | null) => phase === 'going' || phase === 'held';

/** Updates the counts of the child's task, and returns that task. Null if it has created other children since. */
export function countChild(draft: StepDraft, move: ChildMove): Node | null {
  const [node, before] = childrenOfGroup(draft, move);
  if (!node || !before) return null;
  const { from, to } = move;
  const children = { ...before, first: before.first ?? move.id };
  children[to]++;
  if (from) children[from]--;
  if (move.forced !== 0) children.forced = Math.max(0, (children.forced ?? 0) + move.forced);
  if (to === 'failed') children.timedOut = (children.timedOut ?? true) && move.timedOut === true;
  if (!isLive(from) && move.index === children.next) children.next++;
  draft.update(node, {}, { children });

  const task = draft.task(node);
  const { paused, cancelled } = draft.head.memory;
  const missedAControl = !isLive(from) && isLive(to) && (task.memory.stopping || paused);
  if (task.state === 'RUNNING' && missedAControl) controlChildren(draft, node);
  if (children.succeeded === children.total && !cancelled && (lastAttemptFailed(task) || task.state === 'CANCELLED')) {
    reopen(draft, node);
    repair(draft, [node]);
  }
  return node;
}

const hasReportedFailure = ({ memory: { failure } }: RunHead) =>
  failure === 'reported' || failure === 'reportedTimeout';

/** Reports a child's failure on the parent at once, if the parent's task has no retry left and may not fail. */
export function reportChildFailure(draft: StepDraft, node: Node, { failure, repaired }: ChildMove) {
  const { state, memory } = draft.task(node);
  const { children, stopping, failures = 0 } = memory;
  if (state !== 'RUNNING' || stopping || !children) return;
  if (repaired && children.failureReported) {
    draft.remember({ failure: 'repaired' });
    draft.update(node, {}, { children: { ...children, failureReported: false } });
  }
  const { allowFailure, retry, block } = node.definition;
  // If this run is itself a child and will block on the failure, a report now would wrongly fail its own parent.
  const isFinal = !allowFailure && failures >= retry.times && !(block === 'on-failure' && draft.head.input.parent);
  if (!failure || !isFinal) return;
  if (!hasReportedFailure(draft.head)) draft.update(node, {}, { children: { ...children, failureReported: true } });
  reportFailure(draft, node, failure.reason, failure.timedOut, failure.origin);
}

/** Ends the attempt once no child is live. With a single child, `move` carries its output, so none has to be collected. */
export function finishIfDone(draft: StepDraft, node: Node, move?: ChildMove) {
  const { definition } = node;
  const { state, memory } = draft.task(node);
  const { children } = memory;
  if (definition.kind !== 'job' || state !== 'RUNNING' || !children || children.going + children.held > 0) return;
  const { total, succeeded } = children;
  const single = definition.forEach === undefined;
  if (memory.stopping) {
    if (children.controlsSent === children.controlsRequested) finishStopping(draft, node);
  } else if (succeeded === total) {
    if (single && move?.output !== undefined) finishAttempt(draft, node, { ok: true, output: move.output });
  } else if (children.next >= total) {
    const which = single ? 'The child run' : `${total - succeeded} of ${total} child runs`;
    const why = single && move?.reason ? ` ${move.reason}` : '';
    const reason = `${which} of "${definition.job}" did not succeed.${why}`;
    finishAttempt(draft, node, { ok: false, reason, timedOut: children.timedOut });
  }
}

export function onChildActionDone(draft: StepDraft, done: ChildGroup & ChildActionResult) {
  const [node, children] = childrenOfGroup(draft, done);
  if (!node || !children) return;
  const { state, attempt, memory } = draft.task(node);
  if (state !== 'RUNNING') return;
  if (done.action === 'control') {
    // An older control that was sent late may have undone a newer one, which is then pending again.
    if (done.request !== children.controlsSent)
      draft.update(node, {}, { children: { ...children, controlsSent: done.request } });
  } else if (done.attempt !== attempt?.number || memory.stopping) {
    return;
  } else if (done.action === 'start') {
    if (done.next > children.next) draft.update(node, {}, { children: { ...children, next: done.next } });
  } else if (done.action === 'collect') {
    if (children.succeeded === children.total) finishAttempt(draft, node, { ok: true, output: done.output });
  } else {
    stopAttempt(draft, node, done.reason, 'fail');
  }
  finishIfDone(draft, node);
}

function describe({ total, succeeded, failed, held }: Children): string {
  if (held > 0) return `${held === 1 ? 'A child run is' : `${held} child runs are`} held for a person.`;
  return total === 1
    ? 'Waits for its child run.'
    : `Waits for its child runs: ${succeeded + failed} of ${total} ended.`;
}

/** Brings a RUNNING `job` task's reason and timers up to date, and asks for its pending child action. */
export function updateJobTask(draft: StepDraft, node: Node) {
  const { state, reason, memory } = draft.task(node);
  const { children, stopping } = memory;
  if (state !== 'RUNNING' || !children) return;
  const hasAction = pendingChildAction(draft, node) !== null;
  if (hasAction) draft.effects.push({ type: 'childAction', task: node.name });
  const remindAt = hasAction ? draft.now + REMIND_AFTER : undefined;
  const stopwatch = switched(children.stopwatch, children.held === 0 && !draft.head.memory.paused, draft.now);
  draft.update(
    node,
    { reason: stopping ? reason : describe(children) },
    { children: { ...children, remindAt, stopwatch } },
  );
}

function phaseOf({ state, startedAt, endedAt, memory }: RunHead): ChildPhase | null {
  if (endedAt !== null) return state === 'SUCCESS' ? 'succeeded' : 'failed';
  if (startedAt === null) return null;
  return state === 'BLOCKED' || memory.heldBelow !== undefined ? 'held' : 'going';
}

const isForcedSuccess = (run: Run | StepDraft) => run.head.state === 'SUCCESS' && countOf(run, 'FORCED_SUCCESS') > 0;

const isFailure = (notice: Notice) => notice.type === 'failed';

/** The failure to pass to the parent. There is none if the child blocks on it, since the parent then just waits. */
function failureFor({ notices, head, job }: StepDraft): ChildMove['failure'] {
  const notice = notices.findLast(isFailure);
  if (!notice || isHeldAt(notices, notice.task)) return undefined;
  const { task, attempt, reason, timedOut, origin = { runId: head.id, job: job.name, task, attempt } } = notice;
  return { reason, timedOut, origin };
}

/** The command that tells the parent of this step, if it has to know. */
export function commandForParent(draft: StepDraft): Command | undefined {
  const { id, reason, input, memory } = draft.head;
  if (!input.parent) return undefined;
  const from = phaseOf(draft.base.head);
  const to = phaseOf(draft.head);
  const failure = failureFor(draft);
  const repaired = hasReportedFailure(draft.base.head) && !hasReportedFailure(draft.head);
  const forced = Number(isForcedSuccess(draft)) - Number(isForcedSuccess(draft.base));
  if (to === null || (to === from && forced === 0 && !(isLive(to) && (failure || repaired)))) return undefined;
  const { task, generation, index } = input.parent;
  const output = to === 'succeeded' ? outputOf(draft) : undefined;
  const timedOut = memory.failure === 'reportedTimeout';
  return {
    type: 'childMoved',
    task,
    generation,
    index,
    id,
    from,
    to,
    reason,
    output,
    timedOut,
    failure,
    repaired,
    forced,
  };
}
