import { setTimeout as sleep } from 'node:timers/promises';
import { withSharedBudget } from '../definition/expressions/cost';
import { ExpressionError } from '../definition/expressions/evaluate';
import { workerKindOf } from '../definition/kinds/table';
import { referencedSecrets } from '../definition/references';
import { taskOf } from '../engine/run';
import type { AttemptResult } from '../engine/types';
import { assignmentOf } from '../runs/dispatch/assignment';
import { requirementsOf, startsProcess } from '../runs/dispatch/requirements';
import type { RunsApp } from '../runs/feature';
import type { Assignment, AttachedWorker, AttemptRef } from '../runs/types';
import { messageOf, Refusal } from '../runtime/errors';
import type { Shares } from '../runtime/meter/shares';
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { Secrets } from '../workspaces/feature';
import type { Leases, RunningAttempt } from './leases';
import type { LogStore, LogWriter } from './logs/store';
import { failure, keyOf, type Order } from './orders';
import type { WithRetries } from './retries';
import type { Slots } from './slots';

/** An order of up to this many characters is sent without a share of `largeOrders`. */
const SMALL_ORDER = 4096;
/** Well within the time that the engine gives a worker to enforce a timeout. */
const EXTEND_EVERY_MS = 10_000;

export interface TrackerApp extends RunsApp {
  withRetries: WithRetries;
  logStore: LogStore;
  leases: Leases;
  /** Bytes for orders that this server keeps until the far side has taken them. */
  largeOrders: Shares;
}

/** What differs between the built-in worker and an outside one. */
export interface TrackedWorker extends Pick<AttachedWorker, 'id' | 'serves' | 'capabilities'> {
  slots: Slots;
  hasRoom(workspace: WorkspaceFacts, process: boolean): boolean;
  start(order: Order, entry: TrackedAttempt): void;
  stop(key: string): void;
}

/** An attempt that a worker has been assigned. It is tracked until its result is committed. */
export interface TrackedAttempt {
  key: string;
  attempt: AttemptRef;
  process: boolean;
  stage: 'preparing' | 'running' | 'over';
  secrets?: Secrets;
  log?: LogWriter;
  /** Set if the attempt started under an earlier connection of its worker. */
  resumed?: boolean;
  /** When it will have taken as long as its timeout, or was last extended long enough ago. */
  extendAt?: number;
  /** Gives back the share that a large order holds, once this server no longer keeps the order. */
  releaseOrder?(): void;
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
    const entry = { key: keyOf(attempt), attempt, process, stage };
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

  function loadSecretsAndScript(entry: TrackedAttempt, { workspaceId, definition, scripts }: Assignment) {
    const name = workerKindOf(definition).script?.(definition);
    const usesSecrets = referencedSecrets(definition).length > 0;
    if (!name && !usesSecrets) return undefined;
    return app.withRetries(async () => {
      if (usesSecrets) entry.secrets = await app.workspaces.secrets(workspaceId, true);
      return name && app.jobs.scriptSource(workspaceId, name, scripts[name] ?? 0);
    });
  }

  /** Fills in the task's expressions and sends the order. If it is larger than `room`, this returns its size instead. */
  function sendOrder(entry: TrackedAttempt, assignment: Assignment, script: string, room: number): number | undefined {
    if (entry.stage !== 'preparing') return;
    const { task, attempt, definition, scope, retriesLeft } = assignment;
    const seen = entry.secrets ? { ...scope, secrets: entry.secrets.values } : scope;
    const work = withSharedBudget(() =>
      workerKindOf(definition).prepare(definition, { scope: seen, task, attempt, script }),
    );
    const size = room < Infinity ? JSON.stringify(work).length : 0;
    if (size > room) return size;
    entry.stage = 'running';
    worker.start({ key: entry.key, work, timeout: definition.timeout, retriesLeft }, entry);
  }

  /** A large order is made a second time once there is room, so that it takes none while it waits. */
  async function prepare(entry: TrackedAttempt, assignment: Assignment) {
    const { workspaceId, definition } = assignment;
    if (definition.timeout !== undefined) entry.extendAt = clock.now() + definition.timeout;
    try {
      const script = (await loadSecretsAndScript(entry, assignment)) ?? '';
      await app.meter.slice(workspaceId);
      const size = sendOrder(entry, assignment, script, SMALL_ORDER);
      if (size === undefined) return;
      const holding = app.largeOrders.open(workspaceId);
      await holding.waitFor(size);
      await app.meter.slice(workspaceId);
      if (entry.stage !== 'preparing') return holding.release();
      entry.releaseOrder = holding.release;
      sendOrder(entry, assignment, script, Infinity);
    } catch (error) {
      const isForeseen = error instanceof ExpressionError || error instanceof Refusal;
      if (!isForeseen) app.log.error({ err: error }, 'A task could not be prepared');
      void finish(entry, failure(messageOf(error)));
    }
  }

  function unreserve(workspaceId: string, process: boolean) {
    reserved--;
    slots.free(workspaceId, process);
  }

  function execute(assignment: Assignment) {
    reserved--;
    const entry = track(assignment, startsProcess(requirementsOf(assignment.definition)), 'preparing');
    void prepare(entry, assignment);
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
    if (assignment) void prepare(entry, assignment);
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
          if (draining || app.suspensions.has(workspace.id) || !worker.hasRoom(workspace, process)) return false;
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
