import type { Graph, Node } from './graph';
import { hasEnded, STATE_INDEX } from './states';
import type { Task, TaskState } from './types';

/**
 * A run's tasks, with the counts that let a step visit only the tasks that it changes.
 * A task is *clear* once all its needs are settled, and *settled* once it is clear and has ended.
 */
export interface TaskTable {
  graph: Graph;
  /** Only tasks that have changed. */
  tasks: Map<string, Task>;
  /** How many tasks are in each state, in the order of `task_state`. */
  counts: number[];
  settledNeeds: Map<Node, number>;
  /** Where to read what this table has not changed. */
  base: TaskTable | null;
}

export const taskAt = (table: TaskTable, { name, untouched }: Node): Task =>
  table.tasks.get(name) ?? table.base?.tasks.get(name) ?? untouched;

export const countOf = (table: TaskTable, state: TaskState) => table.counts[STATE_INDEX[state]] ?? 0;

const settledNeedsOf = (table: TaskTable, node: Node) =>
  table.settledNeeds.get(node) ?? table.base?.settledNeeds.get(node) ?? 0;

export const isClear = (table: TaskTable, node: Node) => settledNeedsOf(table, node) === node.needs.length;

/** Writes a task, and adds those that become clear by it to `cleared`, needs before their dependents. */
export function writeTask(table: TaskTable, node: Node, task: Task, cleared?: Node[]) {
  const before = taskAt(table, node);
  table.tasks.set(node.name, task);
  if (before.state === task.state) return;
  table.counts[STATE_INDEX[before.state]] = countOf(table, before.state) - 1;
  table.counts[STATE_INDEX[task.state]] = countOf(table, task.state) + 1;
  if (hasEnded(before) === hasEnded(task) || !isClear(table, node)) return;

  const change = hasEnded(task) ? 1 : -1;
  const flipped = [node];
  for (const { dependents } of flipped) {
    for (const dependent of dependents) {
      const settled = settledNeedsOf(table, dependent);
      table.settledNeeds.set(dependent, settled + change);
      if (Math.max(settled, settled + change) < dependent.needs.length) continue;
      if (change > 0) cleared?.push(dependent);
      if (hasEnded(taskAt(table, dependent))) flipped.push(dependent);
    }
  }
}
