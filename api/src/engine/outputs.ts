import { referencedTasks } from '../definition/references';
import type { JobDefinition, Json } from '../definition/types';
import type { Pieces } from '../runtime/meter/pacer';
import type { RunHead, Task } from './types';

// A run's outputs may come to gigabytes, so it keeps in memory only the large ones that a later step can read.

/** Outputs up to this size stay in memory whether or not anything reads them. */
export const LARGEST_IDLE_OUTPUT = 1024;
export const MOST_KEPT_BYTES = 64 * 1024 * 1024;
export const TOO_MUCH_KEPT = 'The outputs that a run keeps for its later tasks are at most 64 MB together.';

/** Only of large objects, since every entry of a WeakMap slows the collector. */
const sizes = new WeakMap<object, number>();
/** A value is measured several times on its way into a commit. */
const last: { value: Json; size: number } = { value: null, size: 0 };
const omitted = new WeakMap<object, number>();

/** The bytes of a value as JSON, and 0 for null. The value must not change afterwards. */
export function sizeOf(value: Json): number {
  if (value === null) return 0;
  if (value === last.value) return last.size;
  const isObject = typeof value === 'object';
  const size = (isObject && sizes.get(value)) || Buffer.byteLength(JSON.stringify(value));
  if (isObject && size > LARGEST_IDLE_OUTPUT) sizes.set(value, size);
  last.value = value;
  last.size = size;
  return size;
}

/** Stands for an output of this size that is only in the database. */
export function omittedOutput(bytes: number): Json {
  const standIn = {};
  omitted.set(standIn, bytes);
  return standIn;
}

/** Undefined if the task's output is in memory. */
export const omittedBytes = ({ output }: Task) =>
  typeof output === 'object' && output !== null ? omitted.get(output) : undefined;

/** Whether the run can keep this output in memory too. */
export const hasRoomFor = ({ outputBytes }: { outputBytes: number }, output: Json) =>
  sizeOf(output) <= LARGEST_IDLE_OUTPUT || outputBytes + sizeOf(output) <= MOST_KEPT_BYTES;

const namedTasks = new WeakMap<JobDefinition, Set<string>>();

/** Compiles every expression of the job, once, so that `isOutputRead` does not have to in one piece. */
export function* findReadOutputs(job: JobDefinition): Pieces {
  if (namedTasks.has(job)) return;
  const named = new Set<string>();
  for (const task of job.tasks) {
    for (const name of referencedTasks(task)) named.add(name);
    yield;
  }
  namedTasks.set(job, named);
}

/** Whether an expression of the job, or the run's parent, can read the task's output. */
export function isOutputRead(job: JobDefinition, head: RunHead, name: string): boolean {
  if (head.parentRunId !== null) return true;
  Array.from(findReadOutputs(job));
  return namedTasks.get(job)?.has(name) ?? true;
}

/** No step reads such a task's output, or stores the task again without replacing it. */
export const isOutputIdle = (job: JobDefinition, head: RunHead, { name, state, memory }: Task) =>
  state === 'SUCCESS' && !memory.children && !isOutputRead(job, head, name);
