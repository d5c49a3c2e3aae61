import { accounts, instance, sessions, tries, users, verifications, workspaces } from '@belfry/db';
import { getTableName, sql } from 'drizzle-orm';
import { getTableConfig, type PgColumn } from 'drizzle-orm/pg-core';
import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { allTables, columnsOf, type TenantTable, tenantTables } from '../../../api/src/upkeep/tables';
import { testBelfry } from '../../harness/belfry';
import { addMember } from '../../harness/people';

const belfry = await testBelfry();
const [mine, theirs] = [await belfry.workspace(), await belfry.workspace()];
const [me] = [await addMember(belfry, mine, 'VIEWER'), await addMember(belfry, theirs, 'VIEWER')];
const { db, inWorkspace } = belfry.app.database;

const DENIED = { cause: { code: '42501' } };

function anyValue(column: PgColumn) {
  const type = column.getSQLType();
  const text = type.endsWith('[]')
    ? '{}'
    : type.startsWith('timestamp')
      ? 'now'
      : ['uuid', 'text'].includes(type)
        ? v7()
        : '1';
  return sql`${column.enumValues?.[0] ?? text}::text::${sql.raw(type)}`;
}

/** A row with any value of the right type wherever one is required. */
function insertInto(table: TenantTable, workspaceId: string) {
  const required = columnsOf(table).filter(({ notNull, hasDefault }) => notNull && !hasDefault);
  const values = required.map((column) => [column.name, column === table.workspaceId ? workspaceId : anyValue(column)]);
  return db.insert(table).values(Object.fromEntries(values)).onConflictDoNothing().getSQL();
}

test('every table but these belongs to a workspace', () => {
  const others = allTables.filter((table) => !('workspaceId' in table)).map((table) => getTableName(table));
  expect(others.sort().join(' ')).toBe(
    'accounts clock_state instance last_commits sessions tries users verifications workspaces',
  );
});

test.each(tenantTables.map((table) => [getTableName(table), table] as const))(
  "row-level security alone keeps a tenant from another's %s",
  async (_name, table) => {
    // All of it is rolled back, so the server never sees the meaningless rows.
    const checked = db.transaction(async (tx) => {
      const { checks, foreignKeys } = getTableConfig(table);
      for (const name of [
        ...checks.map(({ name }) => name),
        ...foreignKeys.map((key) => key.getName().replace(/[A-Z]/g, '_$&').toLowerCase()),
      ]) {
        await tx.execute(sql`alter table ${table} drop constraint ${sql.identifier(name)}`);
      }
      for (const { id } of [mine, theirs]) await tx.execute(insertInto(table, id));
      const owners = async () => (await tx.selectDistinct({ id: table.workspaceId }).from(table)).map(({ id }) => id);
      expect(await owners()).toEqual(expect.arrayContaining([mine.id, theirs.id]));

      await tx.execute(
        sql`select set_config('role', 'belfry_tenant', true), set_config('belfry.workspace', ${mine.id}, true)`,
      );
      expect(await owners()).toEqual([mine.id]);
      await expect(tx.transaction((step) => step.execute(insertInto(table, theirs.id)))).rejects.toMatchObject(DENIED);
      await expect(tx.transaction((step) => step.update(table).set({ workspaceId: v7() }))).rejects.toMatchObject(
        DENIED,
      );
      await tx.delete(table);
      await tx.execute(sql`set local role none`);
      expect(await owners()).toContain(theirs.id);
      tx.rollback();
    });
    await expect(checked).rejects.toThrow('Rollback');
  },
);

test('a tenant sees its own workspace and members, and no sign-in data at all', async () => {
  expect(await inWorkspace(mine.id, (tx) => tx.select({ id: workspaces.id }).from(workspaces))).toEqual([
    { id: mine.id },
  ]);
  expect(await inWorkspace(mine.id, (tx) => tx.select({ email: users.email }).from(users))).toEqual([
    { email: me.email },
  ]);
  expect(await inWorkspace(mine.id, (tx) => tx.update(users).set({ administrator: true }).returning())).toEqual([]);
  for (const table of [accounts, sessions, verifications, tries, instance]) {
    await expect(inWorkspace(mine.id, (tx) => tx.select().from(table))).rejects.toMatchObject(DENIED);
  }
});
