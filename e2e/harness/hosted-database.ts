import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { startCluster } from '@belfry/db/cluster';
import postgres from 'postgres';
import { unprivilegedUser } from '../../db/src/cluster/folder';
import { findProgram } from '../../scripts/programs.mjs';
import { atEnd } from './cleanup';
import { scratchFolder } from './process';

/** Under root, PostgreSQL and PgBouncer run as another user. */
const serverUser = unprivilegedUser();

/** A port on loopback that nothing listens on. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Writes a file that only the server may read. */
function serverFile(text: string) {
  const folder = scratchFolder();
  chmodSync(folder, 0o755);
  const path = join(folder, 'file');
  writeFileSync(path, text, { mode: 0o600 });
  if (serverUser) chownSync(path, serverUser.uid, serverUser.gid);
  return path;
}

/** A cluster of its own on a TCP port, with TLS, as a provider runs one. `hba` holds the lines of pg_hba.conf for TCP. */
export async function hostedCluster({ certificate, root, hba }: { certificate: string; root: string; hba: string[] }) {
  const port = await freePort();
  const pem = serverFile(readFileSync(certificate, 'utf8'));
  const cluster = await startCluster(scratchFolder(), {
    durable: false,
    config: {
      listen_addresses: '127.0.0.1',
      port,
      ssl: 'on',
      ssl_cert_file: pem,
      ssl_key_file: pem,
      ssl_ca_file: serverFile(readFileSync(root, 'utf8')),
      hba_file: serverFile(['local all all trust', ...hba].join('\n')),
    },
  });
  atEnd(cluster.stop);
  return {
    port,
    socketFolder: new URL(cluster.url).searchParams.get('host') ?? '',
    program: cluster.program,
    /** Runs each statement as the superuser, and returns the rows of the last. */
    async administer(statements: string[], database = 'postgres') {
      const sql = postgres(cluster.url, { port, database, max: 1, onnotice: () => {} });
      let rows: unknown[] = [];
      for (const statement of statements) rows = [...(await sql.unsafe(statement))];
      await sql.end();
      return rows;
    },
  };
}

/** Starts PgBouncer in front of a cluster, for one user, and returns its port. `settings` are lines of its configuration. */
export async function pgBouncer(serverPort: number, login: { user: string; password: string }, settings: string[]) {
  const port = await freePort();
  const config = [
    '[databases]',
    `* = host=127.0.0.1 port=${serverPort}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    `auth_file = ${serverFile(`"${login.user}" "${login.password}"\n`)}`,
    ...settings,
  ];
  const child = spawn(findProgram('pgbouncer') ?? 'pgbouncer', [serverFile(config.join('\n'))], { ...serverUser });
  atEnd(() => void child.kill('SIGKILL'));
  await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (text) => {
      log += text;
      if (log.includes('process up')) resolve(null);
    });
    child.on('error', reject).on('exit', () => reject(new Error(`PgBouncer did not start:\n${log}`)));
  });
  return port;
}
