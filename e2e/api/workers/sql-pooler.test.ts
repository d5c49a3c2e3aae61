import { expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { privateAuthority } from '../../harness/certificate';
import { hostedCluster, pgBouncer } from '../../harness/hosted-database';
import { runTask } from '../../harness/tasks';

const { root, issue } = privateAuthority();
const [belfry, cluster] = await Promise.all([
  testBelfry(),
  hostedCluster({ certificate: issue('localhost'), root, hba: ['host all all all scram-sha-256'] }),
]);
await cluster.administer(["create role app login password 'pw'"]);
const ws = await belfry.workspace();

test('a sql task works through PgBouncer in transaction mode', async () => {
  const port = await pgBouncer(cluster.port, { user: 'app', password: 'pw' }, ['pool_mode = transaction']);
  const connection = `postgres://app:pw@127.0.0.1:${port}/postgres`;
  expect(await runTask(ws, { sql: { connection, query: 'select $1::jsonb as list', params: [[1, 2]] } })).toMatchObject(
    {
      reason: null,
      output: { rows: [{ list: [1, 2] }] },
    },
  );
});
