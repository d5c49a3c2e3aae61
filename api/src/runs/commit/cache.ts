import type postgres from 'postgres';
import type { JobsApp } from '../../jobs/feature';
import { type Budget, NO_ROOM } from './budget';
import { lockRuns, readNewer, type Wanted } from './read-runs';
import { createRestorer } from './restore';
import { createRunStore } from './run-store';
import { type StoredRun, weightOf } from './stored-run';

export interface RunRef {
  workspaceId: string;
  runId: string;
}

export const byKey =
  <T extends { workspaceId: string }>(keyOf: (item: T) => string) =>
  (a: T, b: T) => {
    const [left, right] = a.workspaceId === b.workspaceId ? [keyOf(a), keyOf(b)] : [a.workspaceId, b.workspaceId];
    return left < right ? -1 : Number(left > right);
  };

/** The runs that a round works on, by id. One that was not read has an error instead, such as NO_ROOM. One that does not exist has nothing. */
export type Loaded = Map<string, StoredRun | Error>;

/** A request may name another workspace's run, which it must not get. */
export function storedIn(loaded: Loaded, { workspaceId, runId }: RunRef): StoredRun | undefined {
  const found = loaded.get(runId);
  return found instanceof Error || found?.workspaceId !== workspaceId ? undefined : found;
}

function parentOf(loaded: Loaded, ref: RunRef): RunRef | undefined {
  const runId = storedIn(loaded, ref)?.run.head.parentRunId;
  return runId ? { workspaceId: ref.workspaceId, runId } : undefined;
}

/** Keeps recently used runs in memory. A copy may be stale: the write finds that out. */
export function createRunCache(app: JobsApp) {
  const cache = createRunStore();

  async function refresh(sql: postgres.ISql, wanted: Wanted[], loaded: Loaded, budget: Budget) {
    const rows = await readNewer(sql, wanted, budget.mostBytes);
    const first = new Set(wanted.flatMap(({ runId, isFirst }) => (isFirst ? runId : [])));
    const { merge } = createRestorer(app, sql, budget);
    await Promise.all(
      rows.map(async ({ workspaceId, id, removed, bytes, run, tasks }) => {
        if (removed && loaded.delete(id)) cache.delete(id);
        if (bytes === null) return;
        if (!budget.allows(workspaceId, bytes) || run === null) return void loaded.set(id, NO_ROOM);
        const merging = merge(storedIn(loaded, { workspaceId, runId: id }), run, tasks, first.has(id));
        loaded.set(id, await merging.catch((error: Error) => error));
      }),
    );
  }

  /** So that it always gets somewhere, a round that commits apart reads the first run of each list whatever its size. */
  function firstRuns(lists: RunRef[][], loaded: Loaded, budget: Budget): Set<string> {
    const ids = new Set<string>();
    for (const [first] of budget.isShared ? [] : lists)
      for (let ref = first; ref; ref = parentOf(loaded, ref)) ids.add(ref.runId);
    return ids;
  }

  return {
    /** These runs and their ancestors, whom a child's step may change. Those not cached are read in order, while there is room. */
    async load(sql: postgres.ISql, lists: RunRef[][], budget: Budget): Promise<Loaded> {
      const loaded: Loaded = new Map();
      for (let level = lists.flat(); level.length > 0; ) {
        const missing = new Map<string, RunRef>();
        for (const ref of level) {
          const { workspaceId, runId } = ref;
          if (loaded.has(runId)) continue;
          const stored = cache.get(runId);
          if (!stored) missing.set(workspaceId + runId, ref);
          else if (stored.workspaceId === workspaceId)
            loaded.set(runId, budget.allows(workspaceId, weightOf(stored.run)) ? stored : NO_ROOM);
        }
        if (missing.size > 0) {
          const first = firstRuns(lists, loaded, budget);
          const wanted = Array.from(missing.values(), ({ workspaceId, runId }) => {
            return { workspaceId, runId, version: 0, isFirst: first.has(runId) };
          });
          await refresh(sql, wanted, loaded, budget);
        }
        level = level.flatMap((ref) => {
          const parent = parentOf(loaded, ref);
          return parent && !loaded.has(parent.runId) ? parent : [];
        });
      }
      return loaded;
    },

    /** Locks the runs that were loaded for these lists until the transaction ends, and then brings them up to date. */
    async lock(sql: postgres.ISql, lists: RunRef[][], loaded: Loaded, budget: Budget) {
      const first = firstRuns(lists, loaded, budget);
      const wanted = [...loaded].flatMap(([runId, stored]): Wanted | [] =>
        stored instanceof Error
          ? []
          : { workspaceId: stored.workspaceId, runId, version: stored.version, isFirst: first.has(runId) },
      );
      if (wanted.length === 0) return;
      await Promise.all([
        lockRuns(sql, wanted.toSorted(byKey((run) => run.runId))),
        refresh(sql, wanted, loaded, budget),
      ]);
    },

    /** Caches a run after its commit, unless it has succeeded or been skipped. One that failed may be repaired soon. */
    keep(stored: StoredRun) {
      const { id, state } = stored.run.head;
      cache.delete(id);
      if (state !== 'SUCCESS' && state !== 'SKIPPED') cache.add(stored);
    },
  };
}

export type RunCache = ReturnType<typeof createRunCache>;
