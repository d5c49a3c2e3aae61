import { tasks, workers } from '@belfry/db';
import { and, eq, inArray, lt, sql } from 'drizzle-orm';
import { Counter } from 'prom-client';
import { NIL } from 'uuid';
import { HOUR } from '../definition/duration';
import type { Requirements } from '../runs/dispatch/requirements';
import type { RunsApp } from '../runs/feature';
import type { AttachedWorker, AttemptRef } from '../runs/types';
import { QUEUES_CHANGED } from '../workspaces/changes/topics';
import { failure } from './orders';
import { heartbeatInterval } from './timing';

const FORGET_EVERY = HOUR;

type WorkerRow = typeof workers.$inferSelect;
export type Registration = Omit<WorkerRow, 'state' | 'startedAt' | 'seenAt'>;

export interface RunningAttempt extends AttemptRef {
  requires: Requirements;
  askedToStop: boolean;
}

/** These use literals and not parameters, so that prepared statements can use the matching partial indexes. */
export const isLeased = sql`${workers.state} in ('ONLINE', 'DRAINING')`;
export const onAWorker = sql`${tasks.attemptState} = 'RUNNING' and ${tasks.workerId} is not null`;

const runningAttempt = {
  workspaceId: tasks.workspaceId,
  runId: tasks.runId,
  task: tasks.name,
  attempt: tasks.attemptCount,
  requires: sql<Requirements>`${tasks.requires}`,
  askedToStop: sql<boolean>`${tasks.attemptReason} is not null`,
};

export type Leases = ReturnType<typeof createLeases>;

/**
 * Leases use the database's clock and real timers. They bypass the commit loop, so that a busy loop cannot delay them.
 */
export function createLeases(app: RunsApp) {
  const { db } = app.database;
  const lostCount = new Counter({
    name: 'belfry_workers_lost_total',
    help: 'Workers that this server found silent past their lease.',
    registers: [app.metrics],
  });
  /** The period of this server's unbroken contact with the database. Heartbeats missed before it began do not count. */
  const contact = { since: 0, last: 0 };
  // A busy API must not keep a server from renewing its own lease.
  const connection = app.database.ownConnection();
  app.lifecycle.onStop(() => connection.end({ timeout: 1 }));

  app.alarms.register('workers', FORGET_EVERY, async () => {
    await db
      .delete(workers)
      .where(and(inArray(workers.state, ['STOPPED', 'LOST']), lt(workers.seenAt, sql`now() - interval '7 days'`)));
    return null;
  });

  async function failOrphans() {
    const orphans = await db
      .select({ ...runningAttempt, worker: workers.name })
      .from(tasks)
      .leftJoin(workers, eq(workers.id, tasks.workerId))
      .where(and(onAWorker, sql`(${isLeased}) is not true`));
    await Promise.allSettled(
      orphans.map(({ workspaceId, runId, task, attempt, worker }) => {
        const result = failure(`Its worker${worker ? ` (${worker})` : ''} was lost.`);
        return app.runs.command(workspaceId, runId, { type: 'report', task, attempt, result });
      }),
    );
  }

  return {
    /** Starts or renews a lease, even an expired one. Returns null if the worker's id belongs to another token. */
    async renew(worker: Registration, state: WorkerRow['state']): Promise<{ isNew: boolean } | null> {
      const [row] = await db
        .insert(workers)
        .values({ ...worker, state, startedAt: sql`now()`, seenAt: sql`now()` })
        .onConflictDoUpdate({
          target: workers.id,
          set: { state, seenAt: sql`now()` },
          setWhere: sql`${workers.tokenId} is not distinct from ${worker.tokenId}`,
        })
        .returning({ isNew: sql<boolean>`xmax = 0` });
      return row ?? null;
    },

    attemptsOf: ({ id, serves }: Pick<AttachedWorker, 'id' | 'serves'>): Promise<RunningAttempt[]> =>
      db
        .select(runningAttempt)
        .from(tasks)
        .where(and(onAWorker, eq(tasks.workerId, id), serves ? eq(tasks.workspaceId, serves.workspaceId) : undefined)),

    /**
     * The built-in worker's heartbeat. A gap between two shows that this server or the database was down,
     * or that the database's clock has jumped.
     * Returns false if the worker is not registered.
     */
    async renewOwn(id: string): Promise<boolean> {
      const [row] = await connection`update workers set state = 'ONLINE', seen_at = now() where id = ${id}
        returning extract(epoch from seen_at) * 1000 as at`;
      if (!row) return false;
      const now = Number(row.at);
      if (now < contact.last || now - contact.last > 2.5 * heartbeatInterval(app.settings.leaseMs)) contact.since = now;
      contact.last = now;
      return true;
    },

    /** Marks silent workers as lost, and then fails the attempts of every worker without a lease. */
    async expire() {
      // A worker that died before the database's clock went back must not keep its lease for longer. The workers of a
      // suspended workspace keep theirs, since their heartbeats are refused.
      const isSuspended = sql`not (${app.suspensions.leaveOut(workers.workspaceId)})`;
      await db
        .update(workers)
        .set({ seenAt: sql`now()` })
        .where(and(isLeased, sql`(${workers.seenAt} > now() + interval '1 second' or ${isSuspended})`));
      const lost = await db
        .update(workers)
        .set({ state: 'LOST' })
        .where(
          and(
            isLeased,
            sql`greatest(${workers.seenAt}, to_timestamp(${contact.since / 1000}))
              + ${workers.leaseMs} * interval '1 millisecond' < to_timestamp(${contact.last / 1000})`,
          ),
        )
        .returning({ id: workers.id, name: workers.name, workspaceId: workers.workspaceId });
      for (const { id, name, workspaceId } of lost) {
        app.log.warn({ worker: id, name }, 'A worker was lost');
        lostCount.inc();
        if (workspaceId !== NIL) app.signals.send(QUEUES_CHANGED, workspaceId);
      }
      await failOrphans();
    },
  };
}
