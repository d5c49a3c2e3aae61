import type { Stopwatch, TaskMemory } from './memory';
import { type Run, taskOf } from './run';
import type { RunHead, Step, Task } from './types';

// `skew` is the sum of all the jumps of the clock that Belfry has followed. A run that is under way remembers the skew
// by which its instants were written. If that is out of date, they are shifted by the difference before any command is
// applied, so a timeout, a retry's delay and a wait keep their lengths, on whichever server the run is.

const isBehind = ({ startedAt, endedAt, memory }: RunHead, skew: number) =>
  (memory.skew ?? 0) !== skew && startedAt !== null && endedAt === null;

/** Notes the skew on a run that a step has just begun or reopened. */
export function noteSkew({ changes }: Step, skew: number) {
  const { head } = changes;
  if (isBehind(head, skew)) changes.head = { ...head, memory: { ...head.memory, skew } };
}

/** The step that brings a run's instants up to date. Null if they are. */
export function followClockJump(run: Run, skew: number, now: number): Step | null {
  if (!isBehind(run.head, skew)) return null;
  const { startedAt, memory } = run.head;
  const by = skew - (memory.skew ?? 0);
  const head = {
    ...run.head,
    startedAt: shift(startedAt, by),
    // The wake that follows works out the real next timer.
    wakeAt: now,
    memory: { ...memory, skew, stopwatch: memory.stopwatch && shiftStopwatch(memory.stopwatch, by) },
  };
  const tasks = [...run.active].map(({ name }) => shiftTask(taskOf(run, name), by));
  return { changes: { head, tasks }, earlierAttempts: [], effects: [], notices: [] };
}

const shift = <Absent extends null | undefined = never>(instant: number | Absent, by: number): number | Absent =>
  typeof instant === 'number' ? instant + by : instant;

const shiftStopwatch = ({ from, stoppedAt }: Stopwatch, by: number): Stopwatch => ({
  from: from + by,
  stoppedAt: shift(stoppedAt, by),
});

function shiftTask(task: Task, by: number): Task {
  const { attempt } = task;
  return {
    ...task,
    startedAt: shift(task.startedAt, by),
    readyAt: shift(task.readyAt, by),
    attempt: attempt && { ...attempt, startedAt: attempt.startedAt + by, endedAt: shift(attempt.endedAt, by) },
    memory: shiftMemory(task.memory, by),
  };
}

function shiftMemory(memory: TaskMemory, by: number): TaskMemory {
  const { retryAt, stopping, children } = memory;
  return {
    ...memory,
    retryAt: shift(retryAt, by),
    stopping: stopping && { ...stopping, since: stopping.since + by },
    children: children && {
      ...children,
      remindAt: shift(children.remindAt, by),
      stopwatch: shiftStopwatch(children.stopwatch, by),
    },
  };
}
