import type postgres from 'postgres';
import type { CurrentJob, JobsApp } from '../../jobs/feature';
import { notFound } from '../../runtime/errors';
import { needsAdmission } from '../admission/admission';
import type { StartRequest } from '../types';
import { type Budget, isLarge, NO_ROOM, ROW_BYTES } from './budget';
import { newRun } from './new-run';
import type { Start } from './requests';
import { type StoredRun, weightOf } from './stored-run';

/** What a request to start a run will do: make one, answer with the run that has its key, or be refused, if only with NO_ROOM. */
type StartPlan =
  | {
      kind: 'new';
      job: CurrentJob;
      stored: StoredRun;
      /** The run's first commands. Left out if admission has to decide them. */
      first?: StartRequest['first'];
    }
  | { kind: 'existing'; runId: string }
  | { kind: 'refused'; error: unknown };

export interface StartPlans {
  plans: Map<Start, StartPlan>;
  /** The stored runs that have these requests' keys, by job and key. */
  usedKeys: ReadonlyMap<string, string>;
}

export const awaitingAdmission = ({ plans }: StartPlans) =>
  [...plans].flatMap(([request, plan]) => (plan.kind === 'new' && !plan.first ? { request, job: plan.job } : []));

async function readUsedKeys(sql: postgres.ISql, starts: Start[]): Promise<Map<string, string>> {
  const keyed = starts.flatMap(({ start: { workspaceId, jobId, key } }) => (key ? [{ workspaceId, jobId, key }] : []));
  if (keyed.length === 0) return new Map();
  const rows = await sql<{ key: string; runId: string }[]>`
    select w."jobId" || w.key as key, k.run_id as "runId"
    from json_to_recordset(${JSON.stringify(keyed)}::text::json) as w ("workspaceId" uuid, "jobId" uuid, key text),
      lateral (select run_id from run_keys where workspace_id = w."workspaceId" and job_id = w."jobId" and key = w.key limit 1) k`;
  return new Map(rows.map(({ key, runId }) => [key, runId]));
}

/** To plan the same requests again, pass the first plan's `usedKeys`. */
export async function planStarts(
  sql: postgres.ISql,
  { jobs, suspensions }: JobsApp,
  starts: Start[],
  budget: Budget,
  known?: StartPlans['usedKeys'],
): Promise<StartPlans> {
  const plans = new Map<Start, StartPlan>();
  if (starts.length === 0) return { plans, usedKeys: new Map() };
  function jobsOf(requests: Start[]) {
    const reads = new Map<string, Promise<CurrentJob | null>>();
    return Promise.allSettled(
      requests.map(({ start: { workspaceId, jobId } }, i) => {
        const read =
          reads.get(workspaceId + jobId) ?? budget.waitFor(workspaceId, jobs.byId(workspaceId, jobId), i === 0);
        reads.set(workspaceId + jobId, read);
        return read;
      }),
    );
  }
  const [usedKeys, cached] = await Promise.all([known ?? readUsedKeys(sql, starts), jobsOf(starts)]);
  const keys = new Map(usedKeys);

  function plan(request: Start, job: CurrentJob | null): StartPlan {
    const { start } = request;
    const key = start.key && start.jobId + start.key;
    const runId = key && keys.get(key);
    if (runId) return { kind: 'existing', runId };
    if (!job || (job.deleted && !start.draft)) throw notFound('job', job?.name ?? start.jobId);
    suspensions.refuse(start.workspaceId);
    const stored = newRun(request, job);
    const mustWait = needsAdmission(job.latest.definition, stored.run.head);
    const first = start.first ?? (mustWait ? undefined : { type: 'begin' });
    const weight = weightOf(stored.run);
    if (!budget.allows(start.workspaceId, weight)) throw NO_ROOM;
    // A small run pays for its admission now, so that its answer can show the outcome.
    budget.spend(first || !isLarge(weight) ? weight : ROW_BYTES + stored.run.paramBytes);
    if (key) keys.set(key, request.runId);
    return { kind: 'new', job, stored, first };
  }

  function planAll(requests: Start[], found: PromiseSettledResult<CurrentJob | null>[]) {
    const deferred = new Set<string>();
    budget.beginPhase();
    for (const [i, request] of requests.entries()) {
      const result = found[i];
      try {
        if (budget.isSpent() || deferred.has(request.workspaceId)) throw NO_ROOM;
        if (result?.status !== 'fulfilled') throw result?.reason;
        plans.set(
          request,
          budget.measure(request.workspaceId, () => plan(request, result.value)),
        );
      } catch (error) {
        if (error === NO_ROOM) deferred.add(request.workspaceId);
        plans.set(request, { kind: 'refused', error });
      }
    }
  }

  planAll(starts, cached);
  // A refusal writes nothing, so no write would find out that another server has just changed the job.
  const refused = [...plans].flatMap(([request, plan]) =>
    plan.kind === 'refused' && plan.error !== NO_ROOM ? request : [],
  );
  for (const { start } of refused) jobs.forget(start.workspaceId, start.jobId);
  if (refused.length > 0) planAll(refused, await jobsOf(refused));
  return { plans, usedKeys };
}
