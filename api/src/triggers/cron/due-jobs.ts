import { epochMs, type jobs } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { RunsApp } from '../../runs/feature';
import { groupsInOrder } from '../../runtime/by-key';
import { batched, FIRST_PIECE } from '../pieces';

/** A column of `jobs` that holds when a schedule is next due. Every slot before that has been dealt with. */
export type WatermarkColumn = 'next_fire_at' | 'ping_due_at';

type Columns = 'workspaceId' | 'id' | 'name' | 'tags' | 'schedule' | 'timezone' | 'missed' | 'after' | 'grace';

/** `costSoFar` is of this job and those before it on its page. */
export type DueJob = Pick<typeof jobs.$inferSelect, Columns> & { due: number; costSoFar: number };

/** A workspace's jobs that are due by `until`, in the order of their watermarks. It has one at least, whatever that costs. */
export interface Page {
  workspaceId: string;
  until: number;
  /** Of the clock that `until` is by. If another server has followed a jump since, nothing may fire by it. */
  skew: number;
  past?: Pick<DueJob, 'due' | 'id'>;
  mostJobs: number;
  /** A job costs 1, and 1 more for each upstream job and each kilobyte of its definition. */
  mostCost: number;
}

export interface Move {
  job: DueJob;
  next: number | null;
  slotsPerHour: number;
}

/** The statements on one watermark. Small ones are shared between workspaces, and never wait for a lock. */
export function dueJobs({ database: { db }, meter, suspensions }: RunsApp, name: WatermarkColumn) {
  const column = sql.identifier(name);

  /** Steps through the index from one workspace to the next, so the number of their due jobs makes no difference. */
  async function dueWorkspaces(now: number) {
    const firstOf = sql`select workspace_id, ${epochMs(name)} as due from jobs where ${column} is not null`;
    const inOrder = sql`order by workspace_id, ${column} limit 1`;
    const [found] = await db.execute<{ due: string[]; next: number | null }>(sql`
      with recursive firsts as (
        (${firstOf} ${inOrder}) union all
        select later.* from firsts f, lateral (${firstOf} and workspace_id > f.workspace_id ${inOrder}) later)
      select coalesce(json_agg(workspace_id) filter (where due <= ${now}), '[]') as due,
        min(due) filter (where due > ${now}) as next
      from firsts where ${suspensions.leaveOut(sql`workspace_id`)}`);
    return found ?? { due: [], next: null };
  }

  async function readPages(pages: readonly Page[]): Promise<DueJob[][]> {
    const asked = pages.map(({ past, ...page }) => ({ ...page, pastDue: past?.due, pastId: past?.id }));
    const rows = await db.execute<DueJob>(sql`
      select "workspaceId", id, name, to_json(tags) as tags, schedule, timezone, missed, to_json(after) as after,
        grace::float8, ${epochMs(name)} as due, "costSoFar"
      from json_to_recordset(${JSON.stringify(asked)}::text::json) as p (
        "workspaceId" uuid, until float8, skew float8, "pastDue" float8, "pastId" uuid, "mostJobs" int, "mostCost" int
      ), lateral (
        select *, (sum(cost) over (order by ${column}, id rows unbounded preceding))::int as "costSoFar" from (
          select id, name, tags, schedule, timezone, missed, after, grace, ${column}, 1 + cardinality(after) + coalesce((
            select octet_length(parsed) / 1000 from definitions where workspace_id = j.workspace_id and id = j.definition_id
          ), 0) as cost
          from jobs j
          where workspace_id = "workspaceId" and ${column} <= to_timestamp(until / 1000)::timestamptz(3)
            and (${column}, id) > (to_timestamp(coalesce("pastDue" / 1000, '-infinity'))::timestamptz(3), coalesce("pastId", "workspaceId"))
          order by ${column}, id limit "mostJobs") due) due
      where "costSoFar" - cost < "mostCost" and p.skew = (select skew from clock_state) order by "costSoFar"`);
    const workspaceIds = pages.map(({ workspaceId }) => workspaceId);
    return groupsInOrder(workspaceIds, rows, (row) => row.workspaceId);
  }

  /**
   * Leaves alone a watermark that a save or a pause has changed meanwhile. Rows are locked in order, against deadlocks.
   * Returns the ids of the jobs that it could lock.
   */
  async function write(moves: Move[], ifLocked: '' | 'skip locked') {
    const rows = moves.map(({ job, ...move }) => ({ workspace: job.workspaceId, job: job.id, due: job.due, ...move }));
    const [done] = await db.execute<{ ids: string[] }>(sql`
      with moves as materialized (
        select m.* from (
          select * from json_to_recordset(${JSON.stringify(rows)}::text::json)
            as (workspace uuid, job uuid, due float8, next float8, "slotsPerHour" int)
          order by workspace, job offset 0
        ) m, lateral (
          select from jobs where workspace_id = m.workspace and id = m.job for no key update ${sql.raw(ifLocked)}) locked
      ), moved as (
        update jobs set ${column} = to_timestamp(next / 1000), slots_per_hour = "slotsPerHour" from moves
        where workspace_id = workspace and id = job and ${epochMs(name)} = due)
      select coalesce(json_agg(job), '[]') as ids from moves`);
    return new Set(done?.ids);
  }

  const readShared = batched(readPages);
  const writeShared = batched(async (each: readonly Move[][]) => {
    const locked = await write(each.flat(), 'skip locked');
    return each.map((moves) => moves.filter(({ job }) => !locked.has(job.id)));
  });

  return {
    dueWorkspaces,
    async read(page: Page): Promise<DueJob[]> {
      if (page.mostCost <= FIRST_PIECE) return readShared(page);
      return (await meter.connections.hold(page.workspaceId, 1, () => readPages([page]))).flat();
    },
    async advance(workspaceId: string, moves: Move[]) {
      if (moves.length === 0) return;
      meter.charge(workspaceId, { rowsWritten: moves.length });
      const left = moves.length <= FIRST_PIECE ? await writeShared(moves) : moves;
      if (left.length > 0) await meter.connections.hold(workspaceId, 1, () => write(left, ''));
    },
  };
}
