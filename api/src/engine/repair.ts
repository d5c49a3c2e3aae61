import type { StepDraft } from './draft';
import { isHandler, type Node, walk } from './graph';
import { acceptForced, reset } from './results';
import { nodeOf } from './run';
import { hasEnded } from './states';
import { stoppedTasks } from './stop';

/** Makes a task PENDING again. If it is still being stopped, that happens once it has stopped. */
export function reopen(draft: StepDraft, node: Node) {
  const { stopping } = draft.task(node).memory;
  if (stopping) draft.update(node, {}, { stopping: { ...stopping, outcome: 'reopen' }, stoppedBy: undefined });
  else reset(draft, node, { keepChildren: true });
}

/** Counts a repair, and reopens the tasks that never started, or were cancelled, because of the `repaired` ones. */
function reconsider(draft: StepDraft, repaired: Node[]) {
  const { repairs = 0, stopDue } = draft.head.memory;
  draft.remember({ repairs: repairs + 1, stopDue: stopDue && {} });
  const stopped = stoppedTasks(draft);
  const freed = new Set<Node>();
  const below = (node: Node) => {
    const cancelled = stopped.get(node);
    if (!cancelled || draft.task(node).state === 'FAILED') return node.dependents;
    for (const other of cancelled) freed.add(other);
    return [...node.dependents, ...cancelled];
  };
  for (const node of walk(repaired, below)) {
    const { startedAt, memory } = draft.task(node);
    if (startedAt === null && memory.repairsAtOverride === undefined) reopen(draft, node);
  }
  for (const node of freed) reopen(draft, node);
}

/** Lets the run go on from tasks that have been forced, skipped or reopened, and from any that were forced after it had ended. */
export function repair(draft: StepDraft, repaired: Node[]) {
  const { startedAt, memory } = draft.head;
  const forced = (memory.awaitingResume ?? [])
    .filter((name) => draft.graph.nodes.has(name))
    .map((name) => nodeOf(draft, name))
    .filter((node) => draft.task(node).state === 'FORCED_SUCCESS');
  for (const node of forced) acceptForced(draft, node, draft.task(node).reason ?? '');

  if (draft.head.endedAt !== null)
    draft.updateHead({ startedAt: startedAt ?? draft.now, endedAt: null, reasonCode: null });
  draft.remember({
    awaitingResume: undefined,
    cancelled: undefined,
    aborted: undefined,
    timedOut: undefined,
    failure: memory.failure && 'repaired',
    stopwatch: draft.job.timeout === undefined ? undefined : { from: draft.now },
  });
  reconsider(draft, [...repaired, ...forced]);
}

/** Whether this is a handler that got its result before the run had had this many repairs. */
function predates(draft: StepDraft, node: Node, repairs: number): boolean {
  const task = draft.task(node);
  const { repairsAtOverride, repairsAtStart = 0 } = task.memory;
  return (
    isHandler(node) && hasEnded(task) && task.startedAt !== null && (repairsAtOverride ?? repairsAtStart) < repairs
  );
}

/** Reopens a handler that has ended if one of its ancestors has run since. */
export function renewIfOutdated(draft: StepDraft, node: Node) {
  if (!predates(draft, node, draft.head.memory.repairs ?? 0)) return;
  for (const ancestor of walk(node.needs, ({ needs }) => needs)) {
    const { repairsAtStart = 0 } = draft.task(ancestor).memory;
    if (predates(draft, node, repairsAtStart)) return renew(draft, node, repairsAtStart);
  }
}

/** Resets the outdated handlers below it too, so that a long chain of them is walked only once. */
function renew(draft: StepDraft, handler: Node, repairs: number) {
  const ended = (node: Node) => node.dependents.filter((dependent) => hasEnded(draft.task(dependent)));
  const outdated = [...walk([handler], ended)].filter((node) => predates(draft, node, repairs));
  const causesOfStop = outdated.filter((node) => draft.task(node).memory.stop === 'done');
  for (const node of outdated) reset(draft, node, { keepChildren: false });
  if (causesOfStop.length > 0) reconsider(draft, causesOfStop);
}
