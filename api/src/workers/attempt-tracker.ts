import { setTimeout as sleep } from 'node:timers/promises';
import { createTally, withSharedBudget } from '../definition/expressions/cost';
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
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { Secrets } from '../workspaces/feature';
import type { Leases, RunningAttempt } from './leases';
import type { LogStore, LogWriter } from './logs/store';
import { failure, keyOf, type Order } from './orders';
import type { WithRetries } from './retries';
import type { Slots } from './slots';
import { stagger } from './stagger';

/** When many tasks become ready at once, starting them in groups lets later ones reuse the first ones' connections. */
const STARTS_AT_ONCE = 64;

export interface TrackerApp extends RunsApp {
  withRetries: WithRetries;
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
export interface TrackedAttempt {
  key: string;
  attempt: AttemptRef;
  process: boolean;
  stage: 'preparing' | 'running' | 'over';
  secrets?: Secrets;
  log?: LogWriter;
  /** Set if the attempt started under an earlier connection of its worker. */
  resumed?: boolean;
}

/**
 * Tracks one worker's attempts in the server: it prepares their orders, stores their logs and reports their results.
 */
export function createAttemptTracker(app: TrackerApp, worker: TrackedWorker) {
  const { slots } = worker;
  const entries = new Map<string, TrackedAttempt>();
  /** Slots reserved for attempts whose start is still being committed. */
  let reserved = 0;
  let missing = new Set<string>();
  let draining = false;
  const staggered = stagger(STARTS_AT_ONCE);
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

  const tally = createTally();

  /**
   * Fills in the task's expressions and sends the order. Once a workspace has used its share of expression steps, its
   * other tasks wait for the next turn of the event loop.
   */
  function sendOrder(entry: TrackedAttempt, assignment: Assignment, script = ''): void {
    if (entry.stage !== 'preparing') return;
    const { workspaceId, task, attempt, definition, scope, retriesLeft } = assignment;
    if (tally.hasHadShare(workspaceId)) return void setImmediate(sendOrder, entry, assignment, script);
    try {
      const seen = entry.secrets ? { ...scope, secrets: entry.secrets.values } : scope;
      const fillIn = () => workerKindOf(definition).prepare(definition, { scope: seen, task, attempt, script });
      const work = tally.count(workspaceId, () => withSharedBudget(fillIn));
      entry.stage = 'running';
      worker.start({ key: entry.key, work, timeout: definition.timeout, retriesLeft }, entry);
    } catch (error) {
      if (!(error instanceof ExpressionError)) app.log.error({ err: error }, 'A task could not be prepared');
      void finish(entry, failure(messageOf(error)));
    }
    if (tally.hasHadShare(workspaceId)) setImmediate(tally.forget, workspaceId);
  }

  async function loadAndSendOrder(entry: TrackedAttempt, assignment: Assignment, scriptName?: string) {
    const { workspaceId, definition: task, scripts } = assignment;
    const script = await app.withRetries(async () => {
      if (referencedSecrets(task).length > 0) entry.secrets = await app.workspaces.secrets(workspaceId, true);
      return scriptName && app.jobs.scriptSource(workspaceId, scriptName, scripts[scriptName] ?? 0);
    });
    sendOrder(entry, assignment, script);
  }

  function unreserve(workspaceId: string, process: boolean) {
    reserved--;
    slots.free(workspaceId, process);
  }

  function prepare(entry: TrackedAttempt, assignment: Assignment) {
    const { definition } = assignment;
    const scriptName = workerKindOf(definition).script?.(definition);
    if (!scriptName && referencedSecrets(definition).length === 0) sendOrder(entry, assignment);
    else loadAndSendOrder(entry, assignment, scriptName).catch((error) => finish(entry, failure(messageOf(error))));
  }

  function execute(assignment: Assignment) {
    reserved--;
    const entry = track(assignment, startsProcess(requirementsOf(assignment.definition)), 'preparing');
    staggered(assignment.workspaceId, () => prepare(entry, assignment));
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
          if (draining || !worker.hasRoom(workspace, process)) return false;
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
    detach: () => detach?.(),
    activeCount: () => reserved + entries.size,
    untilFinished: (signal?: AbortSignal) => until(() => reserved + entries.size === 0, signal),
    untilSent: (signal: AbortSignal) =>
      until(() => reserved === 0 && [...entries.values()].every(({ stage }) => stage !== 'preparing'), signal),

    /** Stops the attempts that the database no longer wants run, and fails those that it lists but the worker lacks. */
    async reconcile() {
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
