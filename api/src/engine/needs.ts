import { isConditionalGate, isHandler, type Node, walk } from './graph';
import { failureCounts } from './states';
import { type TaskTable, taskAt } from './task-table';

/** A need that has failed. A task that was skipped ahead of its needs does not hide their failure. */
export function failedNeed(run: TaskTable, node: Node): Node | undefined {
  const hasFailed = (need: Node) => failureCounts(taskAt(run, need), need.definition);
  const seenThrough = (need: Node) => taskAt(run, need).memory.passes === 'failure';
  if (!node.needs.some(seenThrough)) return node.needs.find(hasFailed);
  return [...walk(node.needs, (need) => (seenThrough(need) ? need.needs : []))].find(hasFailed);
}

export function allNeedsSkipped(run: TaskTable, { needs }: Node): boolean {
  const isSkipped = (need: Node) => {
    const { state, memory } = taskAt(run, need);
    return state === 'SKIPPED' && memory.passes !== 'success';
  };
  return needs.length > 0 && needs.every(isSkipped);
}

/** Why reopening a task would only make it UPSTREAM_FAILED, if it would. */
export function whyBlockedByNeed(run: TaskTable, node: Node): string | null {
  const need = isHandler(node) || isConditionalGate(node) ? undefined : failedNeed(run, node);
  if (!need) return null;
  return `"${node.name}" needs "${need.name}", which is ${taskAt(run, need).state}. Repair that first, or use retryFailed.`;
}
