import type { Queryable } from '@belfry/db';
import { and, eq, gt, inArray, lt, type SQL, sql } from 'drizzle-orm';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import type { Cleanup } from './cleanups';
import { deletePage } from './pages';
import type { TenantTable } from './tables';

export interface Deleter {
  db: Queryable;
  /** The most that one step may take. */
  rows: number;
}

/** One workspace, and the instant before which its rows of some kind are too old. */
export interface RetentionScope extends Deleter {
  workspaceId: string;
  cutoff: number;
}

export const inWorkspace = (table: TenantTable, { workspaceId }: RetentionScope, ...conditions: (SQL | undefined)[]) =>
  and(eq(table.workspaceId, workspaceId), ...conditions);

export const anyRow = (table: TenantTable, scope: RetentionScope, ...conditions: (SQL | undefined)[]) =>
  sql`exists (${scope.db
    .select({ one: sql`1` })
    .from(table)
    .where(inWorkspace(table, scope, ...conditions))})`;

export async function* deleteAll({ db, rows }: Deleter, table: PgTable, matching: SQL | undefined): Cleanup {
  for (let more = true; more; ) {
    const page = await deletePage(db, table, matching, rows);
    more = page.more;
    yield page.deleted;
  }
}

/**
 * Pages of the ids of the rows that were created before the cutoff. Ids sort by creation, so this needs no index on
 * the time, and stops at the first page that reaches younger rows.
 */
export async function* oldIds(scope: RetentionScope, table: TenantTable & { id: PgColumn }, createdAt: PgColumn) {
  for (let after: string | undefined; ; ) {
    const page: { id: string; old: boolean }[] = await scope.db
      .select({ id: sql<string>`${table.id}`, old: sql<boolean>`${lt(createdAt, scope.cutoff)}` })
      .from(table)
      .where(inWorkspace(table, scope, after ? gt(table.id, after) : undefined))
      .orderBy(table.id)
      .limit(scope.rows);
    const ids = page.filter(({ old }) => old).map(({ id }) => id);
    if (ids.length > 0) yield ids;
    if (!page[scope.rows - 1]?.old) return;
    after = ids.at(-1);
  }
}

/** Deletes the rows that were created before the cutoff and meet the conditions. */
export async function* deleteOld(
  scope: RetentionScope,
  table: TenantTable & { id: PgColumn },
  createdAt: PgColumn,
  ...conditions: (SQL | undefined)[]
): Cleanup {
  for await (const ids of oldIds(scope, table, createdAt)) {
    yield* deleteAll(scope, table, inWorkspace(table, scope, inArray(table.id, ids), ...conditions));
  }
}
