import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '@belfry/db/cluster';
import postgres from 'postgres';
import { atEnd } from './cleanup';
import { scratchFolder } from './process';
import { until } from './until';

/** Starts a read-only standby that streams from the cluster in `dataDir`, and returns its URL. */
export async function standbyOf(primary: Cluster, dataDir: string): Promise<string> {
  const url = new URL(primary.url);
  const folder = scratchFolder();
  const { uid, gid } = statSync(join(dataDir, 'postgres/data'));
  const source = ['--host', url.searchParams.get('host') ?? '', '--port', url.port, '--username', url.username];
  execFileSync(primary.program('pg_basebackup'), [...source, '-D', folder, '-R', '--checkpoint=fast', '--no-sync']);
  execFileSync('chown', ['-R', `${uid}:${gid}`, folder]);
  const settings = ['--listen_addresses=', `--port=${url.port}`, `--unix_socket_directories=${folder}`, '--fsync=off'];
  const server = spawn(primary.program('postgres'), ['-D', folder, ...settings], {
    uid,
    gid,
    cwd: '/',
    stdio: 'ignore',
  });
  const exited = once(server, 'exit');
  atEnd(() => server.kill('SIGQUIT') && exited);

  url.searchParams.set('host', folder);
  const sql = postgres({ host: folder, port: Number(url.port), user: url.username, database: 'postgres', max: 1 });
  await until(async () => (await sql`select pg_is_in_recovery() as standby`)[0]?.standby);
  await sql.end();
  return url.href;
}
