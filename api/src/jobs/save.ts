import { auditEntries, definitions, jobs, type Transaction } from '@belfry/db';
import { and, eq, getTableColumns, inArray, sql } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import { v7 } from 'uuid';
import type { Reading } from '../definition/parse';
import { normalised } from '../definition/yaml';
import { badInput, type Issue, limitExceeded, Refusal } from '../runtime/errors';
import { checkVersion } from '../runtime/versions';
import { changeJobs, type Editor, type NoteChange } from './changes';
import type { JobsApp } from './feature';
import { linkChecker } from './links';
import { type JobRow, liveJobsOf, lockCatalogue } from './queries';
import { newJob, withDefinition } from './rows';
import { DEFINITION } from './shapes';

const MOST_AT_ONCE = 1000;

/** `under` is where the caller's arguments hold the source, if they hold several. */
type Submitted = Reading & { source: string; under?: string; expectedVersion?: number | null };

const placed = (issues: Issue[], under?: string) =>
  issues.map((issue) => (under ? { ...issue, path: issue.path ? `${under}.${issue.path}` : under } : issue));

/** Throws the issues of them all, or adds to each the versions of the scripts that it uses. */
async function checkWhole(tx: Transaction, workspaceId: string, submitted: Submitted[]) {
  const check = await linkChecker(
    tx,
    workspaceId,
    submitted.map(({ definition }) => definition),
  );
  const names = new Set<string>();
  const issues: Issue[] = [];
  const checked = submitted.map((one) => {
    const { problems, scripts } = check(one.definition);
    if (names.has(one.definition.name))
      problems.push({ path: ['name'], message: 'An earlier definition has this name.' });
    names.add(one.definition.name);
    issues.push(...placed(one.issuesWith(problems), one.under));
    return { ...one, scripts };
  });
  if (issues.length > 0) throw badInput(issues);
  return checked;
}

async function lockStored(tx: Transaction, workspaceId: string, names: string[]) {
  const rows = await tx
    .select({ job: jobs, source: definitions.source })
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

/** Takes the same few statements for any number of definitions. */
async function store(
  tx: Transaction,
  note: NoteChange,
  editor: Editor,
  submitted: Submitted[],
  paused: boolean,
  now: number,
) {
  const { actor, workspace } = editor;
  await lockCatalogue(tx, workspace.id);
  const checked = await checkWhole(tx, workspace.id, submitted);
  const stored = await lockStored(
    tx,
    workspace.id,
    checked.map(({ definition }) => definition.name),
  );
  const outcomes = checked.map((one) => {
    const { definition, source, scripts } = one;
    const { job: before, source: was = '' } = stored.get(definition.name) ?? {};
    checkVersion(`The job "${definition.name}"`, before, one.expectedVersion);
    if (before?.scheduleError === null && normalised(was) === normalised(source)) return { job: before };
    const base = before ?? newJob(workspace.id, definition.name, actor, now, paused || definition.startPaused === true);
    const job = { ...withDefinition(base, definition, actor, now), scripts };
    note(job, before ? { change: 'updated', owner: before.owner } : { change: 'created' });
    const { workspaceId, id: jobId, definitionId: id, version } = job;
    return {
      job,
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
  const changed = outcomes.flatMap(({ job, version }) => (version ? { job, version } : []));
  if (changed.length > 0) {
    const insert = tx.insert(jobs).values(changed.map(({ job }) => job));
    await (stored.size > 0
      ? insert.onConflictDoUpdate({ target: [jobs.workspaceId, jobs.id], set: EVERY_COLUMN })
      : insert);
    await tx.insert(definitions).values(changed.map(({ version }) => version));
  }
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
      const [job] = (await store(tx, note, editor, [submitted], paused, app.clock.now())).all;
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
  for (const [index, source] of sources.entries()) {
    const under = `definitions.${index}`;
    try {
      submitted.push({ ...(await app.reader.read(editor.workspace.id, source)), source, under });
    } catch (error) {
      if (!(error instanceof Refusal && error.extensions.issues)) throw error;
      unreadable.push(...placed(error.extensions.issues, under));
    }
  }
  if (unreadable.length > 0) throw badInput(unreadable);
  const { actor, workspace } = editor;
  return changeJobs(app, editor, { action: 'saveJobs', target: `workspace:${workspace.slug}` }, async (tx, note) => {
    const at = app.clock.now();
    const { all, changed } = await store(tx, note, editor, submitted, paused, at);
    const entries = changed.map(({ name }) => ({
      workspaceId: workspace.id,
      id: v7(),
      at,
      actor,
      action: 'saveJob',
      target: `job:${name}`,
    }));
    if (entries.length > 0) await tx.insert(auditEntries).values(entries);
    return all;
  });
}
