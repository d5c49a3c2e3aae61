import type { Actor, attemptState, ReasonCode, runState, runTrigger, taskState } from '@belfry/db';
import type { JobDefinition, Json, JsonObject } from '../definition/types';
import type { ChildPhase, RunMemory, TaskMemory } from './memory';

export type RunState = (typeof runState.enumValues)[number];
export type RunTrigger = (typeof runTrigger.enumValues)[number];
export type TaskState = (typeof taskState.enumValues)[number];
export type AttemptState = (typeof attemptState.enumValues)[number];

/** One stored version of a job. */
export interface JobVersion {
  id: string;
  /** 0 for a draft. */
  version: number;
  definition: JobDefinition;
}

/** What a run was started with. It changes only when a repair asks for the latest version. */
export interface RunInput {
  params: JsonObject;
  date: string;
  previousDate: string;
  scripts: Record<string, number>;
  /** For a child: its place under `parentRunId`. A top run has depth 0. */
  parent?: ChildGroup & { index: number; depth: number };
}

/** A run without its tasks. Never mutated: a change makes a new one. */
export interface RunHead {
  id: string;
  trigger: RunTrigger;
  state: RunState;
  reason: string | null;
  reasonCode: ReasonCode | null;
  waitsFor: 'upstream' | 'maintenance' | null;
  scheduledFor: number | null;
  /** The end of the slot or day that it is for. Null if it does not count towards its job's health. */
  countsUntil: number | null;
  backfillId: string | null;
  parentRunId: string | null;
  createdAt: number;
  /** Null until the run is admitted. */
  startedAt: number | null;
  endedAt: number | null;
  /** No later than the next timer. It is indexed, so it is only ever lowered, except by `wake` and at the end. */
  wakeAt: number | null;
  startedBy: Actor | null;
  input: RunInput;
  memory: RunMemory;
}

export interface Attempt {
  number: number;
  /** RUNNING for exactly as long as it holds its slot. A RUNNING one with a reason has been asked to stop. */
  state: AttemptState;
  reason: string | null;
  /** Null for the kinds that no worker executes. */
  workerId: string | null;
  startedAt: number;
  endedAt: number | null;
}

/** Never mutated: a change makes a new one. */
export interface Task {
  name: string;
  state: TaskState;
  reason: string | null;
  startedAt: number | null;
  endedAt: number | null;
  output: Json;
  /** The latest. */
  attempt: Attempt | null;
  /** Set for exactly as long as a worker may take the task. */
  readyAt: number | null;
  memory: TaskMemory;
}

export interface Changes {
  head: RunHead;
  tasks: Task[];
  /** Set when the run moves to another version of its job. */
  job?: JobVersion;
}

export type AttemptResult =
  { ok: true; output: Json } | { ok: false; reason: string; output?: Json; timedOut?: boolean };

/** The latest version of a job and of its scripts, for a repair that asks for them. */
export interface Latest {
  job: JobVersion;
  scripts: Record<string, number>;
}

interface TaskTarget {
  task: string;
  expectedState?: TaskState;
}

/** What a person can ask for. `by` is left out when Belfry itself acts, as for `overlap: replace`. */
export type Control = { by?: Actor; reason?: string } & (
  | { type: 'pause' | 'resume' | 'resumeFromForcedSuccess' }
  | { type: 'cancel'; reasonCode?: ReasonCode }
  | { type: 'retryFailed'; latest?: Latest }
  | { type: 'rerun'; fromTask?: string; latest?: Latest }
  | ({ type: 'forceSuccess'; output?: Json; resume: boolean } & TaskTarget)
  | ({ type: 'retryTask' | 'skipTask' | 'approveTask' | 'rejectTask' } & TaskTarget)
);

/** A control that does not fit is refused. Any other command that does not fit changes nothing. */
export type Command =
  | Control
  /** Admits a queued run. */
  | { type: 'begin' }
  /** Says what a run that has not begun waits for. */
  | { type: 'wait'; waitsFor: RunHead['waitsFor']; reason: string | null }
  /** Ends a run that has not begun. If it ends as FAILED, it can be retried. */
  | { type: 'drop'; state: 'SKIPPED' | 'FAILED'; reason: string; reasonCode?: ReasonCode }
  /** A worker takes a ready task. */
  | { type: 'start'; task: string; workerId: string }
  /** An attempt is over, was stopped, or lost its worker. */
  | { type: 'report'; task: string; attempt: number; result: AttemptResult }
  /** A server answers for an attempt that is past its timeout only because it waited for its share of that server. */
  | { type: 'extend'; task: string; attempt: number }
  /** Fires every timer that is due. Before `servedSince`, the workers' reports may not have been taken. */
  | { type: 'wake'; servedSince?: number }
  /** Cancels a run with its cleanup tasks, whether or not it is being cancelled already. */
  | { type: 'abort'; reason?: string }
  | ChildRunCommand;

/** Names the children that one attempt of a `job` task created. */
export interface ChildGroup {
  task: string;
  generation: number;
}

/** The outcome of a `ChildAction`. */
export type ChildActionResult =
  | { action: 'control'; request: number }
  | { action: 'start'; attempt: number; next: number }
  | { action: 'collect'; attempt: number; output: Json }
  | { action: 'fail'; attempt: number; reason: string };

/** A child has entered another phase, or has failed, been repaired or been forced within one. */
export interface ChildMove extends ChildGroup {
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
  /** A failure that will make the child fail, though its other branches may run for long yet. */
  failure?: { reason: string; timedOut: boolean; origin: Origin };
  repaired?: boolean;
  /** 1 if it has become a success that rests on a forced task, and -1 if it has ceased to be one. */
  forced: number;
}

type ChildRunCommand =
  /** To a child: begins it, or retries what failed in it, at most once for each attempt of its parent's task. */
  | { type: 'startChild'; attempt: number }
  /** These two go to a parent. */
  | ({ type: 'childMoved' } & ChildMove)
  | ({ type: 'childActionDone' } & ChildGroup & ChildActionResult);

/** What to do once a step is committed. */
export type Effect =
  | { type: 'execute' | 'stop'; task: string; attempt: number; workerId: string }
  /** A `job` task has a pending `ChildAction`. Its timer repeats this effect until the action is done. */
  | { type: 'childAction'; task: string };

/** Where a failure began, which may be in a child run. */
export interface Origin {
  runId: string;
  job: string;
  task: string | null;
  attempt: number | null;
}

/** What happened, for those who follow the event log. */
export type Notice =
  /**
   * Sent once for each run, and again only after a repair. `task` is null when the run itself is at fault. If the first
   * failure was a timeout and another kind follows, a second is sent with `afterTimeout`, for rules that ignore timeouts.
   */
  | {
      type: 'failed';
      task: string | null;
      attempt: number | null;
      reason: string;
      timedOut: boolean;
      afterTimeout?: true;
      /** For a `job` task: where the failure began, which `reason` then describes. */
      origin?: Origin;
    }
  | { type: 'held'; task: string; message: string; approvers: string[] }
  | { type: 'released'; task: string }
  /** Only when a person asked, and only on the run that they named. */
  | { type: 'cancelled'; by: Actor }
  /** `repaired`: it had failed or blocked on failure before. */
  | { type: 'ended'; repaired: boolean };

export interface Step {
  changes: Changes;
  /** Attempts that a newer one has just replaced on their task. */
  earlierAttempts: (Attempt & { task: string })[];
  effects: Effect[];
  notices: Notice[];
  /** To be applied to the parent run in the same commit. */
  toParent?: Command;
}
