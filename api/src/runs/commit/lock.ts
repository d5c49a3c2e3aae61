import type postgres from 'postgres';
import type { Command } from '../../engine/types';
import type { CurrentJob } from '../../jobs/feature';
import { admitRuns } from '../admission/admit-runs';
import type { Claim } from '../dispatch/dispatcher';
import { NO_ROOM } from './budget';
import { byKey, type RunRef } from './cache';
import { completeRuns, type Parts, type Plan, runsNamedBy } from './load';
import type { JobRef } from './requests';
import { awaitingAdmission, planStarts } from './starts';

// The second phase, which most rounds skip. It runs in a transaction, and locks queues, then jobs, then runs.

/** What admission has decided for one queued run. */
export type Admission = RunRef & JobRef & { command: Command };

/** Whether the plan holds a decision that no run's version can guard: a queue's limit, or a job's admission. */
export const needsLocks = ({ limitedLists, jobs, starts }: Plan) =>
  limitedLists.length + jobs.length + awaitingAdmission(starts).length > 0;

/** Keeps the plan's jobs from being saved until the transaction ends, and plans its starts again from how they are. */
async function lockJobsAgainstSaves({ app }: Parts, sql: postgres.ISql, plan: Plan): Promise<Plan> {
  const starts = [...plan.starts.plans.keys()];
  const refs = [...starts.map(({ start }) => start), ...plan.jobs]
    .map(({ workspaceId, jobId }) => ({ workspaceId, jobId }))
    .sort(byKey((ref) => ref.jobId));
  if (refs.length === 0) return plan;
  await sql`
    select count((select 1 from jobs where workspace_id = w."workspaceId" and id = w."jobId" for key share))
    from json_to_recordset(${JSON.stringify(refs)}::text::json) as w ("workspaceId" uuid, "jobId" uuid)`;
  for (const { workspaceId, jobId } of refs) app.jobs.forget(workspaceId, jobId);
  return { ...plan, starts: await planStarts(sql, app, starts, plan.budget, plan.starts.usedKeys) };
}

/** Locks the jobs that have runs to admit, and decides for each run. A job that has just been saved, or finds no room, is deferred. */
async function admit({ app }: Parts, sql: postgres.ISql, plan: Plan): Promise<Admission[]> {
  const newcomers = awaitingAdmission(plan.starts);
  const asked = await Promise.all(
    plan.jobs.map((ref, i) =>
      plan.budget.waitFor(ref.workspaceId, app.jobs.byId(ref.workspaceId, ref.jobId), i === 0).catch((error) => {
        if (error !== NO_ROOM) throw error;
        return defer(ref, false);
      }),
    ),
  );
  const jobs = new Map<string, CurrentJob>();
  for (const job of [...asked, ...newcomers.map(({ job }) => job)]) if (job) jobs.set(job.id, job);
  if (jobs.size === 0) return [];

  function defer({ workspaceId, jobId }: JobRef, isStale: boolean) {
    if (isStale) app.jobs.forget(workspaceId, jobId);
    plan.deferred.push({ workspaceId, requests: [], jobIds: [jobId] });
  }
  return admitRuns(
    sql,
    [...jobs.values()],
    newcomers.map(({ request }) => request),
    app.clock.now(),
    plan.budget,
    defer,
  );
}

/**
 * Adds to `claims` the ready tasks of queues with a limit. After a conflict, `replay` also locks the jobs of new runs,
 * so that a stream of saves cannot fail the round again.
 */
export async function lock(parts: Parts, sql: postgres.ISql, planned: Plan, claims: Claim[], replay: boolean) {
  const { cache, dispatcher } = parts;
  const { workspaces, limitedLists, mostClaims } = planned;
  claims.push(...(await dispatcher.claimLimited(sql, workspaces, limitedLists, mostClaims - claims.length)));
  const plan = replay ? await lockJobsAgainstSaves(parts, sql, planned) : planned;
  const admissions = await admit(parts, sql, plan);

  const newIds = new Set([...plan.starts.plans.keys()].map(({ runId }) => runId));
  const lists = [...runsNamedBy(plan, claims), admissions.filter(({ runId }) => !newIds.has(runId))];
  const loaded = await cache.load(sql, lists, plan.budget);
  await cache.lock(sql, lists, loaded, plan.budget);
  return { plan, admissions, runs: await completeRuns(parts, sql, plan, loaded) };
}
