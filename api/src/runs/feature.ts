import type { Run } from '../engine/run';
import type { Command, Step } from '../engine/types';
import type { JobsApp } from '../jobs/feature';
import type { AttachedWorker, Audit, Outcome, StartRequest } from './types';

export interface Runs {
  /** Answers once the run is durable. Requests that are made together share commits. */
  start(request: StartRequest): Promise<Outcome>;
  /** Answers once the change is durable. Rejects with a Refusal, or with another error while the database is away. */
  command(workspaceId: string, runId: string, command: Command, audit?: Audit): Promise<Outcome>;
  /**
   * Calls `read` with the run as it is now, and with what `command` would do to it. It may be called twice, and must not keep
   * or change the run. Large outputs that the run's job cannot read are not there.
   */
  inspect<T>(
    workspaceId: string,
    runId: string,
    read: (run: Run, wouldDo: Step | null) => T,
    command?: Command,
  ): Promise<T>;
  /** Returns the function that detaches it. */
  attach(worker: AttachedWorker): () => void;
  /** Looks for work again, after a slot became free without a report. */
  offerWork(): void;
  /** The workspaces whose overdue timers are a backlog, which this server has worked on since that instant. */
  catchingUpSince(instant: number): string[];
}

export interface RunsApp extends JobsApp {
  runs: Runs;
}
