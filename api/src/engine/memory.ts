// What the engine stores about a run and its tasks, beyond what the API shows. Both stay empty while all goes well.
// To rename a field, add an upgrade in runs/shapes.ts.

/** Time that counts towards a timeout. When it is started again, `from` moves forward by the length of the stop. */
export interface Stopwatch {
  from: number;
  stoppedAt?: number;
}

export interface RunMemory {
  /** Set while it is paused, to the reason. */
  paused?: string;
  /** Set from a cancel until the next repair, to the reason. */
  cancelled?: string;
  /** The cancel stops the cleanup tasks too. */
  aborted?: true;
  timedOut?: true;
  /** For a run that was paused before it began: the reason that it showed until then. */
  waitReason?: string;
  /** Left out if it has not been stopped since the run began. */
  stopwatch?: Stopwatch;
  /** By how much the clock had jumped, in all, when the run's instants were written. */
  skew?: number;
  /** How many repairs there have been. It orders starts, which time cannot do within one millisecond. */
  repairs?: number;
  /** `reported` or `reportedTimeout` from the `failed` notice to the next repair, then `repaired` until the run succeeds. */
  failure?: 'reported' | 'reportedTimeout' | 'repaired';
  /** `onFailure: stop` has yet to act. `gate` names a gate with an `if` that must be decided first. */
  stopDue?: { gate?: string };
  /** Tasks that were forced after the run had ended, and whose dependents wait for a resume. */
  awaitingResume?: string[];
  /** The name of a task whose child run is held for a person. */
  heldBelow?: string;
  /** For a child: the attempt of its parent's task that last started it, if that is not the one that created it. */
  parentAttempt?: number;
}

export interface TaskMemory {
  /** The run's count of repairs when the task started. */
  repairsAtStart?: number;
  /** The run's count of repairs just before a person forced or skipped the task. */
  repairsAtOverride?: number;
  /** Failed attempts since its retries were last reset. */
  failures?: number;
  retryAt?: number;
  /** Why a BLOCKED task is held. */
  hold?: 'gate' | 'success' | 'forced' | 'failure';
  /**
   * What this SKIPPED task passes on from its needs to its dependents: their success, for a gate whose `if` was false,
   * or their failure, for a task that was skipped before they ended.
   */
  passes?: 'success' | 'failure';
  /** Whether `onFailure: stop` has acted on this task's failure. */
  stop?: 'due' | 'done';
  /** The task whose failure cancelled this one. */
  stoppedBy?: string;
  /** The age that this attempt had when it was last extended. */
  extended?: { attempt: number; age: number };
  /** Its attempt has been asked to stop, and `outcome` is what happens once it has. */
  stopping?: { since: number; outcome: 'cancel' | 'reopen' | 'fail' | 'timeOut' };
  children?: Children;
}

export type ChildPhase = 'going' | 'held' | 'succeeded' | 'failed';

/** How many of a `job` task's children are in each phase, and how far the task has got with starting and controlling them. */
export interface Children extends Record<ChildPhase, number> {
  /** The number of the attempt that created them. Later attempts resume the same ones. */
  generation: number;
  total: number;
  /** Every child before this index has been started in the current attempt. */
  next: number;
  /** Counts the times that they had to be paused, resumed or cancelled. While the two differ, a control must be sent. */
  controlsRequested: number;
  controlsSent: number;
  /** How many of those that succeeded have a task that was forced. */
  forced?: number;
  /** The id of the first to begin. */
  first?: string;
  /** When to ask again for the pending child action. */
  remindAt?: number;
  /** Whether every child that failed in the current attempt did so by a timeout. */
  timedOut?: boolean;
  /** Whether the run's `failed` notice was about a child of the current attempt. */
  failureReported?: boolean;
  stopwatch: Stopwatch;
}
