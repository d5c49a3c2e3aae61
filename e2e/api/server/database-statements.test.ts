import { connect, type Queryable } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { expect, onTestFinished, test, vi } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { endpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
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

test('a round of the commit loop is one statement, unless it must read a key or take locks', async () => {
  const [own, target] = await Promise.all([databaseProxy(await createDatabase()), endpoint()]);
  const belfry = await testBelfry({ databaseUrl: own.url });
  const ws = await belfry.workspace();
  const call = { http: { url: target.url } };
  const nap = { a: { wait: '1h' } };
  await ws.saveJob({ name: 'plain', tasks: nap });
  await ws.saveJob({ name: 'queued', overlap: 'queue', tasks: nap });
  await ws.saveJob({ name: 'chain', tasks: { a: call, b: { ...call, needs: ['a'] }, c: { ...call, needs: ['b'] } } });
  const napping = await ws.startRun('plain');
  // On a busy machine a round would run out of time, and leave work to another.
  const [now, began] = [performance.now.bind(performance), performance.now()];
  const slowTime = vi.spyOn(performance, 'now').mockImplementation(() => began + (now() - began) / 100);
  onTestFinished(() => slowTime.mockRestore());

  /** The least of three, since a poll may add a round of its own. */
  async function statementsOf(action: () => Promise<unknown>) {
    const counts = [];
    for (let i = 0; i < 3; i++) {
      await belfry.settle();
      const before = own.statementsBeside('into last_commits');
      await action();
      counts.push(own.statementsBeside('into last_commits') - before);
    }
    return Math.min(...counts);
  }
  async function commandAfterAnotherServer() {
    await belfry.app.database.sql`update runs set version = version + 1 where id = ${napping}`;
    await belfry.app.runs.inspect(ws.id, napping, () => {});
  }
  expect({
    start: await statementsOf(() => ws.startRun('plain')),
    startWithKey: await statementsOf(() => ws.startRun('plain', { idempotencyKey: v7() })),
    startAndThreeTasks: await statementsOf(async () => ws.waitForRun(await ws.startRun('chain'), 'SUCCESS')),
    replay: await statementsOf(commandAfterAnotherServer),
    admission: await statementsOf(() => ws.startRun('queued')),
  }).toEqual({ start: 1, startWithKey: 2, startAndThreeTasks: 4, replay: 5, admission: 6 });
});
