import type postgres from 'postgres';
import { byKey } from '../commit/cache';
import type { Hint, QueuePosition, ReadyList, ReadyListKey } from './ready-list';

/** Skips along the index from one list to the next, so it costs the number of lists and not the size of the backlog. */
export const headOfEachList = (sql: postgres.ISql) => sql<(ReadyListKey & QueuePosition)[]>`
  with recursive lists as (
    (select workspace_id, queue, requires, rank, run_id from tasks where rank is not null order by 1, 2, 3, 4, 5 limit 1)
    union all
    select next.* from lists, lateral (
      select workspace_id, queue, requires, rank, run_id from tasks t
      where rank is not null and (t.workspace_id, t.queue, t.requires) > (lists.workspace_id, lists.queue, lists.requires)
      order by 1, 2, 3, 4, 5 limit 1) next
  )
  select workspace_id as "workspaceId", queue, requires, rank, run_id as "runId" from lists`;

const readyIn = (sql: postgres.ISql, { workspaceId, queue, requires }: ReadyList) =>
  sql`tasks where workspace_id = ${workspaceId} and queue = ${queue} and requires = ${requires} and rank is not null`;

/** Skips `list.skip` tasks and the rest of their run, so that two servers work on different runs. It reads only the best rank. */
const readFurtherBack = (sql: postgres.ISql, list: ReadyList, most: number) => sql<Hint[]>`
  with best as (select min(rank) from ${readyIn(sql, list)})
  select run_id as "runId", name as task, rank from ${readyIn(sql, list)} and rank = (table best) and run_id > (
    select run_id from ${readyIn(sql, list)} and rank = (table best) order by run_id offset ${list.skip} limit 1)
  order by run_id limit ${most}`;

/** Replaces each list's hints with the first `most` ready tasks in the database. */
export async function readHeads(sql: postgres.ISql, lists: { list: ReadyList; most: number }[]) {
  await Promise.all(
    lists.map(async ({ list, most }) => {
      if (list.skip > 0) {
        list.hints = [...(await readFurtherBack(sql, list, most))];
        if (list.hints.length > 0) return;
        list.skip = 0;
      }
      const hints = await sql<Hint[]>`
        select run_id as "runId", name as task, rank from ${readyIn(sql, list)} order by rank, run_id limit ${most}`;
      list.hints = [...hints];
      list.complete = hints.length < most;
    }),
  );
}

export interface QueueRef {
  workspaceId: string;
  queue: string;
}

/** Locks limited queues for the rest of the transaction, and says how many more tasks each may start. */
export async function lockQueues<T extends QueueRef>(sql: postgres.ISql, queues: T[]): Promise<Map<T, number>> {
  const rooms = queues.toSorted(byKey((ref) => ref.queue)).map(async (ref) => {
    // Counting is a statement of its own, to see what the lock's last holder committed.
    const [[limited], [counted]] = await Promise.all([
      sql<{ limit: number | null }[]>`
        select "limit" from queues where workspace_id = ${ref.workspaceId} and name = ${ref.queue} for update`.execute(),
      sql<{ running: number }[]>`
        select count(*)::int as running from tasks
        where workspace_id = ${ref.workspaceId} and queue = ${ref.queue} and attempt_state = 'RUNNING'`.execute(),
    ]);
    return [ref, (limited?.limit ?? Number.POSITIVE_INFINITY) - (counted?.running ?? 0)] as const;
  });
  return new Map(await Promise.all(rooms));
}
