import { randomUUID } from 'node:crypto';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { PostgresError } from 'postgres';
import { isTransient, messageOf } from '../../runtime/errors';
import { runMetrics } from '../metrics';
import { afterCommit, type Followers } from './after-commit';
import { reportRun } from './perform';
import { playRound, Stale } from './play';
import { createInbox, type JobRef, type Request } from './requests';
import { newRound, type Parts, type Round, type Work } from './round';
import { CONFLICT, settleCommit } from './statement';

const LARGEST_BATCH = 500;
const MOST_TRIES = 6;
const RETRY_MS = 1000;
const DEADLOCK = '40P01';

function causeOf(error: unknown): 'conflict' | 'data' | 'outage' {
  if (error instanceof Stale) return 'conflict';
  if (error instanceof PostgresError) {
    if (error.code === CONFLICT || error.code === DEADLOCK) return 'conflict';
    // Only an ERROR is sure to have undone its statement. After a FATAL or a PANIC, the commit may have been made.
    return error.severity === 'ERROR' && !isTransient(error) ? 'data' : 'outage';
  }
  // Every error of the driver or the network has a code.
  return error instanceof Error && ('code' in error || error.cause) ? 'outage' : 'data';
}

/** The group commit. See README.md in this folder. */
export function createLoop(parts: Parts, followers: Omit<Followers, 'passTurn'>) {
  const { app, connection, dispatcher } = parts;
  const serverId = randomUUID();
  const count = runMetrics(app.metrics);
  const watch = app.supervisor.watch('the commit loop');
  const inbox = createInbox();
  const turns = new Map<string, JobRef>();
  let batch = 0;
  let wanted = false;
  let stopped = false;
  let running: Promise<void> | null = null;

  function kick() {
    wanted = true;
    running ??= drain();
  }

  function passTurn(job: JobRef) {
    turns.set(job.jobId, job);
    kick();
  }

  function submit(request: Request) {
    if (stopped) return request.reject(new Error('Belfry is shutting down.'));
    inbox.add(request);
    kick();
  }

  /** Nothing else may be committed until it is known what became of a write whose answer was lost. */
  async function wasCommitted(round: Round, work: Work): Promise<boolean> {
    while (true) {
      try {
        return await settleCommit(connection, round.id);
      } catch (error) {
        for (const request of [...work.requests.splice(0), ...inbox.take(Number.POSITIVE_INFINITY)])
          request.reject(error);
        if (stopped) return false;
        await setTimeout(250);
      }
    }
  }

  function refuse(request: Request, error: unknown) {
    if (request.kind !== 'command' || request.command.type !== 'report' || request.command.result.output == null) {
      reportRun(app, request, error);
      return request.reject(error);
    }
    app.log.warn({ err: error, runId: request.runId }, "A task's output could not be stored");
    const result = { ok: false, reason: `Its output could not be stored: ${messageOf(error)}` } as const;
    submit({ ...request, command: { ...request.command, result } });
  }

  /** Halves the work until the one request that cannot be stored fails alone. */
  async function isolate({ requests, turns }: Work, error: unknown) {
    const [only] = requests;
    if (requests.length + turns.length > 1) {
      const half = Math.ceil(requests.length / 2);
      const turnsHalf = Math.floor(turns.length / 2);
      await commit({ requests: requests.slice(0, half), turns: turns.slice(0, turnsHalf), dispatch: false });
      await commit({ requests: requests.slice(half), turns: turns.slice(turnsHalf), dispatch: false });
    } else if (only) refuse(only, error);
    else app.log.error({ err: error }, 'A commit failed');
  }

  async function commit(work: Work): Promise<void> {
    const began = performance.now();
    for (let tries = 1; ; tries++) {
      batch += 2;
      const round = newRound(parts, { serverId, batch });
      try {
        await playRound(parts, round, work, tries > 1);
      } catch (error) {
        const cause = causeOf(error);
        if (!(cause === 'outage' && round.sent && (await wasCommitted(round, work)))) {
          round.batch.rollBack();
          dispatcher.putBack(round.claims);
          if (cause === 'data') return isolate(work, error);
          if (tries < MOST_TRIES && !stopped && (cause === 'conflict' || round.sent)) {
            for (const job of round.batch.ended.values()) app.jobs.forget(job.workspaceId, job.id);
            continue;
          }
          app.log.warn({ err: error }, 'A commit failed');
          for (const request of work.requests) request.reject(error);
          return;
        }
      }
      afterCommit(parts, round, { ...followers, passTurn });
      inbox.putBack(round.postponed.requests);
      round.postponed.turns.forEach(passTurn);
      count(round, performance.now() - began);
      // Starting or freeing anything may leave more to start.
      if (round.claims.length > 0 || round.batch.stirred.size > 0) wanted ||= dispatcher.hasLanes();
      return;
    }
  }

  /** No timer gathers a batch: it is whatever arrived during the last commit, so an idle system adds no delay. */
  async function drain() {
    do {
      await setImmediate();
      wanted = false;
      const due = [...turns.values()].slice(0, LARGEST_BATCH);
      for (const { jobId } of due) turns.delete(jobId);
      const requests = inbox.take(LARGEST_BATCH);
      await watch.run(() =>
        commit({ requests, turns: due, dispatch: !stopped }).catch((error) => {
          for (const request of requests) request.reject(error);
          void setTimeout(RETRY_MS, null, { ref: false }).then(() => stopped || kick());
          throw error;
        }),
      );
    } while (!inbox.isEmpty || (!stopped && (wanted || turns.size > 0)));
    running = null;
  }

  return {
    submit,
    passTurn,
    kick: () => void (stopped || kick()),
    idle: async () => void (await running),
    async stop() {
      stopped = true;
      await running;
    },
  };
}
