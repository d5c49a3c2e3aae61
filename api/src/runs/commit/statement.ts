import { attempts, auditEntries, runKeys, runs, tasks } from '@belfry/db';
import { type Column, fillPlaceholders, getTableColumns, type Query, type SQL, sql, type Table } from 'drizzle-orm';
import { PgDialect } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';
import { appendingEvents, encodeEvents, type WorkspaceEvent } from '../../events/append';
import type { JobRef } from './requests';
import type { EncodedRun, EncodedTasks } from './rows';
import { insertAround, overwriting } from './table-sql';

/** Everything that one commit writes. `jobs`, `keys` and `runs` are in key order, which is the order of their locks. */
export interface Writes {
  /** The jobs that new runs were made from, which must not have changed since. */
  jobs: (JobRef & { revision: number })[];
  keys: (typeof runKeys.$inferSelect)[];
  runs: EncodedRun[];
  tasks: EncodedTasks[];
  /** Tasks that a repair has reset, and so need no row. Removing a row takes a third of the time of rewriting it. */
  pruned: EncodedTasks[];
  attempts: (typeof attempts.$inferSelect)[];
  audit: (Omit<typeof auditEntries.$inferInsert, 'actor'> & { actor: unknown })[];
  events: WorkspaceEvent[];
}

/** Identifies a commit, so that its committer can find out whether it took effect if the answer is lost. */
export interface CommitId {
  committerId: string;
  /** Rises by two for each commit. `fenceCommit` uses the odd number after it to shut that commit out. */
  number: number;
}

type Part = Exclude<keyof Writes, 'events'>;
const PARTS: Part[] = ['jobs', 'keys', 'runs', 'tasks', 'pruned', 'attempts', 'audit'];

function insert(table: Table, part: Part, tail = 'returning true as ok', listed?: Column) {
  const [before, after] = insertAround(table, listed);
  return sql`${sql.raw(before)}${sql.placeholder(part)}${sql.raw(`${after} ${tail}`)}`;
}

/** The SQLSTATE of `raise_conflict()`: a row is not as the round saw it, because another server got there first. */
export const CONFLICT = 'BF001';

/** True if the condition holds. Otherwise it raises CONFLICT, which undoes the whole statement. */
const orConflict = (condition: string) => `(case when ${condition} then true else raise_conflict() end)`;

const RUN_CHANGES = overwriting([
  'jobVersion',
  'definitionId',
  'state',
  'reason',
  'reasonCode',
  'waitsFor',
  'taskCounts',
  'startedAt',
  'endedAt',
  'wakeAt',
  'memory',
  'sealed',
]);
const TASK_CHANGES = overwriting(
  Object.keys(getTableColumns(tasks)).filter((key) => !['workspaceId', 'runId', 'name'].includes(key)),
);

const STATEMENTS: Record<Part, SQL> = {
  jobs: sql`
    select ${sql.raw(orConflict('revision = (select revision from jobs where workspace_id = j."workspaceId" and id = j."jobId" for key share)'))} as ok
    from json_to_recordset(${sql.placeholder('jobs')}::text::json) as j ("workspaceId" uuid, "jobId" uuid, revision int)`,
  keys: insert(
    runKeys,
    'keys',
    `on conflict (workspace_id, job_id, key) do update set run_id = old.run_id where raise_conflict() returning true as ok`,
  ),
  // xmax is 0 for an inserted row, so a run that retention has removed is not brought back.
  runs: insert(
    runs,
    'runs',
    `on conflict (workspace_id, id) do update set ${RUN_CHANGES}, input = coalesce(excluded.input, old.input),
       result = coalesce(excluded.result, old.result),
       pruned_version = coalesce(excluded.pruned_version, old.pruned_version),
       version = excluded.version
     where ${orConflict('old.version = excluded.version - 1')}
     returning ${orConflict('(xmax = 0) = (version = 1)')} as ok`,
  ),
  tasks: insert(
    tasks,
    'tasks',
    `on conflict (workspace_id, run_id, name) do update set ${TASK_CHANGES} returning true as ok`,
    tasks.name,
  ),
  // Each row is looked up by itself, which no statistics can turn into a scan.
  pruned: sql`
    delete from tasks where ctid = any(array(
      select (select ctid from tasks where workspace_id = p."workspaceId" and run_id = p."runId" and name = task)
      from json_to_recordset(${sql.placeholder('pruned')}::text::json) as p ("workspaceId" uuid, "runId" uuid, name text[]),
        unnest(p.name) as task))
    returning true as ok`,
  attempts: insert(attempts, 'attempts'),
  audit: insert(auditEntries, 'audit'),
};

/** A part of a WITH statement runs when it is read, so reading them in turn is what takes the locks in order. */
function compile(parts: Part[]): Query {
  const definitions = [
    sql`claimed as (
      insert into last_commits as old values (${sql.placeholder('committerId')}, ${sql.placeholder('number')}, now())
      on conflict (server_id) do update
        set batch = excluded.batch, at = excluded.at where ${sql.raw(orConflict('old.batch < excluded.batch'))}
      returning true as ok)`,
    ...parts.map((part) => sql`${sql.raw(`${part}_part`)} as materialized (${STATEMENTS[part]})`),
    appendingEvents({
      counters: sql.placeholder('counters'),
      events: sql.placeholder('events'),
      data: sql.placeholder('data'),
    }),
  ];
  const reads = ['claimed', ...parts.map((part) => `${part}_part`), 'appended'].map(
    (name) => `select from ${name} where not ok`,
  );
  return new PgDialect().sqlToQuery(sql`with ${sql.join(definitions, sql`, `)} ${sql.raw(reads.join(' union all '))}`);
}

/** As a tagged template, which the driver recognises by identity, where it would have to hash the same text as a string. */
function templateOf({ sql: text, params }: Query) {
  const pieces = text.split(/\$\d+/);
  return { params, template: Object.assign(pieces, { raw: pieces }) };
}

const compiled = new Map<string, ReturnType<typeof templateOf>>();

/** One statement, all or nothing, which fails unless every run and job is at the version that the round saw. */
export function writeIfUnchanged(connection: postgres.ISql, id: CommitId, writes: Writes): Promise<unknown> {
  const parts = PARTS.filter((part) => writes[part].length > 0);
  const shape = parts.join();
  const query = compiled.get(shape) ?? templateOf(compile(parts));
  compiled.set(shape, query);
  const values: Record<string, unknown> = Object.assign(encodeEvents(writes.events), { ...id });
  for (const part of parts) values[part] = JSON.stringify(writes[part]);
  return connection(query.template, ...(fillPlaceholders(query.params, values) as string[])).execute();
}

/** Makes sure that a commit which has not taken effect never will, even if it is still on its way. Returns whether it had. */
export async function fenceCommit(connection: postgres.ISql, { committerId, number }: CommitId): Promise<boolean> {
  const [row] = await connection<{ committed: boolean }[]>`
    insert into last_commits as old values (${committerId}, ${number + 1}, now())
    on conflict (server_id) do update set batch = case old.batch when ${number} then old.batch else excluded.batch end
    returning batch = ${number} as committed`;
  return row?.committed ?? false;
}
