import type { AttemptResult } from '../../engine/types';
import type { Network } from '../../outbound/network';

/** What an executor is given besides its work. */
export interface ExecutionContext {
  network: Network;
  /** Appends to the attempt's log. If it returns a promise, write no more until that resolves. */
  log(text: string): Promise<void> | undefined;
  /** Call it once, when the work has really ended, and never before the executor has returned. */
  finish(result: AttemptResult): void;
}

/** Asks the work to end, at once if `force` is set. The executor still calls `finish`. */
export type Stop = (force: boolean) => void;

/** Starts the work and returns a way to stop it. It may throw if the work cannot start. */
export type Executor<Work> = (work: Work, surroundings: ExecutionContext) => Stop;
