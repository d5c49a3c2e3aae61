import { jobJsonSchema } from '../definition/schema';
import type { Resolvers } from '../graphql/resolvers';
import type { WorkspacesApp } from '../workspaces/feature';
import { createJobCache } from './cache';
import { CheckResolver } from './check.resolver';
import type { JobsApp } from './feature';
import { ImportResolver } from './import.resolver';
import { JobResolver, JobVersionResolver } from './job.resolver';
import { JobListResolver } from './list.resolver';
import { createReader } from './reader';
import { ScriptListResolver, ScriptResolver } from './script.resolver';

export function withJobs(app: WorkspacesApp): JobsApp {
  app.routes.get('/schema/job.json', (_, response) => {
    response.set('access-control-allow-origin', '*').json(jobJsonSchema());
  });
  const reader = createReader(app.meter);
  app.lifecycle.onStop(reader.stop);
  return { ...app, jobs: createJobCache(app), reader };
}

export const jobResolvers: Resolvers<JobsApp> = [
  JobResolver,
  JobVersionResolver,
  JobListResolver,
  CheckResolver,
  ImportResolver,
  ScriptResolver,
  ScriptListResolver,
];
