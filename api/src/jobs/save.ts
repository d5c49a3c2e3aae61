import { auditEntries, definitions, jobs, type Transaction } from '@belfry/db';
import { and, eq, getTableColumns, inArray, sql } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import { v7 } from 'uuid';
import { normalised } from '../definition/yaml';
import { badInput, type Issue, limitExceeded, Refusal } from '../runtime/errors';
import { createPacer, type Pacer } from '../runtime/meter/pacer';
import { checkVersion } from '../runtime/versions';
import { changeJobs, type Editor, type NoteChange } from './changes';
import type { JobsApp } from './feature';
import { linkChecker } from './links';
import { type JobRow, liveJobsOf, lockJobsAndScripts } from './queries';
import type { SizedReading } from './reader';
import { newJob, withDefinition } from './rows';
import { DEFINITION } from './shapes';
import { checkSlotQuota } from './slot-quota';

const MOST_AT_ONCE = 1000;
const MB = 1024 * 1024;
/** Aliases and defaults make a definition larger than its text. */
const LARGEST_TOGETHER = 24 * MB;
/** Writing a job's row takes as long as writing this many characters of a definition. */
const ROW_SIZE = 16_000;

/** A parsed definition to save. If the request has several, `argumentPath` says which, as in `definitions.3`. */
type Submitted = SizedReading & { source: string; argumentPath?: string; expectedVersion?: number | null };

const prefixPaths = (issues: Issue[], argumentPath?: string) =>
  issues.map((issue) =>
    argumentPath ? { ...issue, path: issue.path ? `${argumentPath}.${issue.path}` : argumentPath } : issue,
  );

/**
 * Checks the definitions against each other and the workspace, and throws all their issues at once. Returns each with
 * the versions of the scripts that it uses.
 */
async function checkTogether(tx: Transaction, pacer: Pacer, workspaceId: string, submitted: Submitted[]) {
  const check = await linkChecker(
    tx,
    workspaceId,
    submitted.map(({ definition }) => definition),
  );
  const names = new Set<string>();
  const issues: Issue[] = [];
  const checked = await pacer.map(submitted, (one) => {
    const { problems, scripts } = check(one.definition);
    if (names.has(one.definition.name))
      problems.push({ path: ['name'], message: 'An earlier definition has this name.' });
    names.add(one.definition.name);
    issues.push(...prefixPaths(one.issuesWith(problems), one.argumentPath));
    return { ...one, scripts };
  });
  if (issues.length > 0) throw badInput(issues);
  return checked;
}

/** A stored source is read only if it could be the submitted one, with other line ends or a byte order mark. */
async function lockStored(tx: Transaction, workspaceId: string, submitted: Submitted[]) {
  const names = submitted.map(({ definition }) => definition.name);
  const longest = submitted.map(({ source }) => 2 * Buffer.byteLength(source) + 3);
  const source = sql<string | null>`case when octet_length(${definitions.source})
    <= (${sql.param(longest)}::int[])[array_position(${sql.param(names)}::text[], ${jobs.name})] then ${definitions.source} end`;
  const rows = await tx
    .select({ job: jobs, source })
    .from(jobs)
    .innerJoin(definitions, and(eq(definitions.workspaceId, jobs.workspaceId), eq(definitions.id, jobs.definitionId)))
    .where(and(liveJobsOf(workspaceId), inArray(jobs.name, names)))
    .orderBy(jobs.id)
    .for('update', { of: jobs });
  return new Map(rows.map((row) => [row.job.name, row]));
}

async function checkQuota(tx: Transaction, { workspace: { id, quotas } }: Editor, added: number) {
  if (quotas && added > 0 && (await tx.$count(jobs, liveJobsOf(id))) + added > quotas.jobs) {
    throw limitExceeded(`This workspace may have at most ${quotas.jobs} jobs.`);
  }
}

const EVERY_COLUMN = Object.fromEntries(
  Object.keys(getTableColumns(jobs)).map((key) => [key, sql.raw(`excluded."${toSnakeCase(key)}"`)]),
);

/** Stores a new version of each job that has changed. */
async function store(
  app: JobsApp,
  tx: Transaction,
  note: NoteChange,
  editor: Editor,
  submitted: Submitted[],
  paused: boolean,
  now: number,
) {
  const { actor, workspace } = editor;
  await lockJobsAndScripts(tx, workspace.id);
  const pacer = createPacer(app.meter, workspace.id, tx);
  const checked = await checkTogether(tx, pacer, workspace.id, submitted);
  const stored = await lockStored(tx, workspace.id, checked);
  const outcomes = await pacer.map(checked, (one) => {
    const { definition, source, scripts } = one;
    const { job: before, source: storedSource } = stored.get(definition.name) ?? {};
    checkVersion(`The job "${definition.name}"`, before, one.expectedVersion);
    if (before?.scheduleError === null && normalised(storedSource ?? '') === normalised(source)) return { job: before };
    const base = before ?? newJob(workspace.id, definition.name, actor, now, paused || definition.startPaused === true);
    const job = { ...withDefinition(base, definition, actor, now), scripts };
    note(job, before ? { change: 'updated', owner: before.owner } : { change: 'created' });
    const { workspaceId, id: jobId, definitionId: id, version } = job;
    return {
      job,
      size: one.size + source.length,
      version: {
        workspaceId,
        id,
        jobId,
        version,
        source,
        parsed: DEFINITION.encode(definition),
        createdBy: actor,
        createdAt: now,
      },
    };
  });
  await checkQuota(tx, editor, checked.length - stored.size);
  const changed = outcomes.flatMap(({ job, size, version }) => (version ? { job, size, version } : []));
  await checkSlotQuota(
    app,
    tx,
    workspace,
    changed.map(({ job }) => ({ before: stored.get(job.name)?.job, job })),
  );
  await pacer.inChunks(
    changed,
    ({ size }) => ROW_SIZE + size,
    async (part) => {
      const insert = tx.insert(jobs).values(part.map(({ job }) => job));
      await (stored.size > 0
        ? insert.onConflictDoUpdate({ target: [jobs.workspaceId, jobs.id], set: EVERY_COLUMN })
        : insert);
      await tx.insert(definitions).values(part.map(({ version }) => version));
    },
  );
  return { all: outcomes.map(({ job }) => job), changed: changed.map(({ job }) => job) };
}

export async function saveJob(
  app: JobsApp,
  editor: Editor,
  source: string,
  { expectedVersion, paused = false }: { expectedVersion?: number | null; paused?: boolean } = {},
): Promise<JobRow> {
  const submitted = { ...(await app.reader.read(editor.workspace.id, source)), source, expectedVersion };
  return changeJobs(
    app,
    editor,
    { action: 'saveJob', target: `job:${submitted.definition.name}` },
    async (tx, note) => {
      const [job] = (await store(app, tx, note, editor, [submitted], paused, app.clock.now())).all;
      if (!job) throw new Error('Saving gave no job.');
      return job;
    },
  );
}

/** Saves all or none. They may name each other, in any order. */
export async function saveJobs(app: JobsApp, editor: Editor, sources: string[], paused: boolean): Promise<JobRow[]> {
  if (sources.length > MOST_AT_ONCE) throw limitExceeded('At most 1,000 jobs are saved at once.');
  const submitted: Submitted[] = [];
  const unreadable: Issue[] = [];
  let size = 0;
  for (const [index, source] of sources.entries()) {
    const argumentPath = `definitions.${index}`;
    try {
      const reading = await app.reader.read(editor.workspace.id, source);
      submitted.push({ ...reading, source, argumentPath });
      size += reading.size;
      if (size > LARGEST_TOGETHER)
        throw limitExceeded(
          'Jobs that are saved at once take at most 24 MB, with their aliases and defaults written out.',
        );
    } catch (error) {
      if (!(error instanceof Refusal && error.extensions.issues)) throw error;
      unreadable.push(...prefixPaths(error.extensions.issues, argumentPath));
    }
  }
  if (unreadable.length > 0) throw badInput(unreadable);
  const { actor, workspace } = editor;
  return changeJobs(app, editor, { action: 'saveJobs', target: `workspace:${workspace.slug}` }, async (tx, note) => {
    const at = app.clock.now();
    const { all, changed } = await store(app, tx, note, editor, submitted, paused, at);
    const entries = changed.map(({ name }) => ({
      workspaceId: workspace.id,
      id: v7(),
      at,
      actor,
      action: 'saveJob',
      target: `job:${name}`,
    }));
    const pacer = createPacer(app.meter, workspace.id, tx);
    await pacer.inChunks(
      entries,
      () => ROW_SIZE / 4,
      (part) => tx.insert(auditEntries).values(part),
    );
    return all;
  });
}
