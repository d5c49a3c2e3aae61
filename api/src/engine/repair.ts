import type { Draft } from './draft';
import { isHandler, type Node, walk } from './graph';
import { acceptForced, reset } from './results';
import { nodeOf } from './run';
import { hasEnded } from './states';
import { stoppedTasks } from './stop';

/** Gives a task another go. One that is still being stopped gets it once it has. */
export function reopen(draft: Draft, node: Node) {
  const { stopping } = draft.task(node).memory;
  if (stopping) draft.update(node, {}, { stopping: { ...stopping, outcome: 'reopen' }, stoppedBy: undefined });
  else reset(draft, node, { keepChildren: true });
}

/** Starts a round in which whatever the `mended` tasks held up, or had cancelled, is decided afresh. */
function reconsider(draft: Draft, mended: Node[]) {
  const { round = 0, stopDue } = draft.head.memory;
  draft.remember({ round: round + 1, stopDue: stopDue && {} });
  const stopped = stoppedTasks(draft);
  const freed = new Set<Node>();
  const below = (node: Node) => {
    const cancelled = stopped.get(node);
    if (!cancelled || draft.task(node).state === 'FAILED') return node.dependents;
    for (const other of cancelled) freed.add(other);
    return [...node.dependents, ...cancelled];
  };
  for (const node of walk(mended, below)) {
    const { startedAt, memory } = draft.task(node);
    if (startedAt === null && memory.overruledAfter === undefined) reopen(draft, node);
  }
  for (const node of freed) reopen(draft, node);
}

/** Lets the run go on from tasks that have been forced, skipped or reopened, and from any forced while it was over. */
export function repair(draft: Draft, mended: Node[]) {
  const { startedAt, memory } = draft.head;
  const forced = (memory.unresumed ?? [])
    .filter((name) => draft.graph.nodes.has(name))
    .map((name) => nodeOf(draft, name))
    .filter((node) => draft.task(node).state === 'FORCED_SUCCESS');
  for (const node of forced) acceptForced(draft, node, draft.task(node).reason ?? '');

  if (draft.head.endedAt !== null) draft.updateHead({ startedAt: startedAt ?? draft.now, endedAt: null });
  draft.remember({
    unresumed: undefined,
    cancelled: undefined,
    aborted: undefined,
    timedOut: undefined,
    failure: memory.failure && 'repaired',
    stopwatch: draft.job.timeout === undefined ? undefined : { from: draft.now },
  });
  reconsider(draft, [...mended, ...forced]);
}

/** Whether this is a handler whose result dates from before the given round. */
function predates(draft: Draft, node: Node, round: number): boolean {
  const task = draft.task(node);
  const { overruledAfter, round: startedIn = 0 } = task.memory;
  return isHandler(node) && hasEnded(task) && task.startedAt !== null && (overruledAfter ?? startedIn) < round;
}

/** Reopens a handler that has ended if one of its ancestors has run since. */
export function renewIfOutdated(draft: Draft, node: Node) {
  if (!predates(draft, node, draft.head.memory.round ?? 0)) return;
  for (const ancestor of walk(node.needs, ({ needs }) => needs)) {
    const { round = 0 } = draft.task(ancestor).memory;
    if (predates(draft, node, round)) return renew(draft, node, round);
  }
}

/** The outdated handlers below go too, so that a long chain of them is walked once and not once for each. */
function renew(draft: Draft, handler: Node, round: number) {
  const ended = (node: Node) => node.dependents.filter((dependent) => hasEnded(draft.task(dependent)));
  const outdated = [...walk([handler], ended)].filter((node) => predates(draft, node, round));
  const causesOfStop = outdated.filter((node) => draft.task(node).memory.stop === 'done');
  for (const node of outdated) reset(draft, node, { keepChildren: false });
  if (causesOfStop.length > 0) reconsider(draft, causesOfStop);
}
