import { referencedTasks } from '../definition/references';
import type { Scope, TaskFacts } from '../definition/types';
import { definitionOf, taskOf } from './run';
import { hasFailed, hasSucceeded } from './states';
import type { TaskTable } from './task-table';
import type { RunHead, Task } from './types';

const factsOf = (task: Task): TaskFacts => ({
  ok: hasSucceeded(task),
  failed: hasFailed(task),
  skipped: task.state === 'SKIPPED',
  output: task.output,
});

/** What one task's expressions see, except for `output`, `item` and `secrets`. */
export function scopeOf(run: TaskTable & { head: RunHead }, name: string): Scope {
  const { id, trigger, scheduledFor, input } = run.head;
  const named = referencedTasks(definitionOf(run, name));
  return {
    params: input.params,
    run: {
      id,
      trigger,
      scheduledFor: scheduledFor === null ? null : new Date(scheduledFor).toISOString(),
      date: input.date,
      previousDate: input.previousDate,
    },
    tasks: Object.fromEntries(Array.from(named, (other) => [other, factsOf(taskOf(run, other))])),
  };
}
