import type { Actor } from '@belfry/db';
import type { TaskDefinition } from '../definition/types';
import { conflict, forbidden } from '../runtime/errors';
import type { Node } from './graph';
import { whyBlockedByNeed } from './needs';
import { nodeOf, type Run } from './run';
import { hasFailed, hasSucceeded, lastAttemptFailed } from './states';
import { countOf, taskAt } from './task-table';
import type { Control, Task } from './types';

export type TaskControl = Extract<Control, { task: string }>;
export type RunControl = Exclude<Control, TaskControl>;

/** The mutation that asks for each control. */
export const MUTATION = {
  pause: 'pauseRun',
  resume: 'resumeRun',
  cancel: 'cancelRun',
  retryFailed: 'retryFailed',
  rerun: 'rerun',
  resumeFromForcedSuccess: 'resumeFromForcedSuccess',
  forceSuccess: 'forceSuccess',
  retryTask: 'retryTask',
  skipTask: 'skipTask',
  approveTask: 'approveTask',
  rejectTask: 'rejectTask',
} as const satisfies Record<Control['type'], string>;

/** The tasks that `retryFailed` reopens. */
export const isRetryable = (task: Task) =>
  hasFailed(task) || lastAttemptFailed(task) || task.memory.stopping?.outcome === 'cancel';

const hasFailures = (run: Run) =>
  countOf(run, 'FAILED') + countOf(run, 'UPSTREAM_FAILED') + countOf(run, 'CANCELLED') > 0 ||
  [...run.active].some((node) => isRetryable(taskAt(run, node)));

const RUN_RULES: Record<RunControl['type'], (run: Run) => boolean> = {
  pause: ({ head }) => head.endedAt === null && !head.memory.paused,
  resume: ({ head }) => head.memory.paused !== undefined,
  cancel: ({ head }) => head.endedAt === null,
  retryFailed: hasFailures,
  rerun: ({ head }) => head.endedAt !== null,
  resumeFromForcedSuccess: ({ head }) => head.memory.awaitingResume !== undefined,
};

const awaitsApproval = ({ memory: { hold } }: Task) => hold !== undefined && hold !== 'failure';

/** Its retry delay is over, but a pause, a hold or a full queue may keep it waiting, so it can still be forced. */
const isQueuedForRetry = ({ state, memory }: Task) => state === 'QUEUED' && memory.failures !== undefined;

const TASK_RULES: Record<TaskControl['type'], (task: Task, node: Node, run: Run) => boolean> = {
  approveTask: awaitsApproval,
  rejectTask: ({ state }) => state === 'BLOCKED',
  forceSuccess: (task) =>
    lastAttemptFailed(task) || isQueuedForRetry(task) || (task.state === 'CANCELLED' && task.startedAt !== null),
  retryTask: (task, node, run) =>
    (lastAttemptFailed(task) || task.state === 'CANCELLED') && !whyBlockedByNeed(run, node),
  skipTask: (task, { definition: { kind } }) =>
    kind !== 'gate' && !['RUNNING', 'SKIPPED'].includes(task.state) && !hasSucceeded(task) && !awaitsApproval(task),
};

const keysOf = <Key extends string>(rules: Record<Key, unknown>) => Object.keys(rules) as Key[];

/** A second cancel stops the cleanup tasks, in the run itself or in its children. */
const hasCleanupToStop = (run: Run) =>
  !run.head.memory.aborted &&
  (countOf(run, 'PENDING') > 0 ||
    [...run.active].some((node) => {
      const { stopping, children } = taskAt(run, node).memory;
      return stopping?.outcome !== 'cancel' || children !== undefined;
    }));

export function runControls(run: Run): RunControl['type'][] {
  if (run.head.state === 'CANCELLING') return hasCleanupToStop(run) ? ['cancel'] : [];
  return keysOf(RUN_RULES).filter((type) => RUN_RULES[type](run));
}

export const taskControls = (run: Run, node: Node) =>
  run.head.state === 'CANCELLING'
    ? []
    : keysOf(TASK_RULES).filter((type) => TASK_RULES[type](taskAt(run, node), node, run));

/** The only people who may use a control on a task. Empty if it is open to every operator. */
export const approversOf = (definition: TaskDefinition, type: Control['type']): string[] =>
  definition.kind === 'gate' && ['approveTask', 'rejectTask', 'forceSuccess'].includes(type)
    ? definition.approvers
    : [];

export const isAmong = (approvers: string[], { kind, name }: Actor) =>
  kind === 'member' && approvers.some((address) => address.toLowerCase() === name.toLowerCase());

function whatFits(subject: string, types: Control['type'][]): string {
  const names = new Intl.ListFormat('en', { type: 'disjunction' }).format(types.map((type) => MUTATION[type]));
  return types.length > 0 ? `What fits ${subject} now: ${names}.` : `No control fits ${subject} now.`;
}

function checkTaskControl(run: Run, { type, task: name, expectedState, by }: TaskControl) {
  const node = nodeOf(run, name);
  const approvers = approversOf(node.definition, type);
  if (by && approvers.length > 0 && !isAmong(approvers, by)) {
    throw forbidden(`Only the approvers of "${name}" may decide it: ${approvers.join(', ')}.`);
  }
  const { state } = taskAt(run, node);
  const fitting = taskControls(run, node);
  const changed = expectedState !== undefined && expectedState !== state;
  if (fitting.includes(type) && !changed) return;
  const blockedByNeed = type === 'retryTask' && !changed && whyBlockedByNeed(run, node);
  if (blockedByNeed) throw conflict(blockedByNeed);
  const what = node.definition.kind === 'gate' ? 'gate' : 'task';
  const problem = changed
    ? `The ${what} "${name}" is ${state} by now, not ${expectedState}.`
    : `${type} does not fit the ${what} "${name}", which is ${state}.`;
  const otherwise = fitting.length > 0 ? '' : ` ${whatFits('its run', runControls(run))}`;
  throw conflict(`${problem} ${whatFits('it', fitting)}${otherwise}`);
}

/** Throws unless the control fits the run as it is, and its caller may use it. */
export function checkFit(run: Run, control: Control) {
  const { state } = run.head;
  if (state === 'CANCELLING') {
    const mayAbort = hasCleanupToStop(run);
    // Belfry repeats its own cancels, so only a person's counts as a second one.
    if (mayAbort && control.type === 'cancel' && control.by) return;
    const fits = mayAbort ? 'Only cancelRun, which stops its cleanup,' : 'No control';
    throw conflict(`The run is CANCELLING. ${fits} fits until it is CANCELLED; then retryFailed or rerun does.`);
  }
  if ('task' in control) return checkTaskControl(run, control);
  if (RUN_RULES[control.type](run)) return;
  const why = control.type === 'resumeFromForcedSuccess' ? ' No forced task holds anything up.' : '';
  const blocked = [...run.active].find((node) => taskAt(run, node).state === 'BLOCKED');
  const release = blocked ? ` ${whatFits(`"${blocked.name}"`, taskControls(run, blocked))}` : '';
  throw conflict(
    `${MUTATION[control.type]} does not fit a run that is ${state}.${why} ${whatFits('it', runControls(run))}${release}`,
  );
}
