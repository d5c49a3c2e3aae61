import { definitions, jobs, runs, scripts, scriptVersions } from '@belfry/db';
import { eq, gt, inArray, isNull, lt, not, or, sql } from 'drizzle-orm';
import { alias } from 'drizzle-orm/pg-core';
import { RUN_INPUT } from '../runs/shapes';
import type { Chore } from './chores';
import { anyRow, deleteOld, inWorkspace, oldIds, type Sweep } from './expiry';
import { keyIs } from './tables';

/** However old they are, so that what rarely changes keeps its history. */
const VERSIONS_KEPT = 20;

/** Deletes old versions and drafts that no run uses. A deleted job's all go, once its last run has. */
export function deleteOldDefinitions(sweep: Sweep): Chore {
  const isRecent = anyRow(
    jobs,
    sweep,
    eq(jobs.id, definitions.jobId),
    or(isNull(jobs.deletedAt), gt(jobs.deletedAt, sweep.cutoff), anyRow(runs, sweep, eq(runs.jobId, jobs.id))),
    or(
      eq(jobs.definitionId, definitions.id),
      sql`${definitions.version} > greatest(${jobs.version} - ${VERSIONS_KEPT}, 0)`,
    ),
  );
  const isUsed = anyRow(runs, sweep, eq(runs.jobId, definitions.jobId), eq(runs.definitionId, definitions.id));
  return deleteOld(sweep, definitions, definitions.createdAt, not(isRecent), not(isUsed));
}

/** A run takes the versions that are current, so one that was replaced before the cutoff can serve only older runs. */
export async function* deleteOldScriptVersions(sweep: Sweep): Chore {
  const { db, cutoff } = sweep;
  const { workspaceId, name, version } = scriptVersions;
  const next = alias(scriptVersions, 'next');
  const replaced = anyRow(
    next,
    sweep,
    eq(next.name, name),
    eq(next.version, sql`${version} + 1`),
    lt(next.createdAt, cutoff),
  );
  const farBack = anyRow(
    scripts,
    sweep,
    eq(scripts.name, name),
    sql`${version} <= ${scripts.version} - ${VERSIONS_KEPT}`,
  );
  const ofDeleted = anyRow(scripts, sweep, eq(scripts.name, name), lt(scripts.deletedAt, cutoff));
  let unused = await db
    .select({ workspaceId, name, version })
    .from(scriptVersions)
    .where(inWorkspace(scriptVersions, sweep, or(sql`(${farBack} and ${replaced})`, ofDeleted)));
  if (unused.length === 0) return;

  for await (const ids of oldIds(sweep, runs, runs.createdAt)) {
    const kept = await db
      .select({ input: runs.input })
      .from(runs)
      .where(inWorkspace(runs, sweep, inArray(runs.id, ids)));
    const used = kept.map(({ input }) => RUN_INPUT.decode(input).scripts);
    unused = unused.filter((script) => !used.some((versions) => versions[script.name] === script.version));
    yield;
  }
  for (const script of unused) {
    await db.delete(scriptVersions).where(keyIs(scriptVersions, '=', script));
    yield;
  }
}
