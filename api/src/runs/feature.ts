import type { Run } from '../engine/run';
import type { Command, Latest } from '../engine/types';
import type { JobsApp } from '../jobs/feature';
import type { AttachedWorker, Audit, Outcome, StartRequest } from './types';

export interface Runs {
  /** Answers once the run is durable. Requests that are made together share commits. */
  start(request: StartRequest): Promise<Outcome>;
  /** Answers once the change is durable. Rejects with a Refusal, or with another error while the database is away. */
  command(workspaceId: string, runId: string, command: Command, audit?: Audit): Promise<Outcome>;
  /**
   * Calls `read` with the run as it is now. It may be called twice, and must not keep or change the run.
   * It finds only the large outputs that the run's job, or else `latest`, can read.
   */
  inspect<T>(workspaceId: string, runId: string, read: (run: Run) => T, latest?: Latest): Promise<T>;
  /** Returns the function that detaches it. */
  attach(worker: AttachedWorker): () => void;
  /** Looks for work again, after a slot became free without a report. */
  offerWork(): void;
}

export interface RunsApp extends JobsApp {
  runs: Runs;
}
