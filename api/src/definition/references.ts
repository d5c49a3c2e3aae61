import type { Variable } from './expressions/environment';
import { compile, type Reference } from './expressions/evaluate';
import { OPEN, splitTemplate } from './expressions/templates';
import type { Json, TaskDefinition } from './types';

/** A place in a task that holds a bare expression, or text with `${{ }}`. */
export interface Site {
  /** Below the task, as it is written. */
  path: (string | number)[];
  text: string;
  bare: boolean;
  /** What it sees besides `params`, `run` and `tasks`. */
  sees?: Variable;
}

function* templatesIn(value: Json | undefined, path: Site['path'], sees?: Variable): Generator<Site> {
  if (typeof value === 'string' && value.includes(OPEN)) yield { path, text: value, bare: false, sees };
  if (typeof value !== 'object' || value === null) return;
  for (const [key, part] of Object.entries(value)) yield* templatesIn(part, [...path, key], sees);
}

export function* sitesOf(task: TaskDefinition): Generator<Site> {
  if (task.if !== undefined) yield { path: ['if'], text: task.if, bare: true };
  if (task.expect !== undefined) yield { path: ['expect'], text: task.expect, bare: true, sees: 'output' };
  if (task.kind === 'shell' || task.kind === 'script') {
    yield* templatesIn(task.env, ['env'], 'secrets');
    yield* templatesIn(task.cwd, ['cwd']);
  } else if (task.kind === 'http') {
    yield* templatesIn({ url: task.url, headers: task.headers, body: task.body ?? null }, ['http'], 'secrets');
  } else if (task.kind === 'sql') {
    yield* templatesIn(task.connection, ['sql', 'connection'], 'secrets');
    yield* templatesIn(task.params, ['sql', 'params']);
  } else if (task.kind === 'gate') {
    yield* templatesIn(task.message, ['gate', 'message']);
  } else if (task.kind === 'job') {
    if (typeof task.forEach === 'string') yield { path: ['forEach'], text: task.forEach, bare: true };
    yield* templatesIn(task.params, ['params'], task.forEach === undefined ? undefined : 'item');
  }
}

export const expressionsAt = ({ text, bare }: Site) =>
  bare ? [text] : splitTemplate(text).filter((_, index) => index % 2);

export const referencesAt = (site: Site): Reference[] =>
  expressionsAt(site).flatMap((expression) => compile(expression).references);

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
