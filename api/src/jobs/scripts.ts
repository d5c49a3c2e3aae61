import { jobs, scripts, scriptVersions, type Transaction } from '@belfry/db';
import { and, eq, isNull, sql } from 'drizzle-orm';
import { isName, NAME_HINT } from '../definition/fields';
import { normalised } from '../definition/yaml';
import type { EventsApp } from '../events/feature';
import { badInput, conflict, limitExceeded, notFound } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { checkVersion } from '../runtime/versions';
import { changeJobs, type Editor } from './changes';
import { quotedNames } from './delete';
import { liveJobsOf, lockJobsAndScripts } from './queries';

const LARGEST = 1024 * 1024;
const MOST_SCRIPTS = 10_000;

const thisScript = (workspaceId: string, name: string) =>
  and(eq(scripts.workspaceId, workspaceId), eq(scripts.name, name));

const usingScript = (workspaceId: string, name: string) => and(liveJobsOf(workspaceId), sql`${jobs.scripts} ? ${name}`);

const currentVersion = and(
  eq(scriptVersions.workspaceId, scripts.workspaceId),
  eq(scriptVersions.name, scripts.name),
  eq(scriptVersions.version, scripts.version),
);

async function moveJobsTo(tx: Transaction, workspaceId: string, name: string, version: number) {
  await tx.select({ id: jobs.id }).from(jobs).where(usingScript(workspaceId, name)).orderBy(jobs.id).for('update');
  return tx
    .update(jobs)
    .set({ scripts: sql`scripts || jsonb_build_object(${name}::text, ${version}::int)`, revision: sql`revision + 1` })
    .where(usingScript(workspaceId, name))
    .returning();
}

/** A BOM or a carriage return would break the `#!` line, so neither is stored. */
export function scriptSource(written: string): string {
  if (Buffer.byteLength(written) > LARGEST) throw limitExceeded('A script is at most 1 MB.');
  const source = normalised(written).trimStart();
  if (!/^#! *\S/.test(source)) {
    throw badInput({ path: 'source', line: 1, message: 'Start with what runs it, such as #!/usr/bin/env python3.' });
  }
  return source;
}

export function saveScript(
  app: Pick<EventsApp, 'clock' | 'events' | 'signals'>,
  editor: Editor,
  name: string,
  written: string,
  expectedVersion?: number | null,
) {
  if (!isName(name)) throw badInput({ path: 'name', message: NAME_HINT });
  const source = scriptSource(written);
  const workspaceId = editor.workspace.id;
  return changeJobs(app, editor, { action: 'saveScript', target: `script:${name}` }, async (tx, note) => {
    await lockJobsAndScripts(tx, workspaceId);
    const [stored] = await tx
      .select()
      .from(scripts)
      .leftJoin(scriptVersions, currentVersion)
      .where(thisScript(workspaceId, name));
    const before = stored?.scripts.deletedAt === null ? stored.scripts : undefined;
    checkVersion(`The script "${name}"`, before, expectedVersion);
    if (before && stored?.script_versions?.source === source) return before;
    if (
      !stored &&
      (await tx.$count(scripts, and(eq(scripts.workspaceId, workspaceId), isNull(scripts.deletedAt)))) >= MOST_SCRIPTS
    ) {
      throw limitExceeded('A workspace has at most 10,000 scripts.');
    }
    const [version, now] = [(stored?.scripts.version ?? 0) + 1, app.clock.now()];
    const script = { workspaceId, name, version, updatedBy: editor.actor, updatedAt: now, deletedAt: null };
    await tx
      .insert(scripts)
      .values(script)
      .onConflictDoUpdate({ target: [scripts.workspaceId, scripts.name], set: script });
    await tx
      .insert(scriptVersions)
      .values({ workspaceId, name, version, source, createdBy: editor.actor, createdAt: now });
    for (const job of await moveJobsTo(tx, workspaceId, name, version)) note(job, { change: 'script', script: name });
    return script;
  });
}

export function deleteScript(app: Pick<Runtime, 'clock'>, editor: Editor, name: string) {
  const workspaceId = editor.workspace.id;
  return editor.change({ action: 'deleteScript', target: `script:${name}` }, async (tx) => {
    await lockJobsAndScripts(tx, workspaceId);
    const users = await tx
      .select({ name: jobs.name })
      .from(jobs)
      .where(usingScript(workspaceId, name))
      .orderBy(jobs.name);
    if (users.length > 0) throw conflict(`The script "${name}" is used by ${quotedNames(users)}. Change those first.`);
    const deleted = await tx
      .update(scripts)
      .set({ deletedAt: app.clock.now() })
      .where(and(thisScript(workspaceId, name), isNull(scripts.deletedAt)));
    if (deleted.count === 0) throw notFound('script', name);
  });
}
