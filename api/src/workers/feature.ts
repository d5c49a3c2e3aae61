import type { Prompts } from '../events/prompts';
import type { RunsApp } from '../runs/feature';
import type { AttemptRef } from '../runs/types';
import type { OutsideWorkers } from './remote/sessions';

export interface WorkersApp extends RunsApp {
  outsideWorkers: OutsideWorkers;
  followQueues: Prompts;
  /**
   * Adds to the log of an attempt that no worker executes, and resolves once that is durable. Secrets are masked.
   * `isFirst` promises that the log is empty, which saves looking for its end.
   */
  appendLog(attempt: AttemptRef, text: string, isFirst?: boolean): Promise<void>;
}
