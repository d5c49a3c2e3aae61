import type { Actor } from '@belfry/db';
import type { RunSnapshot } from '../../events/types';

export interface RunFacts
  extends Pick<
    RunSnapshot,
    'id' | 'trigger' | 'state' | 'reason' | 'scheduledFor' | 'countsUntil' | 'backfillId' | 'createdAt'
  > {
  startedBy?: Actor | null;
}

/** The task at fault, which may be in a child run. */
export interface Fault {
  runId: string | null;
  task: string;
  attempt: number | null;
}

export interface Wait {
  since: number;
  run: RunFacts;
  /** The task that waits, if the run itself has begun. */
  task: string | null;
}

/** What a message is about. */
export interface Cause {
  /** Identifies the event across rules, so that an address gets one message about it. */
  key: string;
  /** Completes a sentence that starts with the job's name, such as "failed". */
  happened: string;
  run: RunFacts | null;
  fault?: Fault;
  error?: string | null;
  details?: string[];
  approvers?: string[];
  /** The owner to tell in place of the current one, if the event changed the job's owner. */
  owner?: string | null;
}
