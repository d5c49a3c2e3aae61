import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import postgres from 'postgres';
import { afterAll, expect, test, vi } from 'vitest';
import { migrate } from '../migrate';
import { runningCluster, startCluster } from './index';

// Only its owner may enter it, and it is far too long for a socket.
const parent = mkdtempSync(join(tmpdir(), 'belfry-cluster-'));
const dataDir = join(parent, "it's a long path ".repeat(8), 'データ');
afterAll(() => rmSync(parent, { recursive: true, force: true }));

async function ask(url: string, query: string) {
  const sql = postgres(url, { max: 1 });
  return [...(await sql.unsafe(query).finally(() => sql.end()))];
}

test('the cluster is durable, UTF-8, off the network, and for one Belfry at a time', async () => {
  const cluster = await startCluster(dataDir);
  await ask(cluster.url, `create table kept as select lower('ÄÖ') as word`);
  expect(
    await ask(
      cluster.url,
      `select setting from pg_settings where name in ('fsync', 'listen_addresses', 'server_encoding') order by name`,
    ),
  ).toEqual([{ setting: 'on' }, { setting: '' }, { setting: 'UTF8' }]);
  await expect(startCluster(dataDir)).rejects.toThrow('Another Belfry is using');
  await cluster.stop();
  expect(await runningCluster(dataDir)).toBeUndefined();
});

test('of two starts at once, one runs and the other says why not, on an empty folder and on a used one', async () => {
  const contested = join(parent, 'contested');
  for (const _ of ['empty', 'used']) {
    const starts = await Promise.allSettled([1, 2].map(() => startCluster(contested, { durable: false })));
    const [cluster, ...others] = starts.flatMap((start) => start.value ?? []);
    expect(others).toEqual([]);
    expect(starts.flatMap((start) => start.reason?.message ?? [])).toEqual([
      expect.stringContaining('Another Belfry is using'),
    ]);
    expect(await ask(cluster.url, 'select 1 as one')).toEqual([{ one: 1 }]);
    await cluster.stop();
    expect(readdirSync(join(contested, 'postgres')).sort()).toEqual(['data', 'postgres.log']);
  }
});

test('it stops when its owner is killed, and starts again with its data', async () => {
  const script = `import { startCluster } from '@belfry/db/cluster'; console.log(await startCluster(process.argv[1]))`;
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script, dataDir]);
  await once(owner.stdout, 'data');
  owner.kill('SIGKILL');
  const cluster = await startCluster(dataDir);
  expect(await ask(cluster.url, 'table kept')).toEqual([{ word: 'äö' }]);
  await cluster.stop();
});

test('it comes back at the same address if PostgreSQL ends', async () => {
  const cluster = await startCluster(dataDir);
  const pidOfServer = () => Number.parseInt(readFileSync(join(dataDir, 'postgres/data/postmaster.pid'), 'utf8'), 10);
  const first = pidOfServer();
  process.kill(first, 'SIGQUIT');
  await vi.waitFor(() => expect(pidOfServer()).not.toBe(first), 30_000);
  await vi.waitFor(() => ask(cluster.url, 'table kept'), 30_000);
  await cluster.stop();
});

test('servers migrate at once, on two databases, as an owner who is no superuser', async () => {
  const cluster = await startCluster(dataDir, { durable: false });
  await ask(cluster.url, 'create role owner login createrole');
  const urls = ['one', 'two'].map((name) =>
    cluster.url.replace('belfry@', 'owner@').replace('/postgres?', `/${name}?`),
  );
  for (const name of ['one', 'two']) await ask(cluster.url, `create database ${name} owner owner`);
  await Promise.all([...urls, ...urls].map(migrate));
  for (const url of urls) {
    expect(await ask(url, 'set role belfry_tenant; select from events')).toHaveLength(2);
    await expect(ask(url, 'set role belfry_tenant; select from last_commits')).rejects.toThrow('permission denied');
  }
  await cluster.stop();
});
