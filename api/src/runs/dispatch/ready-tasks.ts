import type postgres from 'postgres';
import { groupBy } from '../../runtime/by-key';
import type { Hint, QueuePosition, ReadyList, ReadyListKey } from './ready-list';

/**
 * The lists of the queues that some worker may serve. It skips along the index from one to the next, so it costs neither
 * the size of the backlog nor the number of queues that tasks merely name.
 */
export const headOfEachList = (sql: postgres.ISql) => sql<(ReadyListKey & QueuePosition)[]>`
  with recursive waiting as (
    (select workspace_id from tasks where rank is not null order by 1 limit 1)
    union all
    select next.* from waiting, lateral (
      select workspace_id from tasks t where rank is not null and t.workspace_id > waiting.workspace_id order by 1 limit 1) next
  ), lists as (
    select head.* from waiting, lateral (
      select 'default' as name
      union select name from queues q where q.workspace_id = waiting.workspace_id and served_by = 'BUILT_IN'
      union select unnest(queues) from workers w where w.workspace_id = waiting.workspace_id and state in ('ONLINE', 'DRAINING')
    ) served, lateral (
      select workspace_id, queue, requires, rank, run_id from tasks t
      where rank is not null and t.workspace_id = waiting.workspace_id and t.queue = served.name
      order by 3, 4, 5 limit 1) head
    union all
    select next.* from lists, lateral (
      select workspace_id, queue, requires, rank, run_id from tasks t
      where rank is not null and t.workspace_id = lists.workspace_id and t.queue = lists.queue and t.requires > lists.requires
      order by 3, 4, 5 limit 1) next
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

interface Wanted {
  list: ReadyList;
  most: number;
}

async function readFronts(sql: postgres.ISql, wanted: Wanted[]) {
  if (wanted.length === 0) return;
  const keys = wanted.map(({ list: { workspaceId, queue, requires }, most }, n) => ({
    n,
    workspaceId,
    queue,
    requires,
    most,
  }));
  const rows = await sql<(Hint & { n: number })[]>`
    select n, run_id as "runId", name as task, rank
    from json_to_recordset(${JSON.stringify(keys)}::text::json) as w (n int, "workspaceId" uuid, queue text, requires text, most int),
    lateral (
      select run_id, name, rank from tasks t
      where t.workspace_id = w."workspaceId" and t.queue = w.queue and t.requires = w.requires and rank is not null
      order by rank, run_id limit w.most) front
    order by rank, run_id`;
  const hintsOf = groupBy(rows, ({ n }) => n);
  for (const [n, { list, most }] of wanted.entries()) {
    list.hints = hintsOf.get(n) ?? [];
    list.complete = list.hints.length < most;
  }
}

/** Replaces each list's hints with the first `most` ready tasks in the database. */
export async function readHeads(sql: postgres.ISql, wanted: Wanted[]) {
  const skipping = wanted.filter(({ list }) => list.skip > 0);
  await Promise.all(
    skipping.map(async ({ list, most }) => {
      list.hints = [...(await readFurtherBack(sql, list, most))];
      if (list.hints.length === 0) list.skip = 0;
    }),
  );
  await readFronts(
    sql,
    wanted.filter(({ list }) => list.skip === 0),
  );
}

export interface QueueRef {
  workspaceId: string;
  queue: string;
}

/** Locks limited queues for the rest of the transaction, and says how many more tasks each may start. */
export async function lockQueues<T extends QueueRef>(sql: postgres.ISql, queues: T[]): Promise<Map<T, number>> {
  const keys = JSON.stringify(queues.map(({ workspaceId, queue }, n) => ({ n, workspaceId, queue })));
  const wanted = () => sql`json_to_recordset(${keys}::text::json) as w (n int, "workspaceId" uuid, queue text)`;
  // Every server locks in the same order. Counting is a statement of its own, to see what the locks' last holders committed.
  const [limits, counts] = await Promise.all([
    sql<{ n: number; limit: number | null }[]>`
      select n, "limit" from (select * from ${wanted()} order by "workspaceId", queue collate "C") w,
      lateral (select "limit" from queues q where q.workspace_id = w."workspaceId" and q.name = w.queue for update) q`.execute(),
    sql<{ running: number }[]>`
      select (select count(*)::int from tasks t
        where t.workspace_id = w."workspaceId" and t.queue = w.queue and attempt_state = 'RUNNING') as running
      from ${wanted()} order by n`.execute(),
  ]);
  const limitAt = new Map(limits.map(({ n, limit }) => [n, limit]));
  return new Map(queues.map((ref, n) => [ref, (limitAt.get(n) ?? Infinity) - (counts[n]?.running ?? 0)]));
}
