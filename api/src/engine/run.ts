import type { TaskDefinition } from '../definition/types';
import { notFound } from '../runtime/errors';
import { graphOf, type Node, untouchedTask } from './graph';
import { sizeOf } from './outputs';
import { isActive, TASK_STATES } from './states';
import { type TaskTable, taskAt, writeTask } from './task-table';
import type { Changes, JobVersion, RunHead, Task } from './types';

/** A run in memory. Only `apply` changes it. */
export interface Run extends TaskTable {
  job: JobVersion;
  head: RunHead;
  /** The tasks that are queued, running, waiting to retry or blocked. */
  active: Set<Node>;
  /** Tasks that only other versions of the job have. One that comes back goes on numbering its attempts. */
  retired: Map<string, Task> | null;
  /** Of the outputs that are in memory. */
  outputBytes: number;
  paramBytes: number;
}

type StartFields =
  | 'id'
  | 'trigger'
  | 'scheduledFor'
  | 'countsUntil'
  | 'backfillId'
  | 'parentRunId'
  | 'createdAt'
  | 'startedBy'
  | 'input';

export const newHead = (fields: Pick<RunHead, StartFields>): RunHead => ({
  id: fields.id,
  trigger: fields.trigger,
  state: 'QUEUED',
  reason: null,
  reasonCode: null,
  waitsFor: null,
  scheduledFor: fields.scheduledFor,
  countsUntil: fields.countsUntil,
  backfillId: fields.backfillId,
  parentRunId: fields.parentRunId,
  createdAt: fields.createdAt,
  startedAt: null,
  endedAt: null,
  wakeAt: null,
  startedBy: fields.startedBy,
  input: fields.input,
  memory: {},
});

export function restoreRun(job: JobVersion, head: RunHead, tasks: Task[]): Run {
  const graph = graphOf(job.definition);
  const run: Run = {
    graph,
    tasks: new Map(),
    counts: TASK_STATES.map((state) => (state === 'PENDING' ? graph.nodes.size : 0)),
    settledNeeds: new Map(),
    base: null,
    job,
    head,
    active: new Set(),
    retired: null,
    outputBytes: 0,
    paramBytes: sizeOf(head.input.params),
  };
  for (const task of tasks) replace(run, task);
  return run;
}

export const onVersion = (run: Run, job: JobVersion): Run =>
  restoreRun(job, run.head, [...run.tasks.values(), ...(run.retired?.values() ?? [])]);

/** Returns the task that was there before. */
function replace(run: Run, task: Task): Task {
  const before = put(run, task);
  if (before.output !== task.output) run.outputBytes += sizeOf(task.output) - sizeOf(before.output);
  return before;
}

function put(run: Run, task: Task): Task {
  const node = run.graph.nodes.get(task.name);
  if (!node) {
    run.retired ??= new Map();
    const before = run.retired.get(task.name) ?? untouchedTask(task.name);
    run.retired.set(task.name, task);
    return before;
  }
  const before = taskAt(run, node);
  writeTask(run, node, task);
  if (task === node.untouched) run.tasks.delete(task.name);
  if (isActive(task)) run.active.add(node);
  else run.active.delete(node);
  return before;
}

/** Returns the changes that undo these. */
export function apply(run: Run, { head, tasks, job }: Changes): Changes {
  const undo: Changes = { head: run.head, tasks: [], job: job && run.job };
  if (job) Object.assign(run, onVersion(run, job));
  if (head.input !== run.head.input) run.paramBytes = sizeOf(head.input.params);
  run.head = head;
  for (const task of tasks) undo.tasks.push(replace(run, task));
  return undo;
}

/** Throws NOT_FOUND, as do the two below. */
export function nodeOf({ graph }: TaskTable, name: string): Node {
  const node = graph.nodes.get(name);
  if (!node) throw notFound('task', name);
  return node;
}

export const taskOf = (run: TaskTable, name: string): Task => taskAt(run, nodeOf(run, name));

export const definitionOf = (run: TaskTable, name: string): TaskDefinition => nodeOf(run, name).definition;
