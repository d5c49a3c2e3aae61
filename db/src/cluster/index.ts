import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterFolder, clusterFolder } from './folder';

export interface Cluster {
  url: string;
  /** The path of one of this cluster's programs, such as `pg_dump`. */
  program(name: string): string;
  stop(): Promise<void>;
}

interface ClusterOptions {
  /** False for a throwaway cluster, which then never waits for the disk. */
  durable?: boolean;
  /** Further PostgreSQL settings. */
  config?: Record<string, string | number>;
}

/** Runs PostgreSQL, and stops it when standard input closes. That happens whenever Belfry exits, even after `kill -9`. */
const SUPERVISOR_SCRIPT = `
sockets=$1; shift; exec 4<&0
"$@" 4<&- & server=$!
(read -r _ <&4; while kill -INT $server 2>/dev/null; do sleep 1; done) & watcher=$!
wait $server; kill $watcher; rmdir "$sockets"`;

/** With no address to listen on, it only names the socket. */
const PORT = 5432;

const urlOf = (socketDir: string, port: string | number) =>
  `postgres://belfry@localhost:${port}/postgres?host=${socketDir}`;

export const hasCluster = (dataDir: string) => existsSync(join(dataDir, 'postgres/data'));

/** The cluster that another process is running in `dataDir`, if any. Stopping it is left to that process. */
export async function runningCluster(dataDir: string): Promise<Cluster | undefined> {
  const { server, program } = clusterFolder(dataDir);
  const running = await server();
  return running?.ready ? { url: urlOf(running.socketDir, running.port), program, stop: async () => {} } : undefined;
}

const inUse = ({ home }: ClusterFolder) =>
  new Error(`Another Belfry is using ${home}. Stop it, or give this one its own --data-dir.`);

/** Of two starts at once, PostgreSQL's lock file lets one through, and that one's socket appears a moment later. */
async function failureToStart(folder: ClusterFolder) {
  const log = folder.log();
  for (let tries = 0; log.includes('lock file "postmaster.pid"') && tries < 100; tries++) {
    if (await folder.server()) return inUse(folder);
    await sleep(50);
  }
  return new Error(`PostgreSQL did not start:\n${log}`);
}

/** Waits for the cluster of a Belfry that was just killed to stop. One that stays ready belongs to a running Belfry. */
async function waitUntilFree(folder: ClusterFolder) {
  const since = Date.now();
  for (let server = await folder.server(); server; server = await folder.server()) {
    if (Date.now() - since > (server.ready ? 2000 : 120_000)) {
      throw inUse(folder);
    }
    await sleep(25);
  }
}

/** Runs a PostgreSQL of Belfry's own in `dataDir`, which only this user can reach, and only by its socket. */
export async function startCluster(dataDir: string, { durable = true, config }: ClusterOptions = {}): Promise<Cluster> {
  const folder = clusterFolder(dataDir);
  if (!hasCluster(dataDir)) await folder.create(durable);
  await waitUntilFree(folder);

  // A socket's path is limited to about 100 bytes, and the data folder or TMPDIR may be too long for that.
  const socketDir = mkdtempSync('/tmp/belfry-');
  const flags = Object.entries({
    listen_addresses: '',
    port: PORT,
    unix_socket_directories: socketDir,
    max_wal_size: '2GB',
    log_checkpoints: 'off',
    log_error_verbosity: 'terse',
    log_min_error_statement: 'panic',
    ...(durable ? {} : { fsync: 'off', full_page_writes: 'off' }),
    ...config,
  }).map(([name, value]) => `--${name}=${value}`);

  function launch() {
    folder.giveToPostgres(socketDir);
    const command = [folder.program('postgres'), '-D', folder.dataPath, ...flags];
    // Detached, so that Ctrl-C reaches only Belfry, which needs its database to finish what it has in hand.
    const child = folder.run('/bin/sh', ['-c', SUPERVISOR_SCRIPT, 'belfry-postgres', socketDir, ...command], {
      detached: true,
    });
    return { child, exited: once(child, 'exit') };
  }

  let current = launch();
  for (;;) {
    const server = await folder.server();
    if (server?.ready && server.socketDir === socketDir) break;
    if (await Promise.race([current.exited, sleep(10)])) throw await failureToStart(folder);
  }

  let stopping = false;
  async function restartOnExit() {
    while (await current.exited) {
      await sleep(1000, undefined, { ref: false });
      if (stopping) return;
      rmSync(socketDir, { recursive: true, force: true });
      mkdirSync(socketDir, { mode: 0o700 });
      current = launch();
    }
  }
  void restartOnExit();

  return {
    url: urlOf(socketDir, config?.port ?? PORT),
    program: folder.program,
    async stop() {
      stopping = true;
      current.child.stdin?.end();
      await current.exited;
    },
  };
}
