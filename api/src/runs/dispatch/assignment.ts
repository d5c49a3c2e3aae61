import type { ExecutedKind } from '../../definition/kinds/table';
import type { TaskDefinition } from '../../definition/types';
import { definitionOf, type Run, taskOf } from '../../engine/run';
import { scopeOf } from '../../engine/scope';
import type { Assignment } from '../types';

/** What a worker needs for an attempt that has been started on it. */
export function assignmentOf(workspaceId: string, run: Run, task: string, attempt: number): Assignment {
  const definition = definitionOf(run, task) as TaskDefinition & ExecutedKind;
  return {
    workspaceId,
    runId: run.head.id,
    task,
    attempt,
    definition,
    scope: scopeOf(run, task),
    scripts: run.head.input.scripts,
    retriesLeft: (taskOf(run, task).memory.failures ?? 0) < definition.retry.times,
  };
}
