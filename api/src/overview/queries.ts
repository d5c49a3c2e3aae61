import { amongIds, amongNames, runs, type Transaction, tasks } from '@belfry/db';
import { and, desc, eq, inArray, type SQL, sql } from 'drizzle-orm';
import type { RunState, TaskState } from '../engine/types';
import { onlyRegular } from '../runs/health';
import { hasForcedTask, runColumns, summedCounts } from '../runs/queries';
import type { Run } from '../runs/run.type';
import { groupBy } from '../runtime/by-key';
import type { Access } from '../workspaces/access/access';

export async function forcedByRun(tx: Transaction, ids: readonly string[], access: Access): Promise<boolean[]> {
  const rows = await tx
    .select({ id: runs.id })
    .from(runs)
    .where(and(eq(runs.workspaceId, access.workspace.id), amongIds(runs.id, ids), hasForcedTask));
  const forced = new Set(rows.map(({ id }) => id));
  return ids.map((id) => forced.has(id));
}

const RUNS_IN_BATCH = 2000;

export type RecentRun = Run & { forced: boolean };

/**
 * Returns a loader of each job's newest runs that meet the condition. It writes `job_id between`, because with `=` the
 * planner may scan all of the workspace's runs to find those of a job that seldom runs.
 */
const recentRunsWhere =
  (condition: SQL) =>
  async (
    tx: Transaction,
    asked: readonly { jobId: string; count: number }[],
    { workspace }: Access,
  ): Promise<RecentRun[][]> => {
    let total = 0;
    const wanted = asked.filter(({ count }) => {
      total += count;
      return total <= RUNS_IN_BATCH;
    });
    const [jobIds, counts] = [wanted.map(({ jobId }) => jobId), wanted.map(({ count }) => count)];
    const ids = sql`array(
      select run.id from unnest(${sql.param(jobIds)}::uuid[], ${sql.param(counts)}::int[]) as wanted(job, most),
      lateral (
        select id from runs where workspace_id = ${workspace.id} and job_id between wanted.job and wanted.job and ${condition}
        order by job_id desc, id desc limit wanted.most) as run)`;
    const rows = await tx
      .select({ ...runColumns, forced: hasForcedTask })
      .from(runs)
      .where(and(eq(runs.workspaceId, workspace.id), sql`${runs.id} = any(${ids})`))
      .orderBy(desc(runs.id));
    const byJob = groupBy(rows, (row) => row.jobId);
    return wanted.map(({ jobId, count }) => byJob.get(jobId)?.slice(0, count) ?? []);
  };

export const recentRunsByJob = recentRunsWhere(sql`true`);
export const recentRegularRunsByJob = recentRunsWhere(onlyRegular());

/** The states of these tasks, by run id and then by name. A task that is still PENDING is left out. */
export async function statesOfTasks(tx: Transaction, workspaceId: string, runIds: string[], names: string[]) {
  const rows = await tx
    .select({
      runId: tasks.runId,
      pairs: sql<[string, TaskState][]>`json_agg(array[${tasks.name}, ${tasks.state}::text])`,
    })
    .from(tasks)
    .where(and(eq(tasks.workspaceId, workspaceId), inArray(tasks.runId, runIds), amongNames(tasks.name, names)))
    .groupBy(tasks.runId);
  return new Map(rows.map(({ runId, pairs }) => [runId, new Map(pairs)]));
}

/** For each period from one run id to the next, its runs by state and their tasks. Each run is read once, for both. */
export function countRuns(tx: Transaction, workspaceId: string, ids: string[]) {
  return tx.execute<{ runs: { state: RunState; forced: boolean; count: number }[]; tasks: number[] }>(sql`
    select counted.* from unnest(${sql.param(ids.slice(0, -1))}::uuid[], ${sql.param(ids.slice(1))}::uuid[])
      with ordinality as period (first, next, nth),
    lateral (
      with alike as materialized (
        select state, task_counts, count(*) as times from runs
        where workspace_id = ${workspaceId} and id >= period.first and id < period.next group by 1, 2)
      select ${summedCounts} as tasks, (
        select coalesce(json_agg(one), '[]') from (
          select state, ${hasForcedTask} as forced, sum(times) as count from alike as runs group by 1, 2) one) as runs
      from alike) counted
    order by nth`);
}
