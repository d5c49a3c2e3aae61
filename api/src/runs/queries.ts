import { attempts, runs, type Transaction, taskState, tasks } from '@belfry/db';
import { and, count, desc, eq, getTableColumns, inArray, lt, type SQL, sql } from 'drizzle-orm';
import { firstThatFit, sizeOf } from '../graphql/loaders';
import { type PageArgs, paged } from '../graphql/paging';
import { groupBy, groupsInOrder, inOrder } from '../runtime/by-key';
import type { Access } from '../workspaces/access/access';
import { LATEST, latestRunId } from './health';
import type { Attempt, Run, TaskRun } from './run.type';
import { RUN_INPUT } from './shapes';

/** Select these to get a `Run`. */
export const runColumns = {
  workspaceId: runs.workspaceId,
  id: runs.id,
  version: runs.version,
  jobId: runs.jobId,
  jobVersion: runs.jobVersion,
  definitionId: runs.definitionId,
  trigger: runs.trigger,
  state: runs.state,
  reason: runs.reason,
  reasonCode: runs.reasonCode,
  scheduledFor: runs.scheduledFor,
  countsUntil: runs.countsUntil,
  backfillId: runs.backfillId,
  parentRunId: runs.parentRunId,
  createdAt: runs.createdAt,
  startedAt: runs.startedAt,
  endedAt: runs.endedAt,
};

/** A page of the runs that meet `filter`, newest first. */
export const pageOfRuns = (access: Access, page: PageArgs, filter: SQL | undefined) =>
  paged<Run>(
    page,
    (run) => run.id,
    (after, limit) =>
      access.read((tx) => {
        const own = eq(runs.workspaceId, access.workspace.id);
        // Select the ids first, so that a filter that matches few runs skips the others without reading their rows.
        const ids = tx
          .select({ id: runs.id })
          .from(runs)
          .where(and(own, filter, after ? lt(runs.id, after) : undefined))
          .orderBy(desc(runs.id))
          .limit(limit);
        return tx
          .select(runColumns)
          .from(runs)
          .where(and(own, sql`${runs.id} = any(array${ids})`))
          .orderBy(desc(runs.id));
      }),
  );

const withIds = (access: Access, ids: readonly string[]) =>
  and(eq(runs.workspaceId, access.workspace.id), inArray(runs.id, ids));

export async function runsById(tx: Transaction, ids: readonly string[], access: Access): Promise<(Run | null)[]> {
  return inOrder(ids, await tx.select(runColumns).from(runs).where(withIds(access, ids)), (run) => run.id);
}

/** The columns of a run that are loaded only when a query asks for them. */
export async function runDetailsById(tx: Transaction, ids: readonly string[], access: Access) {
  const { id, startedBy, taskCounts } = runs;
  return inOrder(
    ids,
    await tx.select({ id, startedBy, taskCounts }).from(runs).where(withIds(access, ids)),
    (run) => run.id,
  );
}

export async function inputsByRun(tx: Transaction, ids: readonly string[], access: Access) {
  const { id, input } = runs;
  const first = firstThatFit(
    ids,
    await tx
      .select({ id, size: sizeOf(input) })
      .from(runs)
      .where(withIds(access, ids)),
  );
  const rows = await tx.select({ id, input }).from(runs).where(withIds(access, first));
  return inOrder(first, rows, (run) => run.id).map((row) => row && RUN_INPUT.decode(row.input));
}

/** For each of these jobs, its latest run that counts towards its health and meets the condition. */
function latestRuns(tx: Transaction, workspaceId: string, jobIds: readonly string[], condition: SQL) {
  const latest = latestRunId(workspaceId, sql`job`, condition);
  return tx
    .select({ ...runColumns, result: runs.result })
    .from(runs)
    .where(
      and(
        eq(runs.workspaceId, workspaceId),
        sql`${runs.id} = any(array(select ${latest} from unnest(${sql.param(jobIds)}::uuid[]) as job))`,
      ),
    );
}

/** The run that makes each of these jobs failing, for those that are. */
export const failingRuns = async (tx: Transaction, workspaceId: string, jobIds: readonly string[]) =>
  (await latestRuns(tx, workspaceId, jobIds, LATEST.result)).filter(({ result }) => result === 'FAILED');

export const lastRunsByJob = async (tx: Transaction, jobIds: readonly string[], { workspace }: Access) =>
  inOrder(jobIds, await latestRuns(tx, workspace.id, jobIds, LATEST.run), (run) => run.jobId);

export const failingRunsByJob = async (tx: Transaction, jobIds: readonly string[], { workspace }: Access) =>
  inOrder(jobIds, await failingRuns(tx, workspace.id, jobIds), (run) => run.jobId);

const { name, state, reason, attemptCount, startedAt, endedAt, runId } = tasks;
const taskColumns = { runId, name, state, reason, attemptCount, startedAt, endedAt };

/** For each part of a run's tasks, those that have left PENDING, by name. */
export async function tasksByName(
  tx: Transaction,
  parts: readonly { runId: string; names: string[] }[],
  access: Access,
) {
  const ids = parts.flatMap(({ runId, names }) => names.map((name) => taskId({ runId, name })));
  const rows = await tx.select(taskColumns).from(tasks).where(tasksWithIds(access, ids));
  const byRun = groupBy(rows, (row) => row.runId);
  return parts.map(({ runId }) => new Map(byRun.get(runId)?.map((row) => [row.name, row])));
}

/** A task's id, which is also the key of the loaders below. */
export const taskId = (task: Pick<TaskRun, 'runId' | 'name'>) => `${task.runId}:${task.name}`;

const UUID_LENGTH = 36;
const taskKeys = (ids: readonly string[]) =>
  sql`(select * from unnest(
    ${sql.param(ids.map((id) => id.slice(0, UUID_LENGTH)))}::uuid[],
    ${sql.param(ids.map((id) => id.slice(UUID_LENGTH + 1)))}::text[]))`;

const tasksWithIds = (access: Access, ids: readonly string[]) =>
  and(eq(tasks.workspaceId, access.workspace.id), sql`(${tasks.runId}, ${tasks.name}) in ${taskKeys(ids)}`);

const { output: _output, sealed: _sealed, ...smallTaskColumns } = getTableColumns(tasks);

/** Rows without their outputs, and with secrets masked. Null for a task that has never changed. */
export async function taskRowsById(tx: Transaction, ids: readonly string[], access: Access) {
  return inOrder(ids, await tx.select(smallTaskColumns).from(tasks).where(tasksWithIds(access, ids)), taskId);
}

/** As JSON text. */
export async function outputsByTask(tx: Transaction, ids: readonly string[], access: Access) {
  const [id, text] = [sql<string>`${runId} || ':' || ${name}`, sql<string | null>`${tasks.output}`];
  const sizes = await tx
    .select({ id, size: sizeOf(tasks.output) })
    .from(tasks)
    .where(tasksWithIds(access, ids));
  const first = firstThatFit(ids, sizes);
  const rows = await tx.select({ id, text }).from(tasks).where(tasksWithIds(access, first));
  return inOrder(first, rows, (row) => row.id).map((row) => row?.text ?? null);
}

export async function earlierAttemptsByTask(
  tx: Transaction,
  ids: readonly string[],
  access: Access,
): Promise<Attempt[][]> {
  const rows = await tx
    .select()
    .from(attempts)
    .where(
      and(
        eq(attempts.workspaceId, access.workspace.id),
        sql`(${attempts.runId}, ${attempts.task}) in ${taskKeys(ids)}`,
      ),
    )
    .orderBy(attempts.number);
  return groupsInOrder(ids, rows, (row) => taskId({ runId: row.runId, name: row.task }));
}

export const namedCounts = (counts: readonly number[]) =>
  taskState.enumValues.map((state, i) => ({ state, count: counts[i] ?? 0 }));

const sums = taskState.enumValues.map((_, i) => `coalesce(sum(task_counts[${i + 1}] * times), 0)`);
/**
 * Adds up rows of `task_counts` that each stand for `times` runs. Most runs end with the same counts, and grouping
 * them first spares reading each one's array.
 */
export const summedCounts = sql<number[]>`json_build_array(${sql.raw(sums.join())})`;

export async function countTasks(tx: Transaction, workspaceId: string, filter: SQL | undefined) {
  const alike = tx
    .select({ counts: runs.taskCounts, times: count().as('times') })
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), filter))
    .groupBy(runs.taskCounts)
    .as('alike');
  const [row] = await tx.select({ counts: summedCounts }).from(alike);
  return namedCounts(row?.counts ?? []);
}

export const hasForcedTask = sql<boolean>`${runs.taskCounts}[${sql.raw(String(taskState.enumValues.indexOf('FORCED_SUCCESS') + 1))}] > 0`;
