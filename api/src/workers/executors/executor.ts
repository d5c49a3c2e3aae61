import type { AttemptResult } from '../../engine/types';
import type { Network } from '../../outbound/network';
import type { Spool } from './spool';

/** Resolves when the task's workspace may use the main thread. */
export type Slice = () => Promise<void> | undefined;

/** The work has ended, and its result is still to be made from what came back. That waits for memory. */
export interface UnreadResult {
  /** How much text `read` parses, at most. */
  bytes: number;
  read(slice: Slice): Promise<AttemptResult>;
}

/** What an executor is given besides its work. Only `network` and `log` can be taken out of it, as the rest are methods. */
export interface ExecutionContext {
  network: Network;
  /** Appends to the attempt's log. If it returns a promise, write no more until that resolves. */
  log(text: string): Promise<void> | undefined;
  /** Await it before each piece of work. The wait does not count towards the task's timeout. */
  slice(): Promise<void>;
  /** Waits, in the same way, for leave to buffer so much of a message. Call what it gives once the message is whole. */
  buffer(bytes: number): Promise<() => void>;
  /** For what comes back while the work runs. It is closed when the attempt is over. */
  spool(): Spool;
  /** Call it once, when the work has really ended, and never before the executor has returned. */
  finish(result: AttemptResult | UnreadResult): void;
}

/** Asks the work to end, at once if `force` is set. The executor still calls `finish`. */
export type Stop = (force: boolean) => void;

/** Starts the work and returns a way to stop it. It may throw if the work cannot start. */
export type Executor<Work> = (work: Work, surroundings: ExecutionContext) => Stop;
