import {
  alertStates,
  amongIds,
  jobs,
  notificationRules,
  notifiers,
  runs,
  silences,
  type Transaction,
} from '@belfry/db';
import { type AnyColumn, and, eq, gt, isNull, or, type SQL, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { DAY } from '../../definition/duration';
import { liveJobsOf } from '../../jobs/queries';
import type { AlertState } from '../decide/alert-state';
import type { RunFacts } from '../decide/cause';
import { dependenciesOf, type WorkspaceSnapshot } from '../decide/snapshot';
import type { DeliveryApp } from '../delivery/feature';
import { ALERT_STATE } from '../shapes';

/** Keeps every other server from deciding for the workspace until the commit. */
export async function lockNotifier(tx: Transaction, workspaceId: string) {
  await tx
    .insert(notifiers)
    .values({ workspaceId })
    .onConflictDoUpdate({ target: notifiers.workspaceId, set: { revision: sql`${notifiers.revision} + 1` } });
}

const { id, name, tags, owner, executor, updatedBy, after, continuous, paused } = jobs;
// A schedule that was set aside cannot be evaluated, and must not stop the other jobs' deadlines.
const schedule = sql<string | null>`case when ${jobs.scheduleError} is null then ${jobs.schedule} end`;
const timezone = sql<string>`case when ${jobs.scheduleError} is null then ${jobs.timezone} else 'UTC' end`;

export const jobsWhere = (tx: Transaction, workspaceId: string, condition: SQL | undefined) =>
  tx
    .select({
      ...{ id, name, tags, owner, executor, updatedBy, schedule, timezone, after, continuous, paused },
      createdAt: jobs.createdAt,
      switchedAt: jobs.switchedAt,
      deletedAt: jobs.deletedAt,
    })
    .from(jobs)
    .where(and(eq(jobs.workspaceId, workspaceId), condition));

export type WatchedJob = Awaited<ReturnType<typeof jobsWhere>>[number];

/** Select these to get `RunFacts`. */
export const runFactColumns = {
  id: runs.id,
  trigger: runs.trigger,
  state: runs.state,
  reason: runs.reason,
  scheduledFor: runs.scheduledFor,
  countsUntil: runs.countsUntil,
  backfillId: runs.backfillId,
  createdAt: runs.createdAt,
  startedBy: runs.startedBy,
} satisfies Record<keyof RunFacts, AnyColumn>;

/** Every job that waits for another or is waited for. */
export async function loadDependencies(tx: Transaction, workspaceId: string) {
  const live = liveJobsOf(workspaceId);
  const linked = sql`array(select unnest(name || after) from jobs where ${live} and after <> '{}')`;
  return dependenciesOf(
    await tx
      .select({ id, name, after, paused })
      .from(jobs)
      .where(and(live, sql`${name} = any(${linked})`))
      .orderBy(name),
  );
}

export async function loadAlertStates(tx: Transaction, workspaceId: string, jobIds: Iterable<string>) {
  const rows = await tx
    .select({ jobId: alertStates.jobId, wakeAt: alertStates.wakeAt, memory: alertStates.memory })
    .from(alertStates)
    .where(and(eq(alertStates.workspaceId, workspaceId), amongIds(alertStates.jobId, jobIds)));
  const byJob = new Map<string, AlertState[]>();
  for (const { jobId, wakeAt, memory } of rows) {
    const own = byJob.get(jobId) ?? [];
    own.push({ ...ALERT_STATE.decode(memory), wakeAt });
    byJob.set(jobId, own);
  }
  return byJob;
}

export const silencesSince = (tx: Transaction, workspaceId: string, instant: number) =>
  tx
    .select()
    .from(silences)
    .where(and(eq(silences.workspaceId, workspaceId), gt(silences.endsAt, instant)));

export const rulesCovering = (tx: Transaction, workspaceId: string, jobIds: Iterable<string>) =>
  tx
    .select()
    .from(notificationRules)
    .where(
      and(
        eq(notificationRules.workspaceId, workspaceId),
        or(isNull(notificationRules.jobId), amongIds(notificationRules.jobId, jobIds)),
      ),
    )
    .orderBy(notificationRules.id);

/**
 * Loads what deciding about these jobs needs, in a fixed number of statements. `withoutUpstream` skips their
 * dependencies, which only new messages need.
 */
export async function loadSnapshot(
  app: Pick<DeliveryApp, 'clock' | 'delivery'>,
  tx: Transaction,
  workspaceId: string,
  jobIds: string[],
  withoutUpstream = false,
) {
  const [found, rules, recent, destinations, own, dependencies] = await Promise.all([
    jobsWhere(tx, workspaceId, amongIds(jobs.id, jobIds)),
    rulesCovering(tx, workspaceId, jobIds),
    silencesSince(tx, workspaceId, app.clock.now() - DAY),
    app.delivery.destinations(tx, workspaceId),
    loadAlertStates(tx, workspaceId, jobIds),
    withoutUpstream ? dependenciesOf([]) : loadDependencies(tx, workspaceId),
  ]);
  const upstream = found.flatMap((job) => dependencies.upstreamOf(job.id).map((other) => other.id));
  const above = upstream.length > 0 ? await loadAlertStates(tx, workspaceId, upstream) : [];
  const all = new Map<string, readonly AlertState[]>([...above, ...own]);
  const snapshot: WorkspaceSnapshot = {
    rules,
    silences: recent,
    destinations,
    dependencies,
    alertStates: all,
    newId: () => v7(),
  };
  return { snapshot, jobs: new Map(found.map((job) => [job.id, job])) };
}
