import type { WorkspacesApp } from '../workspaces/feature';
import type { CurrentJob, Jobs } from './cache';
import type { DefinitionReader } from './reader';

export type { CurrentJob };

export interface JobsApp extends WorkspacesApp {
  jobs: Jobs;
  reader: DefinitionReader;
}
