import { setImmediate } from 'node:timers/promises';
import { paced } from '../../runtime/pace';
import { runMetrics } from '../metrics';
import { afterCommit, type Effects } from './after-commit';
import { type Committer, createCommitter } from './committer';
import type { Parts } from './load';
import { type Batch, createPending, emptyShare, type JobRef, type Request, rejectAll } from './requests';

const LARGEST_BATCH = 500;
/** How long one workspace's lock may hold up the others. Servers that merely take turns wait less. */
const MAIN_LOCK_TIMEOUT_MS = 100;
const SIDE_LOCK_TIMEOUT_MS = 1000;
/** After this many waits in vain, a workspace's requests are rejected. */
const MOST_WAITS = 10;
const RETRY_MS = 1000;

/**
 * The group commit: see README.md in this folder. The main loop serves all workspaces together. One that cannot get a
 * lock is put off to the side loop, which waits for it on another connection. Each belongs to one loop at a time.
 */
export function createLoop(parts: Parts, effects: Omit<Effects, 'admit'>) {
  const { app, dispatcher } = parts;
  const count = runMetrics(app.metrics);
  const pending = createPending();
  /** The workspaces that are put off, in the order of their next tries, and how often each has waited in vain. */
  const putOff = new Map<string, number>();
  const isOnMain = (workspaceId: string) => !putOff.has(workspaceId);
  let stopping = false;

  const main = startLoop('the commit loop', MAIN_LOCK_TIMEOUT_MS, commitMain);
  const side = startLoop('commits that wait for a lock', SIDE_LOCK_TIMEOUT_MS, commitPutOff);

  /** Calls `pass` whenever kicked. No timer gathers a batch: it is whatever arrived during the last commit. */
  function startLoop(name: string, lockTimeoutMs: number, pass: (committer: Committer) => Promise<void>) {
    const watch = app.supervisor.watch(name);
    const committer = createCommitter(parts, lockTimeoutMs, {
      isStopping: () => stopping,
      unavailable: (error) => rejectAll(pending.take(pending.workspaceIds(), Infinity), error),
      passOver(claim) {
        dispatcher.passOver(claim);
        main.kick();
      },
      committed(applied, claims, ms) {
        afterCommit(parts, applied, claims, { ...effects, admit });
        count(applied, ms);
        // Starting or freeing anything may leave more to start.
        if (claims.length + applied.staging.changedQueues.size > 0 && dispatcher.hasReadyTasks()) main.kick();
      },
    });
    let kicked = false;
    const passes = paced(0, async () => {
      await setImmediate();
      if (!kicked) return;
      kicked = false;
      const ended = await watch.run(() => pass(committer).then(() => true));
      if (!ended) setTimeout(() => stopping || kick(), RETRY_MS).unref();
    });
    function kick() {
      kicked = true;
      passes.poke(true);
    }
    return { kick, idle: passes.quiet, close: committer.close };
  }

  /** Returns the workspaces that could not get a lock. Whatever happens, no request is left unanswered. */
  async function commit(committer: Committer, batch: Batch) {
    const remainder = await committer.commit(batch).catch((error) => {
      rejectAll(batch.shares, error);
      throw error;
    });
    pending.putBack(remainder.shares);
    return remainder.locked;
  }

  async function commitMain(committer: Committer) {
    const shares = pending.take(pending.workspaceIds().filter(isOnMain), LARGEST_BATCH);
    const inBatch = new Set(shares.map(({ workspaceId }) => workspaceId));
    for (const id of dispatcher.workspacesWithReadyTasks())
      if (isOnMain(id) && !inBatch.has(id)) shares.push(emptyShare(id));
    const locked = await commit(committer, { shares, mostClaims: stopping ? 0 : Infinity });
    for (const workspaceId of locked.keys()) {
      putOff.set(workspaceId, 0);
      for (const request of pending.requestsOf(workspaceId)) request.onPutOff?.();
      side.kick();
    }
    if (pending.workspaceIds().some(isOnMain)) main.kick();
  }

  /** Tries the first workspace that is put off. A claim holds a worker's slot while it waits, so there is one at most. */
  async function commitPutOff(committer: Committer) {
    const [[workspaceId, waits] = []] = putOff;
    if (workspaceId === undefined || waits === undefined) return;
    const shares = pending.take([workspaceId], LARGEST_BATCH);
    const error = (await commit(committer, { shares, mostClaims: stopping ? 0 : 1 })).get(workspaceId);
    putOff.delete(workspaceId);
    if (!error) main.kick();
    else if (waits + 1 < MOST_WAITS && !stopping) putOff.set(workspaceId, waits + 1);
    else giveUpWaiting(workspaceId, error);
    if (putOff.size > 0) side.kick();
  }

  function giveUpWaiting(workspaceId: string, error: unknown) {
    rejectAll(pending.take([workspaceId], Infinity), error);
    const message = `Changes to the runs of workspace ${workspaceId} were refused, as something holds a lock that they need. See pg_stat_activity.`;
    if (!stopping) app.supervisor.tellAdmins({ about: 'a lock in its database', message, error });
  }

  /** Has the job's queued runs considered for admission in the next round. */
  function admit(job: JobRef) {
    if (stopping) return;
    pending.addJob(job);
    main.kick();
  }

  async function idle() {
    do {
      await main.idle();
      if (putOff.size > 0) side.kick();
      await side.idle();
      await main.idle();
    } while (putOff.size > 0);
  }

  return {
    submit(request: Request) {
      if (stopping) return request.reject(new Error('Belfry is shutting down.'));
      pending.addRequest(request);
      if (isOnMain(request.workspaceId)) main.kick();
      else request.onPutOff?.();
    },
    admit,
    /** Has ready tasks started, if there is room. */
    kick: () => void (stopping || main.kick()),
    idle,
    async stop() {
      stopping = true;
      await idle();
      await Promise.all([main.close(), side.close()]);
    },
  };
}
