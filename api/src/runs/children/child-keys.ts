import { amongNames, type Queryable, runKeys, runs } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import type { Children } from '../../engine/memory';
import { runColumns } from '../queries';
import type { Run } from '../run.type';

/** The children of one `job` task. */
export interface TaskChildren {
  workspaceId: string;
  runId: string;
  task: string;
  children: Children;
}

/** Makes starting a child idempotent, and is how the child is found again. */
export const childKey = ({ runId, task, children }: TaskChildren, index: number) =>
  `child:${runId}:${children.generation}:${index}:${task}`;

/** Up to `count` children from the index `from` on, with undefined for each that does not exist. */
export async function childrenAt(db: Queryable, group: TaskChildren, from: number, count: number) {
  const { workspaceId, children } = group;
  const keys = Array.from({ length: Math.min(count, children.total - from) }, (_, i) => childKey(group, from + i));
  const jobId = sql`(select job_id from runs where workspace_id = ${workspaceId} and id = ${children.first ?? null})`;
  const rows = await db
    .select({ key: runKeys.key, run: runColumns })
    .from(runKeys)
    .innerJoin(runs, and(eq(runs.workspaceId, runKeys.workspaceId), eq(runs.id, runKeys.runId)))
    .where(and(eq(runKeys.workspaceId, workspaceId), eq(runKeys.jobId, jobId), amongNames(runKeys.key, keys)));
  const byKey = new Map<string, Run>(rows.map(({ key, run }) => [key, run]));
  return keys.map((key) => byKey.get(key));
}
