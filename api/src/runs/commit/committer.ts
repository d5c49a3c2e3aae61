import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostgresError } from 'postgres';
import { codeOf, isTransient, messageOf } from '../../runtime/errors';
import type { Claim } from '../dispatch/dispatcher';
import { reportStuckRun } from '../report';
import type { Applied } from './apply';
import type { Parts } from './load';
import { type Batch, rejectAll, type Share } from './requests';
import { playRound } from './round';
import { split } from './split';
import { CONFLICT, type CommitId, fenceCommit } from './statement';
import { StaleRead } from './write';

const MOST_TRIES = 6;
const DEADLOCK = '40P01';
const LOCK_TIMEOUT = '55P03';
const CANCELLED = '57014';

/** Why a round failed. After `no answer`, its write may have taken effect all the same. */
type Cause = 'conflict' | 'locked' | 'too slow' | 'bad data' | 'outage' | 'no answer';

function causeOf(error: unknown): Cause {
  if (error instanceof StaleRead) return 'conflict';
  // Only an ERROR is sure to have undone its statement, unlike a FATAL or a PANIC.
  if (error instanceof PostgresError && error.severity === 'ERROR') {
    if (error.code === CONFLICT || error.code === DEADLOCK) return 'conflict';
    if (error.code === LOCK_TIMEOUT) return 'locked';
    if (error.code === CANCELLED) return 'too slow';
    return isTransient(error) ? 'outage' : 'bad data';
  }
  // Every error of the driver or the network has a code.
  return codeOf(error) ? 'no answer' : 'bad data';
}

interface FailedBatch {
  cause: Cause;
  error: unknown;
  claims: Claim[];
}

/** What a batch has left undone. */
export interface Remainder {
  /** To be tried again, in this order. */
  shares: Share[];
  /** The workspaces that could not get a lock, each with its error. */
  locked: Map<string, unknown>;
  /** The workspaces whose work is too large for a shared round. */
  withLargeWork: Set<string>;
}

interface CommitterHooks {
  isStopping(): boolean;
  committed(applied: Applied, claims: Claim[], ms: number): void;
  /** This task's start cannot be stored, but the tasks behind it should start. */
  passOver(claim: Claim): void;
  /** Nothing can be committed for now, so callers should not be kept waiting. */
  unavailable(error: unknown): void;
}

/** Commits batches on a connection of its own, one at a time, and decides what to do when a round fails. */
export function createCommitter(parts: Parts, lockTimeoutMs: number, hooks: CommitterHooks) {
  const { app, dispatcher } = parts;
  const connection = app.database.ownConnection({ lock_timeout: String(lockTimeoutMs) });
  const id: CommitId = { committerId: randomUUID(), number: 0 };
  const watchOf = (workspaceId: string) => app.supervisor.watch('storing changes to runs', workspaceId);

  /** Nothing else may be committed until it is known what became of a write whose answer was lost. */
  async function wasCommitted(batch: Batch): Promise<boolean> {
    while (true) {
      try {
        return await fenceCommit(connection, id);
      } catch (error) {
        if (hooks.isStopping()) return false;
        // A lock on the fence means that the write is still on its way.
        if (codeOf(error) === LOCK_TIMEOUT) continue;
        rejectAll(batch.shares, error);
        hooks.unavailable(error);
        await sleep(250);
      }
    }
  }

  /** Plays rounds until one is durable, and returns what that one deferred. A conflict or a lost write is replayed. */
  async function commitWhole(batch: Batch, { withLargeWork }: Remainder): Promise<Share[] | FailedBatch> {
    const began = performance.now();
    for (let tries = 1; ; tries++) {
      id.number += 2;
      const round = await playRound(parts, connection, id, batch, tries > 1);
      const { applied, claims } = round;
      for (const workspaceId of round.budget.withLargeWork) withLargeWork.add(workspaceId);
      const cause = round.failed ? causeOf(round.error) : undefined;
      const unanswered = cause === 'no answer' && applied !== undefined;
      if (applied && (!cause || (unanswered && (await wasCommitted(batch))))) {
        hooks.committed(applied, claims, performance.now() - began);
        return [...applied.plan.deferred, ...applied.deferred.values()];
      }
      applied?.staging.rollBack();
      dispatcher.putBack(claims);
      // The fence has answered, so the database is there, and it was the write that took too long.
      if (round.failed && unanswered && codeOf(round.error) === 'QUERY_TIMEOUT')
        return { cause: 'too slow', error: round.error, claims };
      const worthReplaying = (cause === 'conflict' || unanswered) && tries < MOST_TRIES && !hooks.isStopping();
      if (round.failed && cause && !worthReplaying) return { cause, error: round.error, claims };
      for (const job of applied?.staging.ended.values() ?? []) app.jobs.forget(job.workspaceId, job.id);
    }
  }

  /** For the one request, job or claim that cannot be stored. Returns what to commit in its place. */
  function giveUp({ workspaceId, requests: [request] }: Share, { error, claims: [claim] }: FailedBatch): Share[] {
    if (request?.kind === 'command' && request.command.type === 'report' && request.command.result.output != null) {
      app.log.warn({ err: error, runId: request.runId }, "A task's output could not be stored");
      const result = { ok: false, reason: `Its output could not be stored: ${messageOf(error)}` } as const;
      return [{ workspaceId, requests: [{ ...request, command: { ...request.command, result } }], jobIds: [] }];
    }
    reportStuckRun(app, { workspaceId, runId: request?.runId ?? claim?.hint.runId }, error);
    request?.reject(error);
    if (claim) hooks.passOver(claim);
    return [];
  }

  /** A batch that fails for one workspace's lock, one item's data or its own size is split until the cause fails alone. */
  async function commit(whole: Batch): Promise<Remainder> {
    const remainder: Remainder = { shares: [], locked: new Map(), withLargeWork: new Set() };
    const batches = [whole];
    for (let batch = batches.shift(); batch; batch = batches.shift()) {
      const [share] = batch.shares;
      // What follows a request that was left for later must be left too.
      const isBehind = remainder.shares.some(
        (left) => left.workspaceId === share?.workspaceId && left.requests.length > 0,
      );
      const mustWait = !share || isBehind || remainder.locked.has(share.workspaceId);
      const result = mustWait ? batch.shares : await commitWhole(batch, remainder);
      if (Array.isArray(result)) {
        for (const { workspaceId } of batch.shares) watchOf(workspaceId).succeeded();
        remainder.shares.push(...result);
      } else if (share && result.cause === 'locked' && batch.shares.length === 1) {
        remainder.locked.set(share.workspaceId, result.error);
        remainder.shares.push(share);
      } else if (share && (result.cause === 'locked' || result.cause === 'bad data')) {
        const smaller = split(batch, result.claims.length);
        batches.unshift(...smaller);
        if (smaller.length === 0) remainder.shares.push(...giveUp(share, result));
      } else if (result.cause === 'too slow' && split(batch, result.claims.length).length > 0) {
        batches.unshift(...split(batch, result.claims.length));
      } else {
        // If even one item takes too long, so would each of the others.
        const failed = [batch, ...(result.cause === 'too slow' ? batches.splice(0) : [])].flatMap(
          ({ shares }) => shares,
        );
        for (const { workspaceId } of failed) watchOf(workspaceId).failed(result.error);
        rejectAll(failed, result.error);
      }
    }
    return remainder;
  }

  return { commit, close: () => connection.end({ timeout: 1 }) };
}

export type Committer = ReturnType<typeof createCommitter>;
