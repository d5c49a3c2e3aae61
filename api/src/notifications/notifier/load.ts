import { amongIds, jobs, notificationRules, notifiers, runs, silences, type Transaction } from '@belfry/db';
import { type AnyColumn, and, desc, eq, gt, isNull, type SQL, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { DAY } from '../../definition/duration';
import { liveJobsOf } from '../../jobs/queries';
import type { Pacer } from '../../runtime/meter/pacer';
import type { RunFacts } from '../decide/cause';
import { contextOf, type Dependencies, dependenciesOf, type WorkspaceSnapshot } from '../decide/snapshot';
import type { DecisionContext, Rule } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { alertStatesReader, ownRulesReader } from './by-job';

/** Those that have not ended are far fewer. Of the others, which only put off an escalation, the oldest are left out. */
const MOST_SILENCES = 2000;
/** Past this, the incidents of further upstream jobs are not read, so that they inhibit nothing. */
const MOST_UPSTREAM_BYTES = 16 * 1024 * 1024;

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
export const jobZone = sql<string>`case when ${jobs.scheduleError} is null then ${jobs.timezone} else 'UTC' end`;

export const jobsWhere = (tx: Transaction, workspaceId: string, condition: SQL | undefined) =>
  tx
    .select({
      ...{ id, name, tags, owner, executor, updatedBy, schedule, timezone: jobZone, after, continuous, paused },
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

/** The silences that cover any of the jobs that match `which`. Each lists only the names and tags that those have. */
export function silencesSince(tx: Transaction, workspaceId: string, instant: number, which: SQL) {
  const among = (list: string, values: string) => sql<string[]>`array(
    select listed from unnest(${sql.raw(`silences.${list}`)}) listed
    where (listed in (select ${sql.raw(values)} from jobs where workspace_id = ${workspaceId} and ${which})) is true)`;
  const { startsAt, endsAt, hold, comment, createdAt } = silences;
  const coversAll = sql<boolean>`silences.jobs = '{}' and silences.tags = '{}'`;
  return tx
    .select({
      startsAt,
      endsAt,
      hold,
      comment,
      createdAt,
      coversAll,
      jobs: among('jobs', 'name'),
      tags: among('tags', 'unnest(tags)'),
    })
    .from(silences)
    .where(and(eq(silences.workspaceId, workspaceId), gt(silences.endsAt, instant)))
    .orderBy(desc(silences.endsAt))
    .limit(MOST_SILENCES)
    .then((rows) => rows.filter((row) => row.coversAll || row.jobs.length + row.tags.length > 0));
}

/**
 * Loads what deciding about these jobs needs. What belongs to a single job is read when it is first asked for, so that
 * the caller can stop once `bytes` is large.
 */
export async function loadSnapshot(
  app: Pick<DeliveryApp, 'clock' | 'delivery'>,
  tx: Transaction,
  pacer: Pacer,
  workspaceId: string,
  jobIds: string[],
  loadingDependencies: Dependencies | Promise<Dependencies> = dependenciesOf([]),
) {
  const ownRules = ownRulesReader(tx, workspaceId, jobIds);
  const states = alertStatesReader(tx, pacer, workspaceId, jobIds);
  const alertStates: WorkspaceSnapshot['alertStates'] = new Map();
  const rulesByJob = new Map<string, Rule[]>();
  const contexts = new Map<string, DecisionContext>();

  async function read(jobId: string) {
    if (rulesByJob.has(jobId)) return;
    const [rules, own] = await Promise.all([ownRules.take(jobId), alertStates.get(jobId) ?? states.take(jobId)]);
    rulesByJob.set(jobId, rules);
    alertStates.set(jobId, own);
  }

  const [found, forAllJobs, recent, destinations, dependencies] = await Promise.all([
    jobsWhere(tx, workspaceId, amongIds(jobs.id, jobIds)),
    tx
      .select()
      .from(notificationRules)
      .where(and(eq(notificationRules.workspaceId, workspaceId), isNull(notificationRules.jobId))),
    silencesSince(tx, workspaceId, app.clock.now() - DAY, amongIds(jobs.id, jobIds)),
    app.delivery.destinations(tx, workspaceId),
    loadingDependencies,
    jobIds[0] && read(jobIds[0]),
  ]);
  const snapshot: WorkspaceSnapshot = {
    rules: forAllJobs,
    silences: recent,
    destinations,
    dependencies,
    alertStates,
    newId: () => v7(),
  };

  return {
    snapshot,
    jobs: new Map(found.map((job) => [job.id, job])),
    bytes: () => ownRules.bytes() + states.bytes(),
    /** Puts the job's alert states in the snapshot. */
    read,
    /** Does so for the jobs that it waits for, nearest first. */
    async readUpstream(jobId: string) {
      const unread = dependencies.upstreamOf(jobId).flatMap(({ id }) => (alertStates.has(id) ? [] : id));
      const likely = new Set(unread);
      for (const id of unread) {
        if (states.bytes() > MOST_UPSTREAM_BYTES) return;
        alertStates.set(id, await states.take(id, likely));
        likely.delete(id);
      }
    },
    /** For a job that has been `read`. */
    contextOf(job: WatchedJob, now: number): DecisionContext {
      const rules = () => [...forAllJobs, ...(rulesByJob.get(job.id) ?? [])].sort((a, b) => (a.id < b.id ? -1 : 1));
      const context = contexts.get(job.id) ?? contextOf({ ...snapshot, rules: rules() }, job, now);
      contexts.set(job.id, context);
      return context;
    },
  };
}
