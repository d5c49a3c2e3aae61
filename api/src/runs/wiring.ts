import type { Run } from '../engine/run';
import type { Command, Step } from '../engine/types';
import { isId } from '../graphql/input';
import type { Resolvers } from '../graphql/resolvers';
import type { JobsApp } from '../jobs/feature';
import { notFound } from '../runtime/errors';
import { poll } from '../runtime/poll';
import { jobsWithWaitingRuns } from './admission/admit-runs';
import { childActionManager } from './children/manager';
import { createRunCache } from './commit/cache';
import { createLoop } from './commit/loop';
import { createRunQuota } from './commit/quota';
import { createDispatcher } from './dispatch/dispatcher';
import { createQueueRules } from './dispatch/queue-rules';
import { headOfEachList } from './dispatch/ready-tasks';
import type { Runs, RunsApp } from './feature';
import { LastRunResolver, RunListResolver } from './list.resolver';
import { RunResolver } from './run.resolver';
import { runIdAt } from './run-id';
import { StartResolver } from './start.resolver';
import { RunStatusResolver } from './status.resolver';
import { TaskRunResolver } from './task-run.resolver';
import { startRunTimers } from './timers';
import { STOP_ATTEMPT, WORK_WAITS } from './topics';
import type { Outcome } from './types';

export function withRuns(app: JobsApp): RunsApp {
  const { database, signals, lifecycle } = app;
  const dispatcher = createDispatcher();
  const withinQuota = createRunQuota(app);
  const queueRules = createQueueRules(app, findWork);

  const loop = createLoop(
    { app, cache: createRunCache(app), dispatcher, queueRules },
    {
      runChildActions: (...args) => runChildActions(...args),
      stop: (workerId, attempt) => signals.send(STOP_ATTEMPT, { workerId, attempt }),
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
      return withinQuota(start, submit);
    },
    command: (workspaceId, runId, command, audit) =>
      about(runId, (resolve, reject) =>
        loop.submit({ kind: 'command', workspaceId, runId, command, audit, resolve, reject }),
      ),
    async inspect<T>(
      workspaceId: string,
      runId: string,
      look: (run: Run, wouldDo: Step | null) => T,
      command?: Command,
    ) {
      let seen: T | undefined;
      const read = (run: Run, wouldDo: Step | null) => {
        seen = look(run, wouldDo);
      };
      await about(runId, (resolve, reject) =>
        loop.submit({ kind: 'inspect', workspaceId, runId, read, command, resolve, reject }),
      );
      return seen as T;
    },
    attach(worker) {
      dispatcher.workers.set(worker.id, worker);
      loop.kick();
      return () => void (dispatcher.workers.get(worker.id) === worker && dispatcher.workers.delete(worker.id));
    },
    offerWork: loop.kick,
    catchingUpSince: (instant) => timers.catchingUpSince(instant),
  };

  signals.on(STOP_ATTEMPT, (stop) => stop && dispatcher.workers.get(stop.workerId)?.stop(stop.attempt));
  signals.on(WORK_WAITS, (waiting) => {
    if (!waiting) return;
    const { requirements, ...queue } = waiting;
    for (const requires of requirements) dispatcher.discovered({ ...queue, requires });
    dispatcher.slotFreed(queue);
    loop.kick();
  });
  poll(app, 'ready tasks', 1000, findWork);
  poll(app, 'queued runs', 5000, async () => (await jobsWithWaitingRuns(database.db)).forEach(loop.admit));
  const timers = startRunTimers(app, (workspaceId, runId, servedSince) =>
    runs.command(workspaceId, runId, { type: 'wake', servedSince }),
  );
  lifecycle.onSettle(() => findWork().then(loop.idle));
  lifecycle.onStop(loop.stop);
  const runChildActions = childActionManager({ ...app, runs });
  return { ...app, runs };
}

export const runResolvers: Resolvers<RunsApp> = [
  StartResolver,
  RunListResolver,
  LastRunResolver,
  RunResolver,
  TaskRunResolver,
  RunStatusResolver,
];
