import type { Actor, attemptState, runState, runTrigger, taskState } from '@belfry/db';
import type { JobDefinition, Json, JsonObject } from '../definition/types';
import type { Brood, ChildCommand, RunMemory, TaskMemory } from './memory';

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
  parent?: Brood & { index: number; depth: number };
}

/** A run without its tasks. Never mutated: a change makes a new one. */
export interface RunHead {
  id: string;
  trigger: RunTrigger;
  state: RunState;
  reason: string | null;
  waitsFor: 'upstream' | 'maintenance' | null;
  scheduledFor: number | null;
  /** The end of the slot or day that it is for. Null if it does not count towards its job's health. */
  countsUntil: number | null;
  backfillId: string | null;
  parentRunId: string | null;
  createdAt: number;
  /** Null until the run is given its turn. */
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

interface TaskControl {
  task: string;
  expectedState?: TaskState;
}

/** What a person can ask for. `by` is left out when Belfry itself acts, as for `overlap: replace`. */
export type Control = { by?: Actor; reason?: string } & (
  | { type: 'pause' | 'resume' | 'cancel' | 'resumeFromForcedSuccess' }
  | { type: 'retryFailed'; latest?: Latest }
  | { type: 'rerun'; fromTask?: string; latest?: Latest }
  | ({ type: 'forceSuccess'; output?: Json; resume: boolean } & TaskControl)
  | ({ type: 'retryTask' | 'skipTask' | 'approveTask' | 'rejectTask' } & TaskControl)
);

/** A control that does not fit is refused. Any other command that does not fit changes nothing. */
export type Command =
  | Control
  /** Gives a run that has not begun its turn. */
  | { type: 'begin' }
  /** Says what a run that has not begun waits for. */
  | { type: 'wait'; waitsFor: RunHead['waitsFor']; reason: string | null }
  /** Ends a run that has not begun. One that failed so can be retried. */
  | { type: 'drop'; state: 'SKIPPED' | 'FAILED'; reason: string }
  /** A worker takes a ready task. */
  | { type: 'start'; task: string; workerId: string }
  /** An attempt is over, was stopped, or lost its worker. */
  | { type: 'report'; task: string; attempt: number; result: AttemptResult }
  /** Fires every timer that is due. */
  | { type: 'wake' }
  | ChildCommand;

/** What to do once a step is committed. */
export type Effect =
  | { type: 'execute' | 'stop'; task: string; attempt: number; workerId: string }
  /** A `job` task owes its children something. Its timer repeats this until it is done. */
  | { type: 'tendChildren'; task: string };

export interface Origin {
  runId: string;
  job: string;
  task: string | null;
  attempt: number | null;
}

/** What happened, for those who follow the event log. */
export type Notice =
  /**
   * Once for each run, and again only after a repair. `task` is null when the run itself is at fault. A timeout's is
   * followed by one with `afterTimeout` if the run then fails in another way, for those who ignore timeouts.
   */
  | {
      type: 'failed';
      task: string | null;
      attempt: number | null;
      reason: string;
      timedOut: boolean;
      afterTimeout?: true;
      /** For a `job` task: where the failure began, which is also what `reason` speaks of. */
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
