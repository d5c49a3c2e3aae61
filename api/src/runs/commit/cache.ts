import { runs, tasks } from '@belfry/db';
import { LRUCache } from 'lru-cache';
import type postgres from 'postgres';
import { apply, restoreRun } from '../../engine/run';
import type { JobsApp } from '../../jobs/feature';
import { decodeHead, decodeTask } from './rows';
import { baseWeight, type StoredRun } from './stored-run';
import { selectList } from './table-sql';

export interface RunRef {
  workspaceId: string;
  runId: string;
}

const CACHE_BYTES = 64 * 2 ** 20;

const WANTED = `json_to_recordset($1::text::json) as w ("workspaceId" uuid, "runId" uuid, version int)`;
const WANTED_RUN = `r.workspace_id = w."workspaceId" and r.id = w."runId"`;

const LOCK = `select count((select 1 from runs r where ${WANTED_RUN} for no key update)) from ${WANTED}`;

/** One statement, so that a run and its tasks come from one snapshot. `run` is null if it is no newer than ours. */
const READ_NEWER = `
  select w."runId" as id, r.id is null and w.version > 0 as removed,
    (select to_json(head)::text from (select ${selectList(runs, 'r')}) head where r.version > w.version) as run,
    (select json_agg(task)::text from (
      select ${selectList(tasks, 't')} from tasks t
      where r.version > w.version and t.workspace_id = r.workspace_id and t.run_id = r.id
        and (t.run_version > w.version or r.pruned_version > w.version)
    ) task) as tasks
  from ${WANTED} left join lateral (select * from runs r where ${WANTED_RUN} limit 1) r on true`;

interface Newer {
  id: string;
  removed: boolean;
  run: string | null;
  tasks: string | null;
}

export const byKey =
  <T extends { workspaceId: string }>(keyOf: (item: T) => string) =>
  (a: T, b: T) => {
    const [left, right] = a.workspaceId === b.workspaceId ? [keyOf(a), keyOf(b)] : [a.workspaceId, b.workspaceId];
    return left < right ? -1 : Number(left > right);
  };

/** The runs that a round works on, by id. One that could not be read has its error instead, and one that does not exist has nothing. */
export type Loaded = Map<string, StoredRun | Error>;

/** Keeps recently used runs in memory. A copy may be stale: the write finds that out. */
export function createRunCache({ jobs, vault }: JobsApp) {
  const cache = new LRUCache<string, StoredRun>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (stored) => Math.min(stored.weight, CACHE_BYTES / 2),
  });

  /** Brings a cached copy up to date from the rows that are newer, or builds the run afresh. */
  async function merge(copy: StoredRun | undefined, runJson: string, tasksJson: string): Promise<StoredRun> {
    const row: typeof runs.$inferSelect = JSON.parse(runJson);
    const known = copy && copy.version >= (row.prunedVersion ?? 0) ? copy : undefined;
    const job = await jobs.version(row.workspaceId, row.definitionId);
    const head = decodeHead(row, vault);
    const changed = (JSON.parse(tasksJson) as (typeof tasks.$inferSelect)[]).map((task) => decodeTask(task, vault));
    if (known?.run.job.id === job.id) {
      apply(known.run, { head, tasks: changed });
      known.version = row.version;
      return known;
    }
    const all = new Map([
      ...(known?.run.retired ?? []),
      ...(known?.run.tasks ?? []),
      ...changed.map((task) => [task.name, task] as const),
    ]);
    const weight = baseWeight(job.definition.tasks.length) + runJson.length + tasksJson.length;
    return {
      workspaceId: row.workspaceId,
      jobId: row.jobId,
      version: row.version,
      run: restoreRun(job, head, [...all.values()]),
      weight,
    };
  }

  const storedIn = (loaded: Loaded, runId: string) => {
    const found = loaded.get(runId);
    return found instanceof Error ? undefined : found;
  };

  const wanted = (refs: RunRef[], loaded: Loaded) =>
    JSON.stringify(
      refs.map(({ workspaceId, runId }) => ({ workspaceId, runId, version: storedIn(loaded, runId)?.version ?? 0 })),
    );

  async function refresh(sql: postgres.ISql, refs: RunRef[], loaded: Loaded) {
    const rows = await sql.unsafe<Newer[]>(READ_NEWER, [wanted(refs, loaded)], { prepare: true });
    await Promise.all(
      rows.map(async ({ id, removed, run, tasks }) => {
        if (removed && loaded.delete(id)) cache.delete(id);
        if (run) loaded.set(id, await merge(storedIn(loaded, id), run, tasks ?? '[]').catch((error: Error) => error));
      }),
    );
  }

  return {
    /** These runs and their ancestors, whom a child's step may change. */
    async load(sql: postgres.ISql, refs: RunRef[]): Promise<Loaded> {
      const loaded: Loaded = new Map();
      for (let level = refs; level.length > 0; ) {
        const missing = new Map<string, RunRef>();
        for (const ref of level) {
          const stored = loaded.get(ref.runId) ?? cache.get(ref.runId);
          if (!stored) missing.set(ref.workspaceId + ref.runId, ref);
          // A request may name another workspace's run, which the other loop may be changing.
          else if (stored instanceof Error || stored.workspaceId === ref.workspaceId) loaded.set(ref.runId, stored);
        }
        if (missing.size > 0) await refresh(sql, [...missing.values()], loaded);
        level = level.flatMap(({ runId }) => {
          const stored = storedIn(loaded, runId);
          const parent = stored?.run.head.parentRunId;
          return parent && !loaded.has(parent) ? [{ workspaceId: stored.workspaceId, runId: parent }] : [];
        });
      }
      return loaded;
    },

    /** Locks every loaded run for the rest of the transaction, and then brings it up to date. */
    async lock(sql: postgres.ISql, loaded: Loaded) {
      const refs = [...loaded].flatMap(([runId, stored]) =>
        stored instanceof Error ? [] : [{ workspaceId: stored.workspaceId, runId }],
      );
      if (refs.length === 0) return;
      refs.sort(byKey((ref) => ref.runId));
      await Promise.all([
        sql.unsafe(LOCK, [wanted(refs, loaded)], { prepare: true }).execute(),
        refresh(sql, refs, loaded),
      ]);
    },

    /** Whether the database still has these runs at their cached versions. */
    async areCurrent(sql: postgres.ISql, unwritten: StoredRun[]): Promise<boolean> {
      const refs = unwritten.map(({ workspaceId, run, version }) => ({ workspaceId, runId: run.head.id, version }));
      const [row] = await sql.unsafe<{ current: number }[]>(
        `select count((select 1 from runs r where ${WANTED_RUN} and r.version = w.version))::int as current from ${WANTED}`,
        [JSON.stringify(refs)],
        { prepare: true },
      );
      return row?.current === refs.length;
    },

    /** Caches a run after its commit, unless it has succeeded or been skipped. One that failed may be repaired soon. */
    keep(stored: StoredRun) {
      const { id, state } = stored.run.head;
      cache.delete(id);
      if (state !== 'SUCCESS' && state !== 'SKIPPED') cache.set(id, stored);
    },
  };
}

export type RunCache = ReturnType<typeof createRunCache>;
