import type { Variable } from './expressions/environment';
import { type ExpressionSite, referencesAt } from './expressions/sites';
import { kindNamed } from './kinds/table';
import type { TaskDefinition } from './types';

export function* sitesOf(task: TaskDefinition): Generator<ExpressionSite> {
  if (task.if !== undefined) yield { path: ['if'], text: task.if, bare: true };
  if (task.expect !== undefined) yield { path: ['expect'], text: task.expect, bare: true, sees: 'output' };
  yield* kindNamed(task.kind).sites(task);
}

function fieldsReadFrom(variable: Variable) {
  const known = new WeakMap<TaskDefinition, string[]>();
  return (task: TaskDefinition): readonly string[] => {
    let fields = known.get(task);
    if (!fields) {
      const references = [...sitesOf(task)].flatMap(referencesAt);
      fields = [...new Set(references.flatMap((read) => (read.variable === variable ? (read.field ?? []) : [])))];
      known.set(task, fields);
    }
    return fields;
  };
}

/** The tasks that a task's expressions name. Saving makes sure that each is written out, and is an ancestor. */
export const referencedTasks = fieldsReadFrom('tasks');
export const referencedSecrets = fieldsReadFrom('secrets');
