import type { taskState } from '@belfry/db';
import type { TaskDefinition } from '../definition/types';
import type { Task, TaskState } from './types';

/** In the order of a run's counts. Its type keeps it equal to the database's enum. */
export const TASK_STATES: typeof taskState.enumValues = [
  'PENDING',
  'QUEUED',
  'RUNNING',
  'RETRY_WAIT',
  'BLOCKED',
  'SUCCESS',
  'FORCED_SUCCESS',
  'FAILED',
  'UPSTREAM_FAILED',
  'SKIPPED',
  'CANCELLED',
];

export const STATE_INDEX = Object.fromEntries(TASK_STATES.map((state, i) => [state, i])) as Record<TaskState, number>;

export const hasEnded = ({ state }: Task) => STATE_INDEX[state] >= STATE_INDEX.SUCCESS;

/** It has been decided to run, and has not ended. */
export const isActive = (task: Task) => task.state !== 'PENDING' && !hasEnded(task);

export const hasSucceeded = ({ state }: Task) => state === 'SUCCESS' || state === 'FORCED_SUCCESS';

export const hasFailed = ({ state }: Task) =>
  state === 'FAILED' || state === 'UPSTREAM_FAILED' || state === 'CANCELLED';

/** It has failed, and `allowFailure` does not cover that. */
export const failureCounts = (task: Task, definition: TaskDefinition) =>
  hasFailed(task) && !(task.state === 'FAILED' && definition.allowFailure);

/** Its last attempt failed, and it waits for a retry or a person, or has failed for good. */
export const lastAttemptFailed = ({ state, memory }: Task) =>
  state === 'FAILED' || state === 'RETRY_WAIT' || memory.hold === 'failure';
