import type { ClassType } from 'type-graphql';
import { jobJsonSchema } from '../definition/schema';
import type { WorkspacesApp } from '../workspaces/feature';
import { type CurrentJob, createJobCache, type Jobs } from './cache';
import { CheckResolver } from './check.resolver';
import { ImportResolver } from './import.resolver';
import { JobResolver, JobVersionResolver } from './job.resolver';
import { JobListResolver } from './list.resolver';
import { createReader, type DefinitionReader } from './reader';
import { ScriptListResolver, ScriptResolver } from './script.resolver';

export type { CurrentJob };

export interface JobsApp extends WorkspacesApp {
  jobs: Jobs;
  reader: DefinitionReader;
}

export function withJobs(app: WorkspacesApp): JobsApp {
  app.routes.get('/schema/job.json', (_, response) => {
    response.set('access-control-allow-origin', '*').json(jobJsonSchema());
  });
  const reader = createReader();
  app.lifecycle.onStop(reader.stop);
  return { ...app, jobs: createJobCache(app), reader };
}

export const jobResolvers: ClassType[] = [
  JobResolver,
  JobVersionResolver,
  JobListResolver,
  CheckResolver,
  ImportResolver,
  ScriptResolver,
  ScriptListResolver,
];
