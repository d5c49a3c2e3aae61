import { Ban, Check, Gavel, type LucideIcon, Pause, Play, Repeat, RotateCw, SkipForward, X } from 'lucide-react';
import { mutate } from '@/client/client';
import { graphql } from '@/client/graphql';
import type { TaskState } from '@/ui/state-badge';

export type ControlType = ReturnType<typeof graphql.scalar<'ControlType'>>;

interface ControlRequest {
  workspace: string;
  run: string;
  reason?: string;
  task?: string;
  expectedState?: TaskState;
  output?: unknown;
  resume?: boolean;
  useLatestVersion?: boolean;
}

const Controls = {
  pause: graphql(`mutation PauseRun($workspace: String!, $run: ID!, $reason: String) {
    pauseRun(workspace: $workspace, run: $run, reason: $reason) { id }
  }`),
  resume: graphql(`mutation ResumeRun($workspace: String!, $run: ID!, $reason: String) {
    resumeRun(workspace: $workspace, run: $run, reason: $reason) { id }
  }`),
  cancel: graphql(`mutation CancelRun($workspace: String!, $run: ID!, $reason: String) {
    cancelRun(workspace: $workspace, run: $run, reason: $reason) { id }
  }`),
  resumeForced: graphql(`mutation ResumeFromForcedSuccess($workspace: String!, $run: ID!, $reason: String) {
    resumeFromForcedSuccess(workspace: $workspace, run: $run, reason: $reason) { id }
  }`),
  retryFailed:
    graphql(`mutation RetryFailed($workspace: String!, $run: ID!, $reason: String, $useLatestVersion: Boolean! = false) {
    retryFailed(workspace: $workspace, run: $run, reason: $reason, useLatestVersion: $useLatestVersion) { id }
  }`),
  rerun:
    graphql(`mutation Rerun($workspace: String!, $run: ID!, $reason: String, $task: String, $useLatestVersion: Boolean! = false) {
    rerun(workspace: $workspace, run: $run, reason: $reason, fromTask: $task, useLatestVersion: $useLatestVersion) { id }
  }`),
  force: graphql(`mutation ForceSuccess(
    $workspace: String!, $run: ID!, $reason: String, $task: String!, $expectedState: TaskState, $output: JSON, $resume: Boolean! = false
  ) {
    forceSuccess(workspace: $workspace, run: $run, reason: $reason, task: $task, expectedState: $expectedState, output: $output, resume: $resume) { id }
  }`),
  retry:
    graphql(`mutation RetryTask($workspace: String!, $run: ID!, $reason: String, $task: String!, $expectedState: TaskState) {
    retryTask(workspace: $workspace, run: $run, reason: $reason, task: $task, expectedState: $expectedState) { id }
  }`),
  skip: graphql(`mutation SkipTask($workspace: String!, $run: ID!, $reason: String, $task: String!, $expectedState: TaskState) {
    skipTask(workspace: $workspace, run: $run, reason: $reason, task: $task, expectedState: $expectedState) { id }
  }`),
  approve:
    graphql(`mutation ApproveTask($workspace: String!, $run: ID!, $reason: String, $task: String!, $expectedState: TaskState) {
    approveTask(workspace: $workspace, run: $run, reason: $reason, task: $task, expectedState: $expectedState) { id }
  }`),
  reject:
    graphql(`mutation RejectTask($workspace: String!, $run: ID!, $reason: String, $task: String!, $expectedState: TaskState) {
    rejectTask(workspace: $workspace, run: $run, reason: $reason, task: $task, expectedState: $expectedState) { id }
  }`),
};

const onTask = (request: ControlRequest) => ({ ...request, task: request.task ?? '' });

interface Control {
  label: string;
  icon: LucideIcon;
  /** Follows the name of whoever used it, and is followed by the task or "the run". */
  did: string;
  effect: string;
  danger?: boolean;
  send(request: ControlRequest): Promise<unknown>;
}

/** In the order in which their buttons are shown. */
export const CONTROLS: Record<ControlType, Control> = {
  APPROVE_TASK: {
    label: 'Approve',
    icon: Check,
    did: 'approved',
    effect: 'The task succeeds, and stops holding the run.',
    send: (request) => mutate(Controls.approve, onTask(request)),
  },
  FORCE_SUCCESS: {
    label: 'Force success',
    icon: Gavel,
    did: 'forced the success of',
    effect: 'The task counts as a success without running again. It stays marked as forced, and its attempts are kept.',
    send: (request) => mutate(Controls.force, onTask(request)),
  },
  RETRY_TASK: {
    label: 'Retry',
    icon: RotateCw,
    did: 'retried',
    effect: 'The task gets another go, with all its retries.',
    send: (request) => mutate(Controls.retry, onTask(request)),
  },
  SKIP_TASK: {
    label: 'Skip',
    icon: SkipForward,
    did: 'skipped',
    effect: 'The task is dropped, along with whatever depends on it alone. That does not fail the run.',
    send: (request) => mutate(Controls.skip, onTask(request)),
  },
  REJECT_TASK: {
    label: 'Reject',
    icon: X,
    did: 'rejected',
    effect: 'The task fails, and is not retried.',
    danger: true,
    send: (request) => mutate(Controls.reject, onTask(request)),
  },
  RESUME_FROM_FORCED_SUCCESS: {
    label: 'Resume from forced success',
    icon: Play,
    did: 'resumed, after a forced success,',
    effect: 'What the forced tasks held up now runs. Other failures stay.',
    send: (request) => mutate(Controls.resumeForced, request),
  },
  RESUME_RUN: {
    label: 'Resume',
    icon: Play,
    did: 'resumed',
    effect: 'The pause ends. A blocked task still holds the run.',
    send: (request) => mutate(Controls.resume, request),
  },
  RETRY_FAILED: {
    label: 'Retry failed',
    icon: RotateCw,
    did: 'retried what failed in',
    effect: 'Every failed or cancelled task gets another go. What succeeded stays.',
    send: (request) => mutate(Controls.retryFailed, request),
  },
  RERUN: {
    label: 'Rerun',
    icon: Repeat,
    did: 'reran',
    effect: 'The tasks run again as part of this run. Their earlier attempts are kept.',
    send: (request) => mutate(Controls.rerun, request),
  },
  PAUSE_RUN: {
    label: 'Pause',
    icon: Pause,
    did: 'paused',
    effect: 'Running tasks finish, and no more start until someone resumes.',
    send: (request) => mutate(Controls.pause, request),
  },
  CANCEL_RUN: {
    label: 'Cancel run',
    icon: Ban,
    did: 'cancelled',
    effect: 'Its work stops, child runs included. Tasks with “when: always” still run, unless you cancel again.',
    danger: true,
    send: (request) => mutate(Controls.cancel, request),
  },
};

export const CONTROL_TYPES = Object.keys(CONTROLS) as ControlType[];

/** A control is named after its mutation. */
export const controlOf = (mutation: string) =>
  CONTROL_TYPES.find((type) => type.replaceAll('_', '') === mutation.toUpperCase());
