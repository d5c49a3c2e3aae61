import { amongNames, definitions, jobs, type Transaction } from '@belfry/db';
import { and, arrayOverlaps, eq, inArray, isNull, type SQL, sql } from 'drizzle-orm';
import type { TaskDefinition } from '../definition/types';
import type { LazyList } from '../graphql/lists';
import { firstThatFit, sizeOf } from '../graphql/loaders';
import { inOrder } from '../runtime/by-key';
import { notFound } from '../runtime/errors';
import type { Access } from '../workspaces/access/access';
import type { Jobs } from './cache';

export type JobRow = typeof jobs.$inferSelect;

/** The condition on `jobs` that a board's token is limited to. Undefined for every other caller. */
export const jobInScope = ({ scope }: Pick<Access, 'scope'>): SQL | undefined =>
  scope ? sql`(${amongNames(jobs.name, scope.jobs)} or ${jobs.tags} && ${sql.param(scope.tags)}::text[])` : undefined;

/** As `jobInScope`, for a job that is already loaded. */
export const isInScope = ({ scope }: Pick<Access, 'scope'>, job: { name: string; tags: string[] }) =>
  !scope || scope.jobs.includes(job.name) || job.tags.some((tag) => scope.tags.includes(tag));

export const liveJobsOf = (workspaceId: string) => and(eq(jobs.workspaceId, workspaceId), isNull(jobs.deletedAt));

export const visibleJobs = (access: Access) => and(liveJobsOf(access.workspace.id), jobInScope(access));

/** The jobs whose `after` has one of these names. The first part lets the query use its index. */
export const waitingFor = (names: readonly string[]) =>
  and(sql`${jobs.after} <> '{}'`, arrayOverlaps(jobs.after, [...names]));

/** For `access.loader`. It includes deleted jobs, since their runs can still be read. */
export async function jobsById(tx: Transaction, ids: readonly string[], access: Access): Promise<(JobRow | null)[]> {
  const rows = await tx
    .select()
    .from(jobs)
    .where(and(eq(jobs.workspaceId, access.workspace.id), inArray(jobs.id, ids), jobInScope(access)));
  return inOrder(ids, rows, (row) => row.id);
}

export async function jobsByName(
  tx: Transaction,
  names: readonly string[],
  access: Access,
): Promise<(JobRow | null)[]> {
  const rows = await tx
    .select()
    .from(jobs)
    .where(and(visibleJobs(access), inArray(jobs.name, names)));
  return inOrder(names, rows, (row) => row.name);
}

/** For a list that is not paged. */
export const jobsWithIds = (access: Access, ids: readonly string[]): LazyList<JobRow | null> => ({
  length: ids.length,
  slice: (from, to) => Promise.all(ids.slice(from, to).map((id) => access.loader(jobsById).load(id))),
});

/** For each of the names, the ids of the jobs that have it among `namesOfJob`, in the order of their own names. */
export async function jobIdsByName(tx: Transaction, names: readonly string[], namesOfJob: SQL, among: SQL | undefined) {
  const rows = await tx.execute<{ named: string; ids: string[] }>(sql`
    select named, json_agg(${jobs.id} order by ${jobs.name}) as ids from ${jobs}, ${namesOfJob} as named
    where ${among} and named = any(${sql.param(names)}::text[]) group by named`);
  return inOrder(names, rows, (row) => row.named).map((row) => row?.ids ?? []);
}

export const downstreamByName = (tx: Transaction, names: readonly string[], access: Access) =>
  jobIdsByName(tx, names, sql`unnest(${jobs.after})`, and(visibleJobs(access), waitingFor(names)));

export async function sourcesById(tx: Transaction, ids: readonly string[], access: Access) {
  const { workspaceId, id, source } = definitions;
  const among = (wanted: readonly string[]) => and(eq(workspaceId, access.workspace.id), inArray(id, wanted));
  const first = firstThatFit(
    ids,
    await tx
      .select({ id, size: sizeOf(source) })
      .from(definitions)
      .where(among(ids)),
  );
  const rows = await tx.select({ id, source }).from(definitions).where(among(first));
  return inOrder(first, rows, (row) => row.id).map((row) => row?.source ?? '');
}

/** It goes back to the cache for each part, so that a list that waits its turn keeps no definition in memory. */
export async function tasksOfVersion(
  cache: Jobs,
  { workspaceId, definitionId }: Pick<JobRow, 'workspaceId' | 'definitionId'>,
): Promise<LazyList<TaskDefinition>> {
  const read = async () => (await cache.version(workspaceId, definitionId)).definition.tasks;
  return { length: (await read()).length, slice: async (from, to) => (await read()).slice(from, to) };
}

/** Locks a job's row. Runs that are being started finish starting first, and later starts wait for this transaction. */
export async function lockJob(tx: Transaction, workspaceId: string, name: string): Promise<JobRow> {
  const [job] = await tx
    .select()
    .from(jobs)
    .where(and(liveJobsOf(workspaceId), eq(jobs.name, name)))
    .for('update');
  if (!job) throw notFound('job', name);
  return job;
}

export const thisJob = (job: Pick<JobRow, 'workspaceId' | 'id'>) =>
  and(eq(jobs.workspaceId, job.workspaceId), eq(jobs.id, job.id));

/** Serialises changes to a workspace's jobs and scripts, since checks of names, quotas and cycles read many rows. */
export async function lockJobsAndScripts(tx: Transaction, workspaceId: string) {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtext('jobs'), hashtext(${workspaceId}))`);
}
