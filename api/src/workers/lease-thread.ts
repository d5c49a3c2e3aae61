import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import type postgres from 'postgres';
import { pulse } from './pulse';
import { heartbeatInterval } from './timing';

// Renews the built-in worker's lease whenever the main thread is late in doing so.

export interface LeaseThreadData {
  databaseUrl: string;
  workerId: string;
  leaseMs: number;
  alive: SharedArrayBuffer;
  renewed: SharedArrayBuffer;
}

/** A main thread that has done nothing for this many leases counts as hung, and its lease is left to run out. */
const HUNG_AFTER_LEASES = 2;

const { databaseUrl, workerId, leaseMs, ...shared }: LeaseThreadData = workerData;
const [alive, renewed] = [pulse(shared.alive), pulse(shared.renewed)];
const interval = heartbeatInterval(leaseMs);
let sql: postgres.Sql | undefined;

async function renew() {
  // Most servers never need the driver or its connection here.
  sql ??= (await import('@belfry/db')).connect(databaseUrl).ownConnection();
  const { count } = await sql`update workers set seen_at = now() where id = ${workerId} and state = 'ONLINE'`;
  if (count > 0) renewed.beat();
}

for (;;) {
  await sleep(interval / 4);
  const isNeeded = renewed.sinceMs() > 1.25 * interval && alive.sinceMs() < HUNG_AFTER_LEASES * leaseMs;
  // The main thread reports trouble with the database.
  if (isNeeded) await renew().catch(() => {});
}
