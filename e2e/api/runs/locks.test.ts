import { connect } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';

const belfry = await testBelfry();

test('a server that goes silent halfway through a statement loses its locks', async () => {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', tasks: { a: { wait: '0s' } } });
  const proxy = await databaseProxy(belfry.databaseUrl);
  const silentServer = connect(proxy.url);
  atEnd(silentServer.close);

  const wentSilent = proxy.lose('the rest', 'never_bound');
  silentServer.db
    .transaction(async (tx) => {
      await tx.execute(sql`select from event_counters for update`);
      await tx.execute(sql`select ${'a value'}::text as never_bound`);
    })
    .catch(() => {});
  await wentSilent;

  await ws.waitForRun(await ws.startRun('job'), 'SUCCESS');
  expect(belfry.logs.join()).toContain('a silent server had left open');
});

test.each([
  ['a unique violation', 'unique_violation'],
  ['a division by zero', 'division_by_zero'],
])('%s is not taken for a conflict: its request fails alone, and is not replayed', async (_what, code) => {
  const ws = await belfry.workspace();
  const job = await ws.saveJob({ name: 'job', tasks: { a: { wait: '1h' } } });
  await belfry.app.database.sql.unsafe(`
    create sequence ${code}_tries;
    create function ${code}() returns trigger language plpgsql as $$ begin perform nextval('${code}_tries'); raise ${code}; end $$;
    create trigger ${code} before insert on run_keys for each row when (new.key = '${code}') execute function ${code}()`);
  const start = (key) => belfry.app.runs.start({ workspaceId: ws.id, jobId: job.id, trigger: 'MANUAL', key });
  const outcomes = await Promise.allSettled([start(code), start('fine')]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  // Once with its neighbour, and once alone.
  expect(await belfry.app.database.sql.unsafe(`select last_value::int from ${code}_tries`)).toEqual([
    { last_value: 2 },
  ]);
});
