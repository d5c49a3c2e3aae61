import { rmSync, writeFileSync } from 'node:fs';
import { workers } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { holdingEndpoint } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { belfryProcess, scratchFolder } from '../../harness/process';
import { endOf, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const LEASE_MS = 2500;
const folder = scratchFolder();
const flag = `${folder}/stall`;
/** On SIGUSR2, the server's main thread does nothing for as long as the flag is there. */
writeFileSync(
  `${folder}/stall.cjs`,
  `process.on('SIGUSR2', () => {
    const nothing = new Int32Array(new SharedArrayBuffer(4));
    while (require('node:fs').existsSync(${JSON.stringify(flag)})) Atomics.wait(nothing, 0, 0, 20);
  });`,
);
const other = await testBelfry({ settings: { slots: 0, leaseMs: LEASE_MS } });
const stalling = await belfryProcess({
  databaseUrl: other.databaseUrl,
  env: { BELFRY_LEASE: `${LEASE_MS}ms`, NODE_OPTIONS: `--require ${folder}/stall.cjs` },
});
const ws = await other.workspace();

/** Starts a task that would be stopped if its server took itself for cut off, and then stalls that server. */
async function stallWithTask() {
  const endpoint = await holdingEndpoint();
  const run = await startTasks(ws, { only: { http: { url: endpoint.url }, retry: { times: 1, delay: '1h' } } });
  await endpoint.untilHeld(1);
  writeFileSync(flag, '');
  stalling.child.kill('SIGUSR2');
  return { run, endpoint };
}

test('a server that stalls for longer than its lease keeps its tasks', async () => {
  const { run, endpoint } = await stallWithTask();
  const { db } = other.app.database;
  const [start] = await db.execute<{ at: string }>(sql`select now()::text as at`);
  const pastTheLease = sql`${start?.at}::timestamptz + ${LEASE_MS * 1.3} * interval '1 millisecond'`;
  await until(() => db.$count(workers, and(eq(workers.slots, 0), gt(workers.seenAt, pastTheLease))));
  rmSync(flag);
  await fetch(`${stalling.url}/healthz`);
  endpoint.open();
  expect((await ws.run(run)).tasks[0].reason).toBeNull();
  expect(await endOf(ws, run)).toMatchObject({ state: 'SUCCESS', attemptCount: 1 });
});

test('a server that hangs loses them', async () => {
  const { run } = await stallWithTask();
  await expect.poll(async () => (await ws.run(run)).tasks[0].reason).toContain('was lost');
});
