import { ExpressionError, evaluate } from '../definition/expressions/evaluate';
import { MOST_CHILDREN } from '../definition/kinds/job';
import type { Json, JsonObject, Scope, TaskDefinition } from '../definition/types';
import { type Draft, isSuspended } from './draft';
import type { Node } from './graph';
import { taskAt } from './ledger';
import type { Run } from './run';

/** What a `job` task owes its children, which takes reads and writes that the engine cannot make. */
export type Chore =
  | { chore: 'order'; order: number; type: 'pause' | 'resume' | 'cancel' | 'abort' }
  /** Give a turn to the next `room` children that have not succeeded. */
  | { chore: 'start'; room: number }
  | { chore: 'gather' };

export function choreOf(run: Run | Draft, node: Node): Chore | null {
  const { definition } = node;
  const { state, memory } = taskAt(run, node);
  const { children, stopping } = memory;
  if (definition.kind !== 'job' || state !== 'RUNNING' || !children) return null;
  if (children.obeyed !== children.orders) {
    const { aborted, paused } = run.head.memory;
    const type = aborted ? 'abort' : stopping ? 'cancel' : paused ? 'pause' : 'resume';
    return { chore: 'order', order: children.orders, type };
  }
  if (stopping) return null;
  if (children.succeeded === children.total) return { chore: 'gather' };
  const room = definition.parallelism - children.going - children.held;
  return children.next < children.total && room > 0 && !isSuspended(run) ? { chore: 'start', room } : null;
}

/** One item for each child of a task. Throws an ExpressionError. */
export function itemsOf({ forEach }: TaskDefinition & { kind: 'job' }, scope: Scope): Json[] {
  if (forEach === undefined) return [null];
  if (Array.isArray(forEach)) return forEach;
  const items = evaluate(forEach, scope);
  if (!Array.isArray(items)) throw new ExpressionError(`"forEach" needs a list, and ${forEach} is not one.`);
  if (items.length > MOST_CHILDREN) {
    throw new ExpressionError(`"forEach" takes at most 10,000 items, and ${forEach} has ${items.length}.`);
  }
  return items;
}

/** A child's output: that of each of its tasks that has one, by name. */
export function outputOf(run: Run | Draft): JsonObject {
  const tasks = Array.from(run.graph.nodes.values(), (node) => taskAt(run, node));
  return Object.fromEntries(tasks.filter(({ output }) => output !== null).map(({ name, output }) => [name, output]));
}
