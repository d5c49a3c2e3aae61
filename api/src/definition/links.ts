import { isExecuted, workerKindOf } from './kinds/table';
import type { JobDefinition } from './types';
import type { Path } from './yaml';

/** A job, script, param or member that a definition names, and the place where it does. */
export type DefinitionLink = { name: string; path: Path };

const upstreamLinks = (job: JobDefinition): DefinitionLink[] =>
  job.after.map((name, index) => ({ name, path: ['after', index] }));

export const childLinks = (job: JobDefinition): DefinitionLink[] =>
  job.tasks.flatMap((task) => (task.kind === 'job' ? { name: task.job, path: ['tasks', task.name, 'job'] } : []));

export const scriptLinks = (job: JobDefinition): DefinitionLink[] =>
  job.tasks.flatMap((task) => {
    const name = isExecuted(task) ? workerKindOf(task).script?.(task) : undefined;
    return name === undefined ? [] : { name, path: ['tasks', task.name, task.kind] };
  });

export const jobLinks = (job: JobDefinition) => [...upstreamLinks(job), ...childLinks(job)];

/** The params that tasks give their children. */
export const paramLinks = (job: JobDefinition): (DefinitionLink & { child: string })[] =>
  job.tasks.flatMap((task) =>
    task.kind === 'job'
      ? Object.keys(task.params).map((name) => ({ name, child: task.job, path: ['tasks', task.name, 'params', name] }))
      : [],
  );

export const approverLinks = (job: JobDefinition): DefinitionLink[] =>
  job.tasks.flatMap((task) =>
    task.kind === 'gate'
      ? task.approvers.map((name) => ({ name, path: ['tasks', task.name, 'gate', 'approvers'] }))
      : [],
  );
