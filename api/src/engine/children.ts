import type { TaskDefinition } from '../definition/types';
import { messageOf } from '../runtime/errors';
import { finishAttempt, finishStopping, openAttempt, orderChildren, stopAttempt } from './attempts';
import { choreOf, itemsOf, outputOf } from './chores';
import type { Draft } from './draft';
import type { Node } from './graph';
import { countOf } from './ledger';
import type { Brood, ChildMove, ChildPhase, Children, Tended } from './memory';
import { reopen, repair } from './repair';
import { isHeldAt, tellOfFailure } from './results';
import type { Run } from './run';
import { scopeOf } from './scope';
import { lastAttemptFailed } from './states';
import { switched } from './stopwatch';
import type { Command, Notice, RunHead } from './types';

const DEEPEST_CHILD = 10;
const REMIND_AFTER = 5000;

export function launchChildren(draft: Draft, node: Node, definition: TaskDefinition & { kind: 'job' }) {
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
  const none = { generation, total, going: 0, held: 0, succeeded: 0, failed: 0, orders: 0, obeyed: 0 };
  const afresh = { next: 0, timedOut: undefined, told: undefined, stopwatch: { from: draft.now } };
  const children = { ...(earlier?.total === total ? earlier : none), ...afresh };
  draft.update(node, {}, { children });
}

function broodOf(draft: Draft, { task, generation }: Brood): [Node, Children] | [] {
  const node = draft.graph.nodes.get(task);
  const children = node && draft.task(node).memory.children;
  return node && children?.generation === generation ? [node, children] : [];
}

const isLive = (phase: ChildPhase | null) => phase === 'going' || phase === 'held';

/** Returns the child's task, unless that has other children by now. */
export function countChild(draft: Draft, move: ChildMove): Node | null {
  const [node, before] = broodOf(draft, move);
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
  const missedAnOrder = !isLive(from) && isLive(to) && (task.memory.stopping || paused);
  if (task.state === 'RUNNING' && missedAnOrder) orderChildren(draft, node);
  if (children.succeeded === children.total && !cancelled && (lastAttemptFailed(task) || task.state === 'CANCELLED')) {
    reopen(draft, node);
    repair(draft, [node]);
  }
  return node;
}

const hasTold = ({ memory: { failure } }: RunHead) => failure === 'told' || failure === 'toldOfTimeout';

/** A child's failure that no retry will mend is its parent's at once, without waiting for the child or its siblings to end. */
export function shareFailure(draft: Draft, node: Node, { failure, repaired }: ChildMove) {
  const { state, memory } = draft.task(node);
  const { children, stopping, failures = 0 } = memory;
  if (state !== 'RUNNING' || stopping || !children) return;
  if (repaired && children.told) {
    draft.remember({ failure: 'repaired' });
    draft.update(node, {}, { children: { ...children, told: false } });
  }
  const { allowFailure, retry, block } = node.definition;
  // A child that is going to block must not pass for one that fails its own parent.
  const stands = !allowFailure && failures >= retry.times && !(block === 'on-failure' && draft.head.input.parent);
  if (!failure || !stands) return;
  if (!hasTold(draft.head)) draft.update(node, {}, { children: { ...children, told: true } });
  tellOfFailure(draft, node, failure.reason, failure.timedOut, failure.origin);
}

/** `move` is the news that has just come, which spares a task with one child the gathering of its result. */
export function finishIfDone(draft: Draft, node: Node, move?: ChildMove) {
  const { definition } = node;
  const { state, memory } = draft.task(node);
  const { children } = memory;
  if (definition.kind !== 'job' || state !== 'RUNNING' || !children || children.going + children.held > 0) return;
  const { total, succeeded } = children;
  const single = definition.forEach === undefined;
  if (memory.stopping) {
    if (children.obeyed === children.orders) finishStopping(draft, node);
  } else if (succeeded === total) {
    if (single && move?.output !== undefined) finishAttempt(draft, node, { ok: true, output: move.output });
  } else if (children.next >= total) {
    const which = single ? 'The child run' : `${total - succeeded} of ${total} child runs`;
    const why = single && move?.reason ? ` ${move.reason}` : '';
    const reason = `${which} of "${definition.job}" did not succeed.${why}`;
    finishAttempt(draft, node, { ok: false, reason, timedOut: children.timedOut });
  }
}

export function noteTended(draft: Draft, done: Brood & Tended) {
  const [node, children] = broodOf(draft, done);
  if (!node || !children) return;
  const { state, attempt, memory } = draft.task(node);
  if (state !== 'RUNNING') return;
  if (done.chore === 'order') {
    // A stale order may have undone a newer one, which is then owed again.
    if (done.order !== children.obeyed) draft.update(node, {}, { children: { ...children, obeyed: done.order } });
  } else if (done.attempt !== attempt?.number || memory.stopping) {
    return;
  } else if (done.chore === 'start') {
    if (done.next > children.next) draft.update(node, {}, { children: { ...children, next: done.next } });
  } else if (done.chore === 'gather') {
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

/** Brings a RUNNING `job` task's reason and timers up to date, and asks for what it owes. */
export function superviseChildren(draft: Draft, node: Node) {
  const { state, reason, memory } = draft.task(node);
  const { children, stopping } = memory;
  if (state !== 'RUNNING' || !children) return;
  const owes = choreOf(draft, node) !== null;
  if (owes) draft.effects.push({ type: 'tendChildren', task: node.name });
  const remindAt = owes ? draft.now + REMIND_AFTER : undefined;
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

const isForcedSuccess = (run: Run | Draft) => run.head.state === 'SUCCESS' && countOf(run, 'FORCED_SUCCESS') > 0;

const isFailure = (notice: Notice) => notice.type === 'failed';

/** A child that blocks on its failure only keeps its parent waiting. */
function failureFor({ notices, head, job }: Draft): ChildMove['failure'] {
  const notice = notices.findLast(isFailure);
  if (!notice || isHeldAt(notices, notice.task)) return undefined;
  const { task, attempt, reason, timedOut, origin = { runId: head.id, job: job.name, task, attempt } } = notice;
  return { reason, timedOut, origin };
}

/** What the parent must learn of this step. */
export function newsForParent(draft: Draft): Command | undefined {
  const { id, reason, input, memory } = draft.head;
  if (!input.parent) return undefined;
  const from = phaseOf(draft.base.head);
  const to = phaseOf(draft.head);
  const failure = failureFor(draft);
  const repaired = hasTold(draft.base.head) && !hasTold(draft.head);
  const forced = Number(isForcedSuccess(draft)) - Number(isForcedSuccess(draft.base));
  if (to === null || (to === from && forced === 0 && !(isLive(to) && (failure || repaired)))) return undefined;
  const { task, generation, index } = input.parent;
  const output = to === 'succeeded' ? outputOf(draft) : undefined;
  const timedOut = memory.failure === 'toldOfTimeout';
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
