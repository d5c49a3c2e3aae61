import type postgres from 'postgres';
import type { CurrentJob, Jobs } from '../../jobs/cache';
import { notFound } from '../../runtime/errors';
import { takesTurns } from '../admission/admission';
import type { StartRequest } from '../types';
import { byKey } from './cache';
import { newRun } from './new-run';
import type { JobRef, Start } from './requests';
import type { StoredRun } from './stored-run';

/** What a request to start a run comes to. */
export type StartPlan =
  | {
      kind: 'new';
      job: CurrentJob;
      stored: StoredRun;
      /** Left out for a run that takes turns. */
      first?: StartRequest['first'];
    }
  | { kind: 'existing'; runId: string }
  | { kind: 'refused'; error: unknown };

async function usedKeys(sql: postgres.ISql, starts: Start[]): Promise<Map<string, string>> {
  const keyed = starts.flatMap(({ start: { workspaceId, jobId, key } }) => (key ? [{ workspaceId, jobId, key }] : []));
  if (keyed.length === 0) return new Map();
  const rows = await sql<{ key: string; runId: string }[]>`
    select w."jobId" || w.key as key, k.run_id as "runId"
    from json_to_recordset(${JSON.stringify(keyed)}::text::json) as w ("workspaceId" uuid, "jobId" uuid, key text),
      lateral (select run_id from run_keys where workspace_id = w."workspaceId" and job_id = w."jobId" and key = w.key limit 1) k`;
  return new Map(rows.map(({ key, runId }) => [key, runId]));
}

/** Keeps these jobs from being saved until the transaction ends, and has them read afresh. */
export async function holdJobs(sql: postgres.ISql, jobs: Jobs, held: JobRef[]) {
  if (held.length === 0) return;
  const refs = held.map(({ workspaceId, jobId }) => ({ workspaceId, jobId })).sort(byKey((ref) => ref.jobId));
  await sql`
    select count((select 1 from jobs where workspace_id = w."workspaceId" and id = w."jobId" for key share))
    from json_to_recordset(${JSON.stringify(refs)}::text::json) as w ("workspaceId" uuid, "jobId" uuid)`;
  for (const { workspaceId, jobId } of refs) jobs.forget(workspaceId, jobId);
}

export async function planStarts(sql: postgres.ISql, jobs: Jobs, starts: Start[]): Promise<Map<Start, StartPlan>> {
  const plans = new Map<Start, StartPlan>();
  if (starts.length === 0) return plans;
  const jobsOf = (requests: Start[]) =>
    Promise.allSettled(requests.map(({ start }) => jobs.byId(start.workspaceId, start.jobId)));
  const [keys, cached] = await Promise.all([usedKeys(sql, starts), jobsOf(starts)]);

  function plan(request: Start, job: CurrentJob | null): StartPlan {
    const { start } = request;
    const key = start.key && start.jobId + start.key;
    const runId = key && keys.get(key);
    if (runId) return { kind: 'existing', runId };
    if (!job || (job.deleted && !start.draft)) throw notFound('job', job?.name ?? start.jobId);
    const stored = newRun(request, job);
    if (key) keys.set(key, request.runId);
    const waitsItsTurn = takesTurns(job.latest.definition, stored.run.head);
    return { kind: 'new', job, stored, first: start.first ?? (waitsItsTurn ? undefined : { type: 'begin' }) };
  }

  function planAll(requests: Start[], found: PromiseSettledResult<CurrentJob | null>[]) {
    for (const [i, request] of requests.entries()) {
      const result = found[i];
      try {
        if (result?.status !== 'fulfilled') throw result?.reason;
        plans.set(request, plan(request, result.value));
      } catch (error) {
        plans.set(request, { kind: 'refused', error });
      }
    }
  }

  planAll(starts, cached);
  // A refusal writes nothing, so no write would find out that another server has just changed the job.
  const refused = starts.filter((request) => plans.get(request)?.kind === 'refused');
  for (const { start } of refused) jobs.forget(start.workspaceId, start.jobId);
  if (refused.length > 0) planAll(refused, await jobsOf(refused));
  return plans;
}
