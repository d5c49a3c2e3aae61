import { runs, tasks } from '@belfry/db';
import type postgres from 'postgres';
import { LARGEST_IDLE_OUTPUT } from '../../engine/outputs';
import { ROW_BYTES } from './budget';
import { selectList } from './table-sql';

// The statements that read runs for the cache. None returns more than a stated number of bytes, or one run.

/** A run, and the version of it that is in memory, or 0. */
export interface Wanted {
  workspaceId: string;
  runId: string;
  version: number;
  /** It is read whatever its size. */
  isFirst?: boolean;
}

const FIELDS = `"workspaceId" uuid, "runId" uuid, version int, "isFirst" boolean`;
const WANTED = `json_to_recordset($1::text::json) as w (${FIELDS})`;
const WANTED_RUN = `r.workspace_id = w."workspaceId" and r.id = w."runId"`;

const LOCK = `select count((select 1 from runs r where ${WANTED_RUN} for no key update)) from ${WANTED}`;
const COUNT_CURRENT = `
  select count((select 1 from runs r where ${WANTED_RUN} and r.version = w.version))::int as current from ${WANTED}`;

const NEWER_TASKS = `tasks t where t.workspace_id = (r).workspace_id and t.run_id = (r).id
  and (t.run_version > w.version or (r).pruned_version > w.version)`;
const HAS_LARGE_OUTPUT = `octet_length(t.output) > ${LARGEST_IDLE_OUTPUT}`;
const unlessLarge = (value: string) => `case when ${HAS_LARGE_OUTPUT} then null else ${value} end`;
const TASK_WITHOUT_LARGE_OUTPUT = selectList(tasks, 't', { output: unlessLarge, sealed: unlessLarge });

/**
 * One statement, so that a run and its tasks come from one snapshot. The runs are taken in order until they come to $2 bytes.
 * They are counted first by their own rows, and only those that pass by the rows of their tasks.
 */
const READ_NEWER = `
  with counted as (
    select w.*, r, case when r.version > w.version then ${ROW_BYTES} + coalesce(octet_length(r.input), 0)
      + case w.version when 0 then ${ROW_BYTES} * (select sum(n) from unnest(r.task_counts) n) else 0 end end as bytes
    from rows from (json_to_recordset($1::text::json) as (${FIELDS}))
      with ordinality as w ("workspaceId", "runId", version, "isFirst", place)
    left join lateral (select * from runs r where ${WANTED_RUN} limit 1) r on true
  ), sized as (
    select "workspaceId", "runId", version, "isFirst", place, r,
      bytes + case when bytes is not null and sum(bytes) over (order by place) <= $2::float8 then (
        select coalesce(sum(coalesce(octet_length(t.output), 0) + least(w.version, 1) * ${ROW_BYTES}), 0) from ${NEWER_TASKS}
      ) else 0 end as bytes
    from counted w
  ), chosen as (
    select *, bytes is not null and ("isFirst" or sum(bytes) over (order by place) <= $2::float8) as taken from sized
  )
  select "workspaceId", "runId" as id, (r).id is null and w.version > 0 as removed, bytes::float8,
    (select to_json(head)::text from (select ${selectList(runs, '(r)')}) head where taken) as run,
    (select string_agg(to_json(task)::text, chr(10)) from (
      select ${TASK_WITHOUT_LARGE_OUTPUT}, case when ${HAS_LARGE_OUTPUT} then octet_length(t.output) end as "omittedBytes"
      from ${NEWER_TASKS} and taken) task) as tasks
  from chosen w`;

const READ_TASKS = `
  select to_json(task)::text as json from json_array_elements_text($3::text::json) as w (name), lateral (
    select ${selectList(tasks, 't')} from tasks t where workspace_id = $1 and run_id = $2 and t.name = w.name limit 1) task`;

interface Newer {
  workspaceId: string;
  id: string;
  removed: boolean;
  /** Null if it is no newer than the one in memory. */
  bytes: number | null;
  /** Null if there was no room for it either. */
  run: string | null;
  /** A row on each line. One with a large output has `omittedBytes` in its place. */
  tasks: string | null;
}

const send = <Row extends object>(sql: postgres.ISql, text: string, ...values: (string | number)[]) =>
  sql.unsafe<Row[]>(text, values, { prepare: true }).execute();

export const readNewer = (sql: postgres.ISql, wanted: Wanted[], mostBytes: number): Promise<Newer[]> =>
  send<Newer>(sql, READ_NEWER, JSON.stringify(wanted), mostBytes);

/** The whole rows of these tasks, as JSON. */
export const readTasks = (sql: postgres.ISql, workspaceId: string, runId: string, names: string[]) =>
  send<{ json: string }>(sql, READ_TASKS, workspaceId, runId, JSON.stringify(names));

export const lockRuns = (sql: postgres.ISql, wanted: Wanted[]) => send(sql, LOCK, JSON.stringify(wanted));

/** Whether the database still has these runs at these versions. */
export async function areCurrent(sql: postgres.ISql, wanted: Wanted[]): Promise<boolean> {
  const [row] = await send<{ current: number }>(sql, COUNT_CURRENT, JSON.stringify(wanted));
  return row?.current === wanted.length;
}
