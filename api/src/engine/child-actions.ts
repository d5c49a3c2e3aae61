import { ExpressionError, evaluate } from '../definition/expressions/evaluate';
import { MOST_CHILDREN } from '../definition/kinds/job';
import type { Json, JsonObject, Scope, TaskDefinition } from '../definition/types';
import { isSuspended, type StepDraft } from './draft';
import type { Node } from './graph';
import { sizeOf } from './outputs';
import { LARGEST_OUTPUT } from './results';
import type { Run } from './run';
import { taskAt } from './task-table';

/** What a `job` task must do next about its children. That takes the database, so `runs/children` does it. */
export type ChildAction =
  /** Send this control to every child that has not ended. */
  | { action: 'control'; request: number; type: 'pause' | 'resume' | 'cancel' | 'abort' }
  /** Start the next `room` children that have not succeeded. */
  | { action: 'start'; room: number }
  /** Read the children's outputs. */
  | { action: 'collect' };

export function pendingChildAction(run: Run | StepDraft, node: Node): ChildAction | null {
  const { definition } = node;
  const { state, memory } = taskAt(run, node);
  const { children, stopping } = memory;
  if (definition.kind !== 'job' || state !== 'RUNNING' || !children) return null;
  if (children.controlsSent !== children.controlsRequested) {
    const { aborted, paused } = run.head.memory;
    const type = aborted ? 'abort' : stopping ? 'cancel' : paused ? 'pause' : 'resume';
    return { action: 'control', request: children.controlsRequested, type };
  }
  if (stopping) return null;
  if (children.succeeded === children.total) return { action: 'collect' };
  const room = definition.parallelism - children.going - children.held;
  return children.next < children.total && room > 0 && !isSuspended(run) ? { action: 'start', room } : null;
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

/** A child's output: that of each of its tasks that has one, by name. It stops once it is too large to be an output. */
export function outputOf(run: Run | StepDraft): JsonObject {
  const outputs: [string, Json][] = [];
  let bytes = 0;
  for (const node of run.graph.nodes.values()) {
    const { name, output } = taskAt(run, node);
    if (output !== null) outputs.push([name, output]);
    bytes += sizeOf(output);
    if (bytes > LARGEST_OUTPUT) break;
  }
  return Object.fromEntries(outputs);
}
