import { setTimeout as sleep } from 'node:timers/promises';
import { createTally, withSharedBudget } from '../definition/expressions/cost';
import { ExpressionError } from '../definition/expressions/evaluate';
import { workerKindOf } from '../definition/kinds/table';
import { referencedSecrets } from '../definition/references';
import { taskOf } from '../engine/run';
import type { AttemptResult } from '../engine/types';
import { isProcess } from '../runs/commit/rows';
import { assignmentOf } from '../runs/dispatch/assignment';
import type { RunsApp } from '../runs/feature';
import type { Assignment, AttachedWorker, AttemptRef } from '../runs/types';
import { messageOf, Refusal } from '../runtime/errors';
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { Secrets } from '../workspaces/feature';
import type { Leases, RunningAttempt } from './leases';
import type { LogStore, LogWriter } from './logs/store';
import { failure, keyOf, type Order } from './orders';
import type { Persist } from './persist';
import type { Slots } from './slots';
import { stagger } from './stagger';

/** In a wide fan, the first tasks are then reported while the last start, and their connections are used again. */
const STARTS_AT_ONCE = 64;

export interface RosterApp extends RunsApp {
  persist: Persist;
  logStore: LogStore;
  leases: Leases;
}

/** What differs between the built-in worker and an outside one. */
export interface Worker extends Pick<AttachedWorker, 'id' | 'serves'> {
  slots: Slots;
  hasRoom(workspace: WorkspaceFacts, process: boolean): boolean;
  start(order: Order, entry: Entry): void;
  stop(key: string): void;
}

/** An attempt, from when its worker is given it until its report is durable. */
export interface Entry {
  key: string;
  attempt: AttemptRef;
  process: boolean;
  stage: 'preparing' | 'running' | 'over';
  secrets?: Secrets;
  log?: LogWriter;
  /** Set if it began before this roster did. */
  resumed?: boolean;
}

/** The server's side of one worker: it prepares the worker's attempts, stores their logs and reports their ends. */
export function createRoster(app: RosterApp, worker: Worker) {
  const { slots } = worker;
  const entries = new Map<string, Entry>();
  /** Slots that are set aside for a commit that is under way. */
  let reserved = 0;
  let unaccounted = new Set<string>();
  let draining = false;
  const inTurn = stagger(STARTS_AT_ONCE);
  let detach: (() => void) | undefined;

  function enter(attempt: AttemptRef, process: boolean, stage: Entry['stage']): Entry {
    const entry = { key: keyOf(attempt), attempt, process, stage };
    entries.set(entry.key, entry);
    return entry;
  }

  function adopt(attempt: RunningAttempt, stage: Entry['stage'] = 'running'): Entry {
    slots.take(attempt.workspaceId, attempt.process);
    return Object.assign(enter(attempt, attempt.process, stage), { resumed: true });
  }

  /** Resolves once the log and the report are durable, or with false if the server stopped first. */
  async function finish(entry: Entry, result: AttemptResult): Promise<boolean> {
    if (entry.stage === 'over') return true;
    entry.stage = 'over';
    const { workspaceId, runId, task, attempt } = entry.attempt;
    if (entry.log) await entry.log.end();
    slots.free(workspaceId, entry.process);
    const masked = result.ok || !entry.secrets ? result : { ...result, reason: entry.secrets.mask(result.reason) };
    const report = { type: 'report', task, attempt, result: masked } as const;
    try {
      const { changed } = await app.persist(() => app.runs.command(workspaceId, runId, report));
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

  /** Costly templates are filled in one task at a time, with a turn of the event loop between. */
  function hand(entry: Entry, assignment: Assignment, script = ''): void {
    if (entry.stage !== 'preparing') return;
    const { workspaceId, task, attempt, definition, scope, retriesLeft } = assignment;
    if (tally.hasHadShare(workspaceId)) return void setImmediate(hand, entry, assignment, script);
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

  async function fetchAndHand(entry: Entry, assignment: Assignment, scriptName?: string) {
    const { workspaceId, definition: task, scripts } = assignment;
    const script = await app.persist(async () => {
      if (referencedSecrets(task).length > 0) entry.secrets = await app.workspaces.secrets(workspaceId, true);
      return scriptName && app.jobs.scriptSource(workspaceId, scriptName, scripts[scriptName] ?? 0);
    });
    hand(entry, assignment, script);
  }

  function unreserve(workspaceId: string, process: boolean) {
    reserved--;
    slots.free(workspaceId, process);
  }

  function prepare(entry: Entry, assignment: Assignment) {
    const { definition } = assignment;
    const scriptName = workerKindOf(definition).script?.(definition);
    if (!scriptName && referencedSecrets(definition).length === 0) hand(entry, assignment);
    else fetchAndHand(entry, assignment, scriptName).catch((error) => finish(entry, failure(messageOf(error))));
  }

  function execute(assignment: Assignment) {
    reserved--;
    const entry = enter(assignment, isProcess(assignment.definition), 'preparing');
    inTurn(assignment.workspaceId, () => prepare(entry, assignment));
  }

  /** For an attempt that the worker is known never to have got. */
  async function handAgain(running: RunningAttempt) {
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

  /** Nothing else is told when a drain's work is done, so it looks. */
  async function until(done: () => boolean, signal?: AbortSignal) {
    while (!done() && !signal?.aborted) await sleep(10);
  }

  return {
    entries,
    adopt,
    handAgain,
    finish,
    logOf(entry: Entry): LogWriter {
      entry.log ??= app.logStore.open(entry.attempt, { given: entry.secrets, resumed: entry.resumed });
      return entry.log;
    },

    attach() {
      detach = app.runs.attach({
        id: worker.id,
        serves: worker.serves,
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
    inHand: () => reserved + entries.size,
    finished: (signal?: AbortSignal) => until(() => reserved + entries.size === 0, signal),
    handedOver: (signal: AbortSignal) =>
      until(() => reserved === 0 && [...entries.values()].every(({ stage }) => stage !== 'preparing'), signal),

    /** Makes the worker and the database agree on what it runs. */
    async reconcile() {
      const held = [...entries.keys()];
      const recorded = new Map((await app.leases.attemptsOf(worker)).map((attempt) => [keyOf(attempt), attempt]));
      for (const key of held) if (recorded.get(key)?.askedToStop !== false) stop(key);
      for (const key of [...held, ...entries.keys()]) recorded.delete(key);
      // An attempt is committed a moment before it is handed over, so it has to be missing twice.
      for (const [key, attempt] of recorded) {
        if (unaccounted.has(key)) void finish(adopt(attempt), failure('It was lost on the way to its worker.'));
      }
      unaccounted = new Set(recorded.keys());
    },
  };
}
