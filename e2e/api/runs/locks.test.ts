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
