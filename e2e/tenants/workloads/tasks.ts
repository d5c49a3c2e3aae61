import { setTimeout as sleep } from 'node:timers/promises';
import { databaseProxy } from '../../doubles/database-proxy';
import { createDatabase } from '../../harness/database';
import { outsideWorker, saveQueue, setSecret } from '../../harness/tasks';
import { callTo, serve, siteWith, type Tenant, tasksOf } from '../tenant';
import type { Load, Workload } from '../workload';

/** Just under 1 MB as JSON. */
const ORDERS = Array.from({ length: 10_000 }, (_, id) => ({
  id,
  customer: `Customer ${id}`,
  total: id + 0.25,
  paid: id % 2 === 0,
  tags: ['web', 'standard'],
}));

const RETRY = { times: 2, delay: '1s' };

/** Starts so many runs of a job, all of which should succeed. */
async function running({ workspace, startRuns, succeeded }: Tenant, runs: number, tasks: object): Promise<Load> {
  await workspace.saveJob({ name: 'work', tasks });
  let started = 0;
  return {
    async start() {
      started = await startRuns('work', runs);
    },
    progress: () => succeeded(started),
  };
}

/** The database shares its cluster with Belfry's, so the queries take few connections. */
async function querying(tenant: Tenant, query: string) {
  const { url: connection } = await databaseProxy(await createDatabase({ template: 'template0' }));
  await saveQueue(tenant.workspace, { name: 'default', limit: 10 });
  const tasks = tasksOf(tenant.size(20, 2), () => ({ sql: { connection, query }, retry: RETRY }));
  return running(tenant, tenant.size(10, 1), tasks);
}

export const tasks: Workload[] = [
  {
    name: 'large-answers',
    what: 'Runs 2,000 `http` tasks that each get 1 MB of JSON',
    async setUp(tenant) {
      const task = callTo(await siteWith(ORDERS));
      return running(
        tenant,
        tenant.size(10, 2),
        tasksOf(tenant.size(200, 5), () => task),
      );
    },
  },
  {
    name: 'slow-answers',
    what: 'Runs 200 `http` tasks whose site sends 900 KB, and the rest 5 s later',
    async setUp(tenant) {
      const start = Buffer.alloc(900_000, 'x');
      const url = await serve(async (_, response) => {
        response.write(start);
        await sleep(tenant.size(5000, 10));
        response.end('end');
      });
      return running(
        tenant,
        1,
        tasksOf(tenant.size(200, 2), () => callTo(url)),
      );
    },
  },
  {
    name: 'large-requests',
    what: 'Runs 1,000 `http` tasks that each send 2 MB',
    async setUp(tenant) {
      const url = await serve((request, response) => request.resume().on('end', () => response.end()));
      const orders = '${{ tasks.source.output.body }}';
      const send = { needs: ['source'], http: { url, body: { orders, again: orders } }, retry: RETRY };
      const source = callTo(await siteWith(ORDERS));
      return running(tenant, tenant.size(5, 1), { source, ...tasksOf(tenant.size(200, 2), () => send) });
    },
  },
  {
    name: 'many-rows',
    what: 'Runs 200 `sql` tasks that each select 80,000 rows',
    setUp: (tenant) => querying(tenant, `select generate_series(1, ${tenant.size(80_000, 5000)}) as n`),
  },
  {
    name: 'many-notices',
    what: 'Runs 200 `sql` tasks that each raise 20,000 notices',
    setUp: (tenant) =>
      querying(
        tenant,
        `do $$ begin for n in 1..${tenant.size(20_000, 500)} loop raise notice 'row %', n; end loop; end $$`,
      ),
  },
  {
    name: 'loud-worker',
    what: 'Has an outside worker send 32 logs of 20 MB, each with a secret on every line',
    async setUp(tenant) {
      await setSecret(tenant.workspace, 'KEY', 'a-key-of-ours');
      await outsideWorker(tenant.workspace, tenant.server.url, { slots: 16 });
      const shell = `(yes 'Connected with a-key-of-ours' || true) | head -c ${tenant.size(20_000_000, 300_000)}`;
      return running(
        tenant,
        1,
        tasksOf(tenant.size(32, 2), () => ({ shell })),
      );
    },
  },
  {
    name: 'many-queues',
    what: 'Leaves 100,000 tasks ready in 10,000 queues, and runs others through 200 queues with a limit',
    async setUp(tenant) {
      const { workspace, size, send, startRuns } = tenant;
      const task = callTo(await siteWith(null));
      const limited = size(200, 3);
      for (let n = 0; n < limited; n++)
        await send(() => saveQueue(workspace, { name: `limited-${n}`, limit: 1, servedBy: 'BUILT_IN' }));
      await workspace.saveJob({
        name: 'wait',
        tasks: tasksOf(size(10_000, 150), (n) => ({ ...task, queue: `q${n}` })),
      });
      await startRuns('wait', size(10, 1), 1);
      return running(
        tenant,
        size(20, 2),
        tasksOf(limited, (n) => ({ ...task, queue: `limited-${n}` })),
      );
    },
  },
];
