import { MINUTE } from './duration';
import { type KindFields, kindNamed, WRITTEN_KINDS } from './kinds/table';
import { BARE_KINDS, type WrittenTask } from './schema';
import type { TaskDefinition } from './types';
import type { Problem } from './yaml';

const DEFAULT_RETRY = { times: 0, delay: 10_000, backoff: 2, maxDelay: 60 * MINUTE };

/** The keys that a task may have only together with one of some others. */
const ONLY_WITH: Record<string, string[]> = {};
for (const kind of WRITTEN_KINDS) {
  for (const key of Object.keys(kindNamed(kind).keys)) ONLY_WITH[key] = [...(ONLY_WITH[key] ?? []), kind];
}
ONLY_WITH.parallelism = ['forEach'];

/** What is wrong with the choice of a task's keys, whatever their values. */
export function keyProblems(task: Record<string, unknown>): Problem[] {
  const has = (key: string) => task[key] != null || (BARE_KINDS.includes(key) && key in task);
  const [kind, second] = WRITTEN_KINDS.filter(has);
  if (!kind) return [{ path: [], message: `A task needs one of ${WRITTEN_KINDS.join(', ')}.` }];
  const problems = Object.entries(ONLY_WITH)
    .filter(([key, owners]) => has(key) && !owners.some(has))
    .map(([key, owners]) => ({ path: [key], message: `"${key}" is only for a task with "${owners.join('" or "')}".` }));
  if (second)
    problems.push({ path: [second], message: `A task has one kind, but this has "${kind}" and "${second}".` });
  return problems;
}

const writtenKindOf = (task: WrittenTask) => WRITTEN_KINDS.find((kind) => task[kind] !== undefined);

export function kindProblems(task: WrittenTask): Problem[] {
  const kind = writtenKindOf(task);
  return (kind && kindNamed(kind).problems?.(task[kind], task)) ?? [];
}

/** A task whose kind could not be read stands in as a gate, so that the rest of the definition can be checked. */
export function taskOf(name: string, task: WrittenTask): TaskDefinition {
  const { when, expect, allowFailure, block, queue, priority, retry } = task;
  const kind = writtenKindOf(task) ?? 'gate';
  const { parse, defaultTimeout } = kindNamed(kind);
  return {
    name,
    ...({ kind, ...parse(task[kind], task) } as KindFields),
    needs: [...new Set(task.needs)],
    when,
    if: task.if,
    expect,
    allowFailure,
    block,
    timeout: task.timeout ?? defaultTimeout?.(task[kind]),
    queue,
    priority,
    // A long delay is meant as written, even without a `maxDelay` to match.
    retry: { ...DEFAULT_RETRY, maxDelay: Math.max(DEFAULT_RETRY.maxDelay, retry?.delay ?? 0), ...retry },
  };
}

export const PING_TASK = 'ping';

export const pingTask = (grace: number): TaskDefinition => ({
  name: PING_TASK,
  kind: 'ping',
  needs: [],
  when: 'success',
  allowFailure: false,
  timeout: grace,
  queue: 'default',
  priority: 0,
  retry: DEFAULT_RETRY,
});
