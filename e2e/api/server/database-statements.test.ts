import { connect, type Queryable } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { atEnd } from '../../harness/cleanup';
import { createDatabase } from '../../harness/database';

const proxy = await databaseProxy(await createDatabase());
const { db, inWorkspace, close } = connect(proxy.url);
atEnd(close);

const plansOf = (tx: Queryable, alias: string) =>
  tx.execute(sql`
    select generic_plans::int as generic, custom_plans::int as custom
    from pg_prepared_statements where statement like ${`% as ${alias} %`}`);

test.each([
  ['background work', (work) => db.transaction(work)],
  ['a caller', (work) => inWorkspace(v7(), work)],
])('a statement of %s is parsed once, and planned for its values each time', async (_who, transaction) => {
  const plans = await transaction(async (tx) => {
    for (let i = 0; i < 10; i++) await tx.execute(sql`select count(*) as often from runs where version = ${i}`);
    return plansOf(tx, 'often');
  });
  expect([...plans]).toEqual([{ generic: 0, custom: 10 }]);
});

test('a statement with a long list is not kept', async () => {
  const plans = await db.transaction(async (tx) => {
    await tx.execute(sql`select count(*) as listed from runs where version in ${[...Array(100).keys()]}`);
    return plansOf(tx, 'listed');
  });
  expect(plans).toHaveLength(0);
});

test('the proxy knows a statement that is only named', async () => {
  const lost = db.transaction(async (tx) => {
    const statement = sql`select ${1}::int as named`;
    await tx.execute(statement);
    void proxy.lose('request', 'as named');
    await tx.execute(statement);
  });
  await expect(lost).rejects.toThrow();
});
