import { definitions, jobs, runs, scripts, scriptVersions } from '@belfry/db';
import { eq, gt, inArray, isNull, lt, not, or, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import { RUN_INPUT } from '../runs/shapes';
import type { Cleanup } from './cleanups';
import { anyRow, deleteOld, inWorkspace, oldIds, type RetentionScope } from './expiry';
import { keyIs } from './tables';

/** The latest versions are kept however old they are, so that a job or script that rarely changes keeps its history. */
const VERSIONS_KEPT = 20;

/** Deletes old versions and drafts that no run uses. All versions of a deleted job go once its last run has gone. */
export function deleteOldDefinitions(scope: RetentionScope): Cleanup {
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
  const isUsed = anyRow(runs, scope, eq(runs.jobId, definitions.jobId), eq(runs.definitionId, definitions.id));
  return deleteOld(scope, definitions, definitions.createdAt, not(isRecent), not(isUsed));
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
  let unused = await db
    .select({ workspaceId, name, version })
    .from(scriptVersions)
    .where(inWorkspace(scriptVersions, scope, or(sql`(${farBack} and ${replaced})`, ofDeleted)));
  if (unused.length === 0) return;

  for await (const ids of oldIds(scope, runs, runs.createdAt)) {
    const kept = await db
      .select({ input: runs.input })
      .from(runs)
      .where(inWorkspace(runs, scope, inArray(runs.id, ids)));
    const used = kept.map(({ input }) => RUN_INPUT.decode(input).scripts);
    unused = unused.filter((script) => !used.some((versions) => versions[script.name] === script.version));
    yield;
  }
  for (const script of unused) {
    await db.delete(scriptVersions).where(keyIs(scriptVersions, '=', script));
    yield;
  }
}
