import { definitions, jobs, runs, scripts, scriptVersions } from '@belfry/db';
import { and, eq, gt, inArray, isNull, lt, not, or, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import { NIL } from 'uuid';
import { MINUTE } from '../definition/duration';
import { RUN_INPUT } from '../runs/shapes';
import { groupBy } from '../runtime/by-key';
import type { Cleanup } from './cleanups';
import { anyRow, deleteAll, inWorkspace, oldIds, type RetentionScope } from './expiry';
import { readPage } from './pages';
import { keyIs, type Row } from './tables';

/** The latest versions are kept however old they are, so that a job or script that rarely changes keeps its history. */
const VERSIONS_KEPT = 20;

/** Those of a job's definitions that none of its runs uses. No index says so, so this reads its runs a page at a time. */
async function* unusedOf(scope: RetentionScope, jobId: string, definitionIds: string[]) {
  const unused = new Set(definitionIds);
  for (let after: string | undefined = NIL; after && unused.size > 0; ) {
    const page: { id: string; definitionId: string }[] = await scope.db
      .select({ id: runs.id, definitionId: runs.definitionId })
      .from(runs)
      .where(inWorkspace(runs, scope, eq(runs.jobId, jobId), gt(runs.id, after)))
      .orderBy(runs.id)
      .limit(scope.rows);
    for (const { definitionId } of page) unused.delete(definitionId);
    after = page[scope.rows - 1]?.id;
    yield 0;
  }
  return [...unused];
}

/** Deletes old versions and drafts that no run uses. All versions of a deleted job go once its last run has gone. */
export async function* deleteOldDefinitions(scope: RetentionScope): Cleanup {
  const isRecent = anyRow(
    jobs,
    scope,
    eq(jobs.id, definitions.jobId),
    or(isNull(jobs.deletedAt), gt(jobs.deletedAt, scope.cutoff), anyRow(runs, scope, eq(runs.jobId, jobs.id))),
    or(
      eq(jobs.definitionId, definitions.id),
      sql`${definitions.version} > greatest(${jobs.version} - ${VERSIONS_KEPT}, 0)`,
    ),
  );
  const awaitsItsRun = sql`(${eq(definitions.version, 0)} and ${gt(definitions.createdAt, scope.cutoff - MINUTE)})`;
  for await (const ids of oldIds(scope, definitions, definitions.createdAt)) {
    const old = await scope.db
      .select({ id: definitions.id, jobId: definitions.jobId })
      .from(definitions)
      .where(inWorkspace(definitions, scope, inArray(definitions.id, ids), not(isRecent), not(awaitsItsRun)));
    yield 0;
    for (const [jobId, own] of groupBy(old, ({ jobId }) => jobId)) {
      const unused = yield* unusedOf(
        scope,
        jobId,
        own.map(({ id }) => id),
      );
      yield* deleteAll(scope, definitions, inWorkspace(definitions, scope, inArray(definitions.id, unused)));
    }
  }
}

/** The versions of scripts that runs from before the cutoff use, each as its number and name. */
async function* scriptVersionsInUse(scope: RetentionScope) {
  const used = new Set<string>();
  const own = eq(runs.workspaceId, scope.workspaceId);
  for (let page: Row[] = []; ; ) {
    page = await readPage(scope.db, runs, [runs.input, runs.createdAt], own, page.at(-1));
    for (const { input } of page) {
      for (const [name, version] of Object.entries(RUN_INPUT.decode(input).scripts)) used.add(`${version} ${name}`);
    }
    yield 0;
    if (Number(page.at(-1)?.createdAt ?? Infinity) >= scope.cutoff) return used;
  }
}

/** Deletes the script versions that no run uses. Only runs from before the cutoff can use one that was replaced before it. */
export async function* deleteOldScriptVersions(scope: RetentionScope): Cleanup {
  const { db, cutoff } = scope;
  const { workspaceId, name, version } = scriptVersions;
  const next = alias(scriptVersions, 'next');
  const replaced = anyRow(
    next,
    scope,
    eq(next.name, name),
    eq(next.version, sql`${version} + 1`),
    lt(next.createdAt, cutoff),
  );
  const farBack = anyRow(
    scripts,
    scope,
    eq(scripts.name, name),
    sql`${version} <= ${scripts.version} - ${VERSIONS_KEPT}`,
  );
  const ofDeleted = anyRow(scripts, scope, eq(scripts.name, name), lt(scripts.deletedAt, cutoff));
  let used: Set<string> | undefined;
  for (let after: Row | undefined; ; ) {
    const page = await db
      .select({ workspaceId, name, version, old: sql<boolean>`${or(and(farBack, replaced), ofDeleted)}` })
      .from(scriptVersions)
      .where(inWorkspace(scriptVersions, scope, after && keyIs(scriptVersions, '>', after)))
      .orderBy(name, version)
      .limit(scope.rows);
    yield 0;
    for (const script of page.filter(({ old }) => old)) {
      used ??= yield* scriptVersionsInUse(scope);
      if (used.has(`${script.version} ${script.name}`)) continue;
      yield (await db.delete(scriptVersions).where(keyIs(scriptVersions, '=', script))).count;
    }
    after = page[scope.rows - 1];
    if (!after) return;
  }
}
