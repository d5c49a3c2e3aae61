import { followClockJump, noteSkew } from '../../engine/clock-jump';
import { sizeOf } from '../../engine/outputs';
import { apply, definitionOf, type Run, taskOf } from '../../engine/run';
import { step } from '../../engine/step';
import type { Changes, Command, Effect, Notice, RunHead, Step, Task } from '../../engine/types';
import { notFound } from '../../runtime/errors';
import type { Pieces } from '../../runtime/meter/pacer';
import type { ServerClock } from '../../runtime/server-clock';
import type { Hint, ReadyListKey } from '../dispatch/ready-list';
import type { QueueRef } from '../dispatch/ready-tasks';
import { requirementsOf } from '../dispatch/requirements';
import { type Budget, ROW_BYTES } from './budget';
import type { RunsInRound } from './load';
import { jobWasDeleted } from './reopening';
import { rankOf } from './rows';
import type { StoredRun } from './stored-run';

/** All that a round has done to one run. */
export interface Touched {
  stored: StoredRun;
  /** Null for a new run. */
  before: RunHead | null;
  tasks: Map<string, Task>;
  earlierAttempts: Step['earlierAttempts'];
  effects: Effect[];
  notices: Notice[];
}

const holdsSlot = ({ attempt }: Task) => attempt?.state === 'RUNNING' && attempt.workerId !== null;

/** Applies commands to runs in memory, ahead of their commit, and can take them all back. */
export function createStaging(
  { loaded, ended }: RunsInRound,
  clock: ServerClock,
  budget: Budget,
  onReady: (list: ReadyListKey, hint: Hint) => void,
) {
  const [now, { skew }] = [clock.now(), clock.jumps];
  const touched = new Map<string, Touched>();
  /** Every run whose state an answer or a step depends on. */
  const consulted = new Set<StoredRun>();
  const undo: [Run, Changes][] = [];
  /** The queues in which a task became ready or gave up a slot. */
  const changedQueues = new Map<string, QueueRef>();

  function touch(stored: StoredRun, before: RunHead | null): Touched {
    const entry = { stored, before, tasks: new Map(), earlierAttempts: [], effects: [], notices: [] };
    touched.set(stored.run.head.id, entry);
    budget.spend(2 * ROW_BYTES + stored.run.paramBytes);
    return entry;
  }

  function storedRun(workspaceId: string, runId: string): StoredRun {
    const stored = loaded.get(runId);
    if (stored instanceof Error) throw stored;
    if (stored?.workspaceId !== workspaceId) throw notFound('run', runId);
    consulted.add(stored);
    return stored;
  }

  function record(stored: StoredRun, { changes, earlierAttempts, effects, notices }: Step) {
    const { run, workspaceId } = stored;
    const entry = touched.get(run.head.id) ?? touch(stored, run.head);
    const before = changes.job ? [] : changes.tasks.map((task) => taskOf(run, task.name));
    undo.push([run, apply(run, changes)]);
    for (const [i, task] of changes.tasks.entries()) {
      entry.tasks.set(task.name, task);
      budget.spend(ROW_BYTES + sizeOf(task.output) + (task.reason?.length ?? 0));
      const was = before[i];
      const becameReady = task.readyAt !== null && was?.readyAt == null;
      if (!becameReady && !(was && holdsSlot(was) && !holdsSlot(task))) continue;
      const definition = definitionOf(run, task.name);
      const { queue } = definition;
      changedQueues.set(workspaceId + queue, { workspaceId, queue });
      if (becameReady) {
        onReady(
          { workspaceId, queue, requires: requirementsOf(definition) },
          { runId: run.head.id, task: task.name, rank: rankOf(run.head, definition) },
        );
      }
    }
    for (const attempt of earlierAttempts) entry.earlierAttempts.push(attempt);
    for (const effect of effects) entry.effects.push(effect);
    for (const notice of notices) entry.notices.push(notice);
  }

  /** Every step is worked out before any is applied, so a command that throws leaves nothing behind. */
  function* command(stored: StoredRun, given: Command): Pieces<Step | null> {
    consulted.add(stored);
    const shift = followClockJump(stored.run, skew, now);
    if (shift) record(stored, shift);
    const result = yield* step(stored.run, given, now);
    if (!result) return null;
    noteSkew(result, skew);
    if (ended.get(stored)?.deleted) throw jobWasDeleted();
    const parent = result.toParent && loaded.get(stored.run.head.parentRunId ?? '');
    if (parent instanceof Error) throw parent;
    if (parent && result.toParent && !ended.get(parent)?.deleted) yield* command(parent, result.toParent);
    record(stored, result);
    return result;
  }

  return {
    now,
    loaded,
    touched,
    consulted,
    ended,
    changedQueues,
    storedRun,
    command,
    *create(stored: StoredRun, first: Command | Command[] = []): Pieces {
      try {
        for (const given of Array.isArray(first) ? first : [first]) yield* command(stored, given);
      } catch (error) {
        touched.delete(stored.run.head.id);
        throw error;
      }
      (touched.get(stored.run.head.id) ?? touch(stored, null)).before = null;
      loaded.set(stored.run.head.id, stored);
    },
    rollBack() {
      for (const [run, inverse] of undo.splice(0).reverse()) apply(run, inverse);
    },
  };
}

export type Staging = ReturnType<typeof createStaging>;
