import { definitions, jobs, scriptVersions } from '@belfry/db';
import DataLoader from 'dataloader';
import { and, eq, isNull, type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { LRUCache } from 'lru-cache';
import type { JobVersion } from '../engine/types';
import type { EventsApp } from '../events/feature';
import { topic } from '../events/topic';
import { isRefusal, notFound } from '../runtime/errors';
import { createShares } from '../runtime/meter/shares';
import { DEFINITION } from './shapes';

export interface CurrentJob {
  workspaceId: string;
  id: string;
  name: string;
  revision: number;
  scripts: Record<string, number>;
  tags: string[];
  owner: string | null;
  paused: boolean;
  /** False for the hidden job that holds a draft: its row is marked as deleted, but it can be run. */
  deleted: boolean;
  latest: JobVersion;
}

/** A cache of jobs, their versions and scripts. A change made on another server may take a moment to show. */
export interface Jobs {
  /**
   * Calls `use` with the job of this name. If that throws NOT_FOUND because the cached job has been deleted, it is
   * called once more, with whichever job has the name now.
   */
  withNamed<T>(workspaceId: string, name: string, use: (job: CurrentJob) => Promise<T>): Promise<T>;
  /** Finds deleted jobs too. */
  byId(workspaceId: string, jobId: string): Promise<CurrentJob | null>;
  /** Drops the cached copy of a job that turned out to be stale. */
  forget(workspaceId: string, jobId: string): void;
  /** The same object each time, for as long as it is cached. */
  version(workspaceId: string, definitionId: string): Promise<JobVersion>;
  scriptSource(workspaceId: string, name: string, version: number): Promise<string>;
}

/** The signal, with the workspace's id and the job's joined together, that a job has changed. */
export const JOB_CHANGED = topic<string>('job');

const ID_LENGTH = 36;
/** Of each cache. */
const CACHE_BYTES = 48 * 1024 * 1024;
const ENTRY_OVERHEAD = 500;
/** The most text that a batch of definitions reads. The rest are read apart, so that small ones do not wait for large. */
const BATCH_TEXT = 256 * 1024;
/** Of all workspaces together. One gets half. */
const READS_APART = 4;

/** About what a definition takes once it is parsed and has its graph. It follows the number of values more than the length. */
function bytesInMemory(text: string, tasks: number): number {
  let values = 0;
  for (let at = text.indexOf(','); at >= 0; at = text.indexOf(',', at + 1)) values++;
  return Math.min(text.length + 24 * values + 300 * tasks, CACHE_BYTES / 2);
}

type Sized<T> = { value: T; size: number };

/**
 * An LRU cache that loads its misses in batches, whose values may come at different times. Each key starts with a
 * workspace's id. Missing values are not cached.
 */
function batchedCache<T>(
  load: (keys: readonly string[]) => Promise<[key: string, Sized<T> | Promise<Sized<T> | null>][]>,
) {
  const known = new LRUCache<string, { value: Promise<T | null> }>({ maxSize: CACHE_BYTES });
  const loader = new DataLoader(
    async (keys: readonly string[]) => {
      const found = new Map(await load(keys));
      // DataLoader passes a promise among them on to its caller.
      return keys.map((key) => found.get(key) as Sized<T> | null | undefined);
    },
    { cache: false, maxBatchSize: 1000 },
  );

  function start(key: string) {
    const entry: { value: Promise<T | null> } = {
      value: loader.load(key).then((found) => {
        if (known.peek(key) === entry && found) known.set(key, { ...entry }, { size: ENTRY_OVERHEAD + found.size });
        else if (known.peek(key) === entry) known.delete(key);
        return found?.value ?? null;
      }),
    };
    entry.value.catch(() => known.delete(key));
    known.set(key, entry, { size: ENTRY_OVERHEAD });
    return entry;
  }

  return {
    get: (key: string) => (known.get(key) ?? start(key)).value,
    drop: (key: string | null) => (key === null ? known.clear() : void known.delete(key)),
  };
}

const withKeys = (workspace: PgColumn, rest: PgColumn, keys: readonly string[]): SQL =>
  sql`(${workspace}, ${rest}) in (select * from unnest(
    ${sql.param(keys.map((key) => key.slice(0, ID_LENGTH)))}::uuid[],
    ${sql.param(keys.map((key) => key.slice(ID_LENGTH)))}::${sql.raw(rest.getSQLType())}[]))`;

export function createJobCache(app: Pick<EventsApp, 'database' | 'meter' | 'signals'>): Jobs {
  const { database, meter, signals } = app;
  const { db } = database;
  const sizes = new WeakMap<JobVersion, number>();
  const reads = createShares(READS_APART, meter);

  /** Reads what may be large, and goes on in a slice. */
  const readApart = <Row, T>(workspaceId: string, read: () => Promise<Row[]>, use: (row: Row) => T) =>
    reads.hold(workspaceId, 1, async () => {
      const [row] = await read();
      await meter.slice(workspaceId, 'first');
      return row ? use(row) : null;
    });

  function parsed({ id, version }: Omit<JobVersion, 'definition'>, text: string): Sized<JobVersion> {
    const value = { id, version, definition: DEFINITION.decode(JSON.parse(text)) };
    const size = bytesInMemory(text, value.definition.tasks.length);
    sizes.set(value, size);
    return { value, size };
  }

  const versions = batchedCache<JobVersion>(async (keys) => {
    const { workspaceId, id, version } = definitions;
    const ifItFits = sql<string | null>`case when
      sum(octet_length(parsed)) over (order by octet_length(parsed) rows unbounded preceding) <= ${BATCH_TEXT} then parsed end`;
    const rows = await db
      .select({ workspaceId, id, version, text: ifItFits })
      .from(definitions)
      .where(withKeys(workspaceId, id, keys));
    return rows.map((row) => {
      const { text } = row;
      const key = row.workspaceId + row.id;
      if (text !== null) return [key, meter.measure(row.workspaceId, () => parsed(row, text))];
      const read = () =>
        db
          .select({ text: sql<string>`parsed` })
          .from(definitions)
          .where(withKeys(workspaceId, id, [key]));
      return [key, readApart(row.workspaceId, read, ({ text }) => parsed(row, text))];
    });
  });

  async function version(workspaceId: string, definitionId: string) {
    const found = await versions.get(workspaceId + definitionId);
    if (!found) throw notFound('job version', definitionId);
    return found;
  }

  const current = batchedCache<CurrentJob>(async (keys) => {
    const { workspaceId, id, name, revision, scripts, tags, owner, paused, definitionId } = jobs;
    const deleted = sql<boolean>`deleted_at is not null and version > 0`;
    const rows = await db
      .select({ workspaceId, id, name, revision, scripts, tags, owner, paused, definitionId, deleted })
      .from(jobs)
      .where(withKeys(workspaceId, id, keys));
    return rows.map(({ definitionId, ...row }) => [
      row.workspaceId + row.id,
      versions
        .get(row.workspaceId + definitionId)
        .then((latest) => latest && { value: { ...row, latest }, size: sizes.get(latest) ?? 0 }),
    ]);
  });
  signals.on(JOB_CHANGED, current.drop);

  const ids = batchedCache<string>(async (keys) => {
    const rows = await db
      .select({ workspaceId: jobs.workspaceId, name: jobs.name, id: jobs.id })
      .from(jobs)
      .where(and(withKeys(jobs.workspaceId, jobs.name, keys), isNull(jobs.deletedAt)));
    return rows.map((row) => [row.workspaceId + row.name, { value: row.id, size: 0 }]);
  });

  async function lookUp(workspaceId: string, name: string) {
    const id = await ids.get(workspaceId + name);
    const job = id === null ? null : await current.get(workspaceId + id);
    if (job && !job.deleted) return job;
    ids.drop(workspaceId + name);
    return id === null ? null : undefined;
  }

  async function named(workspaceId: string, name: string) {
    const first = await lookUp(workspaceId, name);
    // The cached id belonged to a deleted job. Another job may have the name now.
    const job = first === undefined ? await lookUp(workspaceId, name) : first;
    if (!job) throw notFound('job', name);
    return job;
  }

  const sources = new LRUCache<string, string>({
    maxSize: CACHE_BYTES / 2,
    sizeCalculation: (text) => ENTRY_OVERHEAD + text.length,
  });

  return {
    version,
    byId: (workspaceId, jobId) => current.get(workspaceId + jobId),
    forget: (workspaceId, jobId) => current.drop(workspaceId + jobId),
    withNamed: async (workspaceId, name, use) =>
      use(await named(workspaceId, name)).catch(async (error) => {
        if (!isRefusal(error, 'NOT_FOUND')) throw error;
        return use(await named(workspaceId, name));
      }),
    async scriptSource(workspaceId, name, version) {
      const key = `${workspaceId}${version} ${name}`;
      const known = sources.get(key);
      if (known !== undefined) return known;
      const { workspaceId: ownerId, name: scriptName, version: number, source } = scriptVersions;
      const read = () =>
        db
          .select({ source })
          .from(scriptVersions)
          .where(and(eq(ownerId, workspaceId), eq(scriptName, name), eq(number, version)));
      const found = await readApart(workspaceId, read, (row) => row.source);
      if (found === null) throw notFound('script', name);
      sources.set(key, found);
      return found;
    },
  };
}
