import { setTimeout as sleep } from 'node:timers/promises';
import { ExpressionError } from '../definition/expressions/evaluate';
import { taskOf } from '../engine/run';
import type { AttemptResult } from '../engine/types';
import { assignmentOf } from '../runs/dispatch/assignment';
import { requirementsOf, startsProcess } from '../runs/dispatch/requirements';
import type { Assignment, AttachedWorker, AttemptRef } from '../runs/types';
import { messageOf, Refusal } from '../runtime/errors';
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { Leases, RunningAttempt } from './leases';
import type { LogStore, LogWriter } from './logs/store';
import { failure, keyOf, type Order } from './orders';
import { type Preparation, type PreparingApp, prepareOrder } from './prepare';
import type { Slots } from './slots';

/** Well within the time that the engine gives a worker to enforce a timeout. */
const EXTEND_EVERY_MS = 10_000;

export interface TrackerApp extends PreparingApp {
  logStore: LogStore;
  leases: Leases;
}

/** What differs between the built-in worker and an outside one. */
export interface TrackedWorker extends Pick<AttachedWorker, 'id' | 'serves' | 'capabilities'> {
  slots: Slots;
  hasRoom(workspace: WorkspaceFacts, process: boolean): boolean;
  start(order: Order, entry: TrackedAttempt): void;
  stop(key: string): void;
}

/** An attempt that a worker has been assigned. It is tracked until its result is committed. */
export interface TrackedAttempt extends Preparation {
  attempt: AttemptRef;
  process: boolean;
  log?: LogWriter;
  /** Set if the attempt started under an earlier connection of its worker. */
  resumed?: boolean;
  /** When it will have taken as long as its timeout, or was last extended long enough ago. */
  extendAt?: number;
}

/**
 * Tracks one worker's attempts in the server: it prepares their orders, stores their logs and reports their results.
 */
export function createAttemptTracker(app: TrackerApp, worker: TrackedWorker) {
  const { slots } = worker;
  const clock = app.clock.machine.monotonic;
  const entries = new Map<string, TrackedAttempt>();
  /** Slots reserved for attempts whose start is still being committed. */
  let reserved = 0;
  let missing = new Set<string>();
  let draining = false;
  let detach: (() => void) | undefined;

  function track(attempt: AttemptRef, process: boolean, stage: TrackedAttempt['stage']): TrackedAttempt {
    const entry = { key: keyOf(attempt), attempt, process, stage, extendAt: undefined };
    entries.set(entry.key, entry);
    return entry;
  }

  function adopt(attempt: RunningAttempt, stage: TrackedAttempt['stage'] = 'running'): TrackedAttempt {
    const process = startsProcess(attempt.requires);
    slots.take(attempt.workspaceId, process);
    return Object.assign(track(attempt, process, stage), { resumed: true });
  }

  /** Resolves once the log and the report are durable, or with false if the server stopped first. */
  async function finish(entry: TrackedAttempt, result: AttemptResult): Promise<boolean> {
    if (entry.stage === 'over') return true;
    entry.stage = 'over';
    entry.releaseOrder?.();
    const { workspaceId, runId, task, attempt } = entry.attempt;
    if (entry.log) await entry.log.end();
    slots.free(workspaceId, entry.process);
    const masked = result.ok || !entry.secrets ? result : { ...result, reason: entry.secrets.mask(result.reason) };
    const report = { type: 'report', task, attempt, result: masked } as const;
    try {
      const { changed } = await app.withRetries(() => app.runs.command(workspaceId, runId, report));
      if (!changed) app.runs.offerWork();
      return true;
    } catch (error) {
      app.runs.offerWork();
      return error instanceof Refusal;
    } finally {
      entries.delete(entry.key);
    }
  }

  function prepare(entry: TrackedAttempt, assignment: Assignment) {
    const { timeout } = assignment.definition;
    if (timeout !== undefined) entry.extendAt = clock.now() + timeout;
    prepareOrder(
      app,
      entry,
      assignment,
      (order) => worker.start(order, entry),
      (error) => {
        const isForeseen = error instanceof ExpressionError || error instanceof Refusal;
        if (!isForeseen) app.log.error({ err: error }, 'A task could not be prepared');
        void finish(entry, failure(messageOf(error)));
      },
    );
  }

  function unreserve(workspaceId: string, process: boolean) {
    reserved--;
    slots.free(workspaceId, process);
  }

  function execute(assignment: Assignment) {
    reserved--;
    const { workspaceId, runId, task, attempt, definition } = assignment;
    const process = startsProcess(requirementsOf(definition));
    prepare(track({ workspaceId, runId, task, attempt }, process, 'preparing'), assignment);
  }

  /** Sends an attempt's order again, when it is certain that the worker never received it. */
  async function resendOrder(running: RunningAttempt) {
    const { workspaceId, runId, task, attempt } = running;
    const assignment = await app.runs.inspect(workspaceId, runId, (run) => {
      const latest = taskOf(run, task).attempt;
      const wanted = latest?.number === attempt && latest.state === 'RUNNING' && latest.reason === null;
      return wanted && assignmentOf(workspaceId, run, task, attempt);
    });
    const entry = adopt(running, 'preparing');
    if (assignment) prepare(entry, assignment);
    else stop(entry.key);
  }

  function stop(key: string) {
    const entry = entries.get(key);
    if (entry?.stage === 'preparing') void finish(entry, failure('It was stopped.'));
    else if (entry?.stage === 'running') worker.stop(key);
  }

  /**
   * Keeps the engine from timing out the attempts that have waited for their share of this server. Those that an outside
   * worker runs are left out, since it may have stopped enforcing their timeouts.
   */
  function extendOverdue() {
    const now = clock.now();
    for (const entry of entries.values()) {
      if (now < (entry.extendAt ?? Infinity) || (worker.serves && entry.stage === 'running')) continue;
      entry.extendAt = now + EXTEND_EVERY_MS;
      const { workspaceId, runId, task, attempt } = entry.attempt;
      app.runs.command(workspaceId, runId, { type: 'extend', task, attempt }).catch(() => {});
    }
  }

  /** Polls, since there is no event for the end of a drain. */
  async function until(done: () => boolean, signal?: AbortSignal) {
    while (!done() && !signal?.aborted) await sleep(10);
  }

  return {
    entries,
    adopt,
    resendOrder,
    finish,
    logOf(entry: TrackedAttempt): LogWriter {
      entry.log ??= app.logStore.open(entry.attempt, { given: entry.secrets, resumed: entry.resumed });
      return entry.log;
    },

    attach() {
      detach = app.runs.attach({
        id: worker.id,
        serves: worker.serves,
        capabilities: worker.capabilities,
        reserve(workspace, process) {
          if (draining || app.suspensions.isOnHold(workspace.id) || !worker.hasRoom(workspace, process)) return false;
          reserved++;
          slots.take(workspace.id, process);
          return true;
        },
        unreserve,
        execute,
        stop: (attempt) => stop(keyOf(attempt)),
      });
    },
    /** Takes no more work, but can still be told to stop some. */
    drain() {
      draining = true;
    },
    stopUnsent() {
      for (const { key, stage } of entries.values()) if (stage === 'preparing') stop(key);
    },
    detach: () => detach?.(),
    activeCount: () => reserved + entries.size,
    untilFinished: (signal?: AbortSignal) => until(() => reserved + entries.size === 0, signal),
    untilSent: (signal: AbortSignal) =>
      until(() => reserved === 0 && [...entries.values()].every(({ stage }) => stage !== 'preparing'), signal),

    /** Stops the attempts that the database no longer wants run, and fails those that it lists but the worker lacks. */
    async reconcile() {
      extendOverdue();
      const held = [...entries.keys()];
      const recorded = new Map((await app.leases.attemptsOf(worker)).map((attempt) => [keyOf(attempt), attempt]));
      for (const key of held) if (recorded.get(key)?.askedToStop !== false) stop(key);
      for (const key of [...held, ...entries.keys()]) recorded.delete(key);
      // An attempt is committed just before it is tracked, so it counts as lost only if it is missing twice in a row.
      for (const [key, attempt] of recorded) {
        if (missing.has(key)) void finish(adopt(attempt), failure('It was lost on the way to its worker.'));
      }
      missing = new Set(recorded.keys());
    },
  };
}
