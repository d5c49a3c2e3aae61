import type { ClassType } from 'type-graphql';
import type { Run } from '../engine/run';
import type { Command } from '../engine/types';
import { isId } from '../graphql/input';
import type { JobsApp } from '../jobs/feature';
import { notFound } from '../runtime/errors';
import { poll } from '../runtime/poll';
import { jobsWithWaitingRuns } from './admission/admit-runs';
import { type Effects, RUN_TIMERS, WORK_WAITS } from './commit/after-commit';
import { createRunCache } from './commit/cache';
import { createLoop } from './commit/loop';
import { createRunQuota } from './commit/quota';
import { createDispatcher } from './dispatch/dispatcher';
import { createQueueRules } from './dispatch/queue-rules';
import { headOfEachList, type QueueRef } from './dispatch/ready-tasks';
import type { Requirements } from './dispatch/requirements';
import { LastRunResolver, RunListResolver } from './list.resolver';
import { RunResolver } from './run.resolver';
import { runIdAt } from './run-id';
import { StartResolver } from './start.resolver';
import { RunStatusResolver } from './status.resolver';
import { TaskRunResolver } from './task-run.resolver';
import { runTimers } from './timers';
import type { AttachedWorker, AttemptRef, Audit, Outcome, StartRequest } from './types';

type ExplainWait = (workspaceId: string, queue: string, requires: Requirements) => Promise<string>;

export interface Runs {
  /** Answers once the run is durable. Requests that are made together share commits. */
  start(request: StartRequest): Promise<Outcome>;
  /** Answers once the change is durable. Rejects with a Refusal, or with another error while the database is away. */
  command(workspaceId: string, runId: string, command: Command, audit?: Audit): Promise<Outcome>;
  /** Calls `read` with the run as it is now. It may be called twice, and must not keep or change the run. */
  inspect<T>(workspaceId: string, runId: string, read: (run: Run) => T): Promise<T>;
  /** Called after the commit. Read the run before the first `await`. */
  onTendChildren(hook: Effects['tendChildren']): void;
  /** Returns the function that detaches it. */
  attach(worker: AttachedWorker): () => void;
  /** Looks for work again, after a slot became free without a report. */
  offerWork(): void;
  /** Lets the feature that knows the workers say why a ready task still waits. */
  explainWaitsWith(explain: ExplainWait): void;
  explainWait: ExplainWait;
}

export interface RunsApp extends JobsApp {
  runs: Runs;
}

const STOP = 'stop';

export function withRuns(app: JobsApp): RunsApp {
  const { database, signals, lifecycle } = app;
  const dispatcher = createDispatcher();
  const withinQuota = createRunQuota(app);
  const queueRules = createQueueRules(app, () => void findWork().catch(() => {}));
  let tendChildren: Effects['tendChildren'] = () => {};
  let explainWait: ExplainWait = async () => 'Waiting for a worker.';

  const loop = createLoop(
    { app, cache: createRunCache(app), dispatcher, queueRules },
    {
      tendChildren: (...args) => tendChildren(...args),
      stop: (workerId, attempt) => signals.send(STOP, JSON.stringify([workerId, attempt])),
    },
  );

  async function findWork() {
    const heads = await headOfEachList(database.sql);
    for (const head of heads) dispatcher.discovered(head, head);
    if (heads.length > 0) loop.kick();
  }

  /** A malformed id is refused here, since it would fail its whole batch. */
  const about = (
    runId: string,
    submit: (resolve: (outcome: Outcome) => void, reject: (error: unknown) => void) => void,
  ) => (isId(runId) ? new Promise<Outcome>(submit) : Promise.reject(notFound('run', runId)));

  const runs: Runs = {
    start(start) {
      const { workspaceId } = start;
      const createdAt = app.clock.now();
      const runId = runIdAt(createdAt, app.clock.jumps);
      const submit = () =>
        new Promise<Outcome>((resolve, reject) =>
          loop.submit({ kind: 'start', workspaceId, runId, createdAt, start, resolve, reject }),
        );
      const endsAtOnce = start.first && 'type' in start.first && start.first.type === 'drop';
      return endsAtOnce ? submit() : withinQuota(start, submit);
    },
    command: (workspaceId, runId, command, audit) =>
      about(runId, (resolve, reject) =>
        loop.submit({ kind: 'command', workspaceId, runId, command, audit, resolve, reject }),
      ),
    async inspect<T>(workspaceId: string, runId: string, look: (run: Run) => T) {
      let seen: T | undefined;
      const read = (run: Run) => {
        seen = look(run);
      };
      await about(runId, (resolve, reject) =>
        loop.submit({ kind: 'inspect', workspaceId, runId, read, resolve, reject }),
      );
      return seen as T;
    },
    onTendChildren(hook) {
      tendChildren = hook;
    },
    attach(worker) {
      dispatcher.workers.set(worker.id, worker);
      loop.kick();
      return () => void (dispatcher.workers.get(worker.id) === worker && dispatcher.workers.delete(worker.id));
    },
    offerWork: loop.kick,
    explainWaitsWith(explain) {
      explainWait = explain;
    },
    explainWait: (...args) => explainWait(...args),
  };

  signals.on(STOP, (key) => {
    const [workerId, attempt]: [string?, AttemptRef?] = JSON.parse(key ?? '[]');
    if (workerId && attempt) dispatcher.workers.get(workerId)?.stop(attempt);
  });
  signals.on(WORK_WAITS, (key) => {
    if (!key) return;
    const { requirements, ...queue }: QueueRef & { requirements: Requirements[] } = JSON.parse(key);
    for (const requires of requirements) dispatcher.discovered({ ...queue, requires });
    dispatcher.slotFreed(queue);
    loop.kick();
  });
  poll(app, 'ready tasks', 1000, findWork);
  poll(app, 'queued runs', 5000, async () => (await jobsWithWaitingRuns(database.db)).forEach(loop.admit));
  app.alarms.registerLocal(RUN_TIMERS, 5000, runTimers(database.db, loop.submit));
  lifecycle.onSettle(() => findWork().then(loop.idle));
  lifecycle.onStop(loop.stop);
  return { ...app, runs };
}

export const runResolvers: ClassType[] = [
  StartResolver,
  RunListResolver,
  LastRunResolver,
  RunResolver,
  TaskRunResolver,
  RunStatusResolver,
];
