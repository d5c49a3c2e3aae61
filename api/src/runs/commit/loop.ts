import { runMetrics } from '../metrics';
import { afterCommit, type Effects } from './after-commit';
import { type Committer, createCommitter } from './committer';
import type { Parts } from './load';
import { createPending, type JobRef, type Request, rejectAll } from './requests';

/** The most requests that a round looks at. Larger rounds would leave the server and the database waiting for each other. */
const LARGEST_BATCH = 256;
/** After this many lock timeouts in a row on the writer that waits for locks, a workspace's requests are rejected. */
const MOST_WAITS = 10;
const RETRY_MS = 1000;

/** What decides the writers that may serve a workspace. Only light ones share a round. */
type Weight = 'light' | 'medium' | 'heavy' | 'locked';

/** Commits one batch at a time, on a connection of its own. */
interface Writer {
  name: string;
  serves: Weight[];
  lockTimeoutMs: number;
}

/** Here a lock is most often held by the same workspace's large statement on another server. */
const LARGE_COMMITS: Writer = { name: 'large commits', serves: ['medium', 'heavy'], lockTimeoutMs: 500 };
const WRITERS: Writer[] = [
  // The timeout is how long one workspace's lock may hold up the others. Servers that merely take turns wait less.
  { name: 'the commit loop', serves: ['light'], lockTimeoutMs: 100 },
  // Two, so that two workspaces can make large commits at once.
  LARGE_COMMITS,
  LARGE_COMMITS,
  // No heavy workspace comes here, so one that is merely busy need not wait behind large statements.
  { name: 'commits that wait for a lock', serves: ['medium', 'locked'], lockTimeoutMs: 1000 },
];

/** The group commit: see README.md in this folder. Gives the waiting workspaces to the writers, each to one at a time. */
export function createLoop(parts: Parts, effects: Omit<Effects, 'admit'>) {
  const { app, dispatcher } = parts;
  const { meter } = app;
  const count = runMetrics(app.metrics);
  const pending = createPending();
  const inFlight = new Set<string>();
  /** The workspaces whose last round had work that is too large to be shared. */
  const withLargeWork = new Set<string>();
  /** The `locked` workspaces: each could not get a lock, and has timed out on it this many more times since. */
  const lockWaits = new Map<string, number>();
  /** Whether a ready task may have a slot that it did not have before. */
  let mayStartTasks = false;
  let scheduled: Promise<void> | undefined;
  let stopping = false;
  let hasJustWritten = false;

  const writers = WRITERS.map((writer): Writer & { committer: Committer; running?: Promise<void> } => ({
    ...writer,
    committer: createCommitter(parts, writer.lockTimeoutMs, {
      isStopping: () => stopping,
      unavailable: (error) => rejectAll(pending.take(pending.workspaceIds(), Infinity), error),
      passOver(claim) {
        dispatcher.passOver(claim);
        kick();
      },
      committed(applied, claims, ms) {
        afterCommit(parts, applied, claims, { ...effects, admit });
        count(applied, ms);
        hasJustWritten = applied.staging.touched.size > 0;
        // Starting or freeing anything may leave more to start.
        if (claims.length + applied.staging.changedQueues.size > 0 && dispatcher.hasReadyTasks()) kick();
      },
    }),
  }));

  function weigh(workspaceId: string): Weight {
    if (lockWaits.has(workspaceId)) return 'locked';
    const [spendsMuch, hasLargeWork] = [meter.isHeavy(workspaceId), withLargeWork.has(workspaceId)];
    return spendsMuch && hasLargeWork ? 'heavy' : spendsMuch || hasLargeWork ? 'medium' : 'light';
  }

  /** No timer gathers a batch: it is whatever arrived during the last commit. */
  function schedule() {
    scheduled ??= new Promise((done) =>
      setImmediate(() => {
        scheduled = undefined;
        fillWriters();
        done();
      }),
    );
  }

  /** Schedules rounds for the workspaces that have ready tasks too, and not only for those with requests. */
  function kick() {
    mayStartTasks = true;
    schedule();
  }

  function fillWriters() {
    if (mayStartTasks && !stopping) for (const id of dispatcher.workspacesWithReadyTasks()) pending.addWorkspace(id);
    mayStartTasks = false;
    // Locked workspaces go first, by the fewest waits, and then the others by the lowest load.
    const waiting = pending
      .workspaceIds()
      .map((id) => ({ id, weight: weigh(id), waits: lockWaits.get(id) ?? MOST_WAITS, load: meter.loadOf(id) }))
      .sort((a, b) => a.waits - b.waits || a.load - b.load);
    for (const writer of writers) {
      if (writer.running) continue;
      const served = waiting.filter(({ id, weight }) => writer.serves.includes(weight) && !inFlight.has(id));
      const [first] = served;
      if (!first) continue;
      const ids = first.weight === 'light' ? served.map(({ id }) => id) : [first.id];
      for (const id of ids) inFlight.add(id);
      const watch = app.supervisor.watch(writer.name);
      writer.running = watch
        .run(() => commit(writer.committer, ids, first.weight))
        .then((succeeded) => {
          if (!succeeded) setTimeout(() => stopping || kick(), RETRY_MS).unref();
          for (const id of ids) inFlight.delete(id);
          writer.running = undefined;
          // The next statement goes out ahead of the last one's tasks and answers, so that the database works meanwhile.
          // A round that wrote nothing has not waited for I/O, and must not keep the thread.
          if (!pending.isEmpty()) (hasJustWritten ? fillWriters : schedule)();
          hasJustWritten = false;
        });
    }
  }

  /** Whatever happens, no request is left unanswered. It returns true, since a watch gives undefined for a failure. */
  async function commit(committer: Committer, ids: string[], weight: Weight) {
    const apart = weight !== 'light';
    for (const id of apart ? ids : []) await meter.slice(id, 'first');
    const shares = pending.take(ids, LARGEST_BATCH);
    // A claim holds a worker's slot while it waits for a lock.
    const mostClaims = stopping ? 0 : weight === 'locked' ? 1 : Infinity;
    const left = await committer.commit({ shares, mostClaims, apart }).catch((error) => {
      rejectAll(shares, error);
      throw error;
    });
    // Admission may have hours of work left, and the next server to poll takes it up.
    pending.putBack(stopping ? left.shares.map((share) => ({ ...share, jobIds: [] })) : left.shares);
    for (const { workspaceId } of shares) {
      if (left.withLargeWork.has(workspaceId)) withLargeWork.add(workspaceId);
      else withLargeWork.delete(workspaceId);
      if (left.locked.has(workspaceId)) noteLockTimeout(workspaceId, left.locked.get(workspaceId));
      else if (lockWaits.delete(workspaceId)) kick();
    }
    return true;
  }

  function noteLockTimeout(workspaceId: string, error: unknown) {
    const waits = (lockWaits.get(workspaceId) ?? -1) + 1;
    if (waits < (stopping ? 1 : MOST_WAITS)) return void lockWaits.set(workspaceId, waits);
    lockWaits.delete(workspaceId);
    rejectAll(pending.take([workspaceId], Infinity), error);
    const message = `Changes to the runs of workspace ${workspaceId} were refused, as something holds a lock that they need. See pg_stat_activity.`;
    if (!stopping) app.supervisor.tellAdmins({ about: 'a lock in its database', message, error });
  }

  /** Has the job's queued runs considered for admission in the next round. */
  function admit(job: JobRef) {
    if (stopping) return;
    pending.addJob(job);
    schedule();
  }

  async function idle() {
    const busyWith = () => scheduled ?? writers.find(({ running }) => running)?.running;
    for (let work = busyWith(); work; work = busyWith()) await work;
  }

  return {
    submit(request: Request) {
      if (stopping) return request.reject(new Error('Belfry is shutting down.'));
      pending.addRequest(request);
      // A report follows the freeing of a slot, which any workspace may be waiting for.
      kick();
    },
    admit,
    /** Has ready tasks started, if there is room. */
    kick: () => void (stopping || kick()),
    idle,
    async stop() {
      stopping = true;
      await idle();
      await Promise.all(writers.map(({ committer }) => committer.close()));
    },
  };
}
