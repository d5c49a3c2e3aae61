import type { Json } from '../definition/types';
import type { Origin } from './types';

/** Time that counts towards a timeout. Going on after a stop moves `from` forward by the length of the stop. */
export interface Stopwatch {
  from: number;
  stoppedAt?: number;
}

/** What the engine keeps about a run, beyond what is shown. It stays empty for as long as all goes well. */
export interface RunMemory {
  /** Why, in words. */
  paused?: string;
  cancelled?: string;
  /** The cancel stops the cleanup tasks too. */
  aborted?: true;
  timedOut?: true;
  /** What a run that has not begun waited for when it was paused. */
  waitReason?: string;
  /** Left out: it has been going since the run began. */
  stopwatch?: Stopwatch;
  /** By how much the clock had jumped, in all, when the run's instants were written. */
  skew?: number;
  /** How many repairs there have been. It orders starts more surely than time can. */
  round?: number;
  /** `told` or `toldOfTimeout` from the failure's notice to the next repair, then `repaired` until the run succeeds. */
  failure?: 'told' | 'toldOfTimeout' | 'repaired';
  /** `onFailure: stop` has yet to act, perhaps because it waits for a gate with an `if`. */
  stopDue?: { gate?: string };
  /** Tasks that were forced after the run had ended, and whose dependents wait for a resume. */
  unresumed?: string[];
  /** A task whose child is held for a person. */
  heldBelow?: string;
  /** For a child: the attempt of its parent's task that last gave it a turn, if not the one that made it. */
  turn?: number;
}

/** What the engine keeps about a task. It too stays empty for as long as all goes well. */
export interface TaskMemory {
  /** The run's round when the task started. */
  round?: number;
  /** The last round before a person gave the task its result. */
  overruledAfter?: number;
  /** Failed attempts since it was last given fresh retries. */
  failures?: number;
  retryAt?: number;
  /** What a BLOCKED task is held after. */
  hold?: 'gate' | 'success' | 'forced' | 'failure';
  /** Its dependents look through this SKIPPED task: at its needs' success (a gate's false `if`), or at their failure. */
  passes?: 'success' | 'failure';
  /** Whether `onFailure: stop` has acted on this task's failure. */
  stop?: 'due' | 'done';
  /** The task whose failure cancelled this one. */
  stoppedBy?: string;
  /** Its attempt has been asked to stop, and `outcome` is what happens once it has. */
  stopping?: { since: number; outcome: 'cancel' | 'reopen' | 'fail' | 'timeOut' };
  children?: Children;
}

export type ChildPhase = 'going' | 'held' | 'succeeded' | 'failed';

/** A `job` task's count of its children in each phase, and what it still owes them. */
export interface Children extends Record<ChildPhase, number> {
  /** The number of the attempt that made them. Later attempts resume the same ones. */
  generation: number;
  total: number;
  /** Every child before this index has had its turn in the current attempt. */
  next: number;
  /** How often they have had to be paused, resumed or cancelled, and which of those orders was last carried out. */
  orders: number;
  obeyed: number;
  /** How many of those that succeeded have a task that was forced. */
  forced?: number;
  /** The id of the first to begin. */
  first?: string;
  /** When to ask again for what is owed. */
  remindAt?: number;
  /** Of the current attempt: whether all that ended badly timed out, and whether the run has told of a child's failure. */
  timedOut?: boolean;
  told?: boolean;
  stopwatch: Stopwatch;
}

/** Whose children a command is about. */
export interface Brood {
  task: string;
  generation: number;
}

/** What has been done for a task's children. */
export type Tended =
  | { chore: 'order'; order: number }
  | { chore: 'start'; attempt: number; next: number }
  | { chore: 'gather'; attempt: number; output: Json }
  | { chore: 'giveUp'; attempt: number; reason: string };

/** A child has entered another phase, or has failed or been repaired within one. */
export interface ChildMove extends Brood {
  id: string;
  index: number;
  /** Null for a new child. */
  from: ChildPhase | null;
  to: ChildPhase;
  reason: string | null;
  /** Set once it has succeeded. */
  output?: Json;
  /** It has failed in no other way than by a timeout. */
  timedOut?: boolean;
  /** A failure that will end it, though the rest of it may go on for long. */
  failure?: { reason: string; timedOut: boolean; origin: Origin };
  repaired?: boolean;
  /** 1 if it has become a success that rests on a forced task, and -1 if it has ceased to be one. */
  forced: number;
}

export type ChildCommand =
  /** To a child: begins it, or retries what failed in it, at most once for each attempt of its parent's task. */
  | { type: 'turn'; attempt: number }
  /** Cancels a run with its cleanup tasks, whether or not it is being cancelled already. */
  | { type: 'abort'; reason?: string }
  /** These two go to a parent. */
  | ({ type: 'childMoved' } & ChildMove)
  | ({ type: 'tended' } & Brood & Tended);
