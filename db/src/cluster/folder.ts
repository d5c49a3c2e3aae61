import { type ChildProcess, type SpawnOptions, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  chownSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { findPostgres, HOW_TO_INSTALL_POSTGRES } from './programs.mjs';

/** Appending keeps two starts at once from writing over each other's lines. */
const TRUNCATE_AND_APPEND = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_APPEND;

/** PostgreSQL refuses to run as root, so root runs it as another user. */
export function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  for (const name of ['postgres', 'nobody']) {
    const id = (flag: string) => Number(spawnSync('id', [flag, name], { encoding: 'utf8' }).stdout);
    const uid = id('-u');
    if (uid) return { uid, gid: id('-g') };
  }
  throw new Error('PostgreSQL cannot run as root, and there is no user "postgres" or "nobody" to run it as.');
}

export type ClusterFolder = ReturnType<typeof clusterFolder>;

/** The private cluster's files within a data folder, and functions that run PostgreSQL's programs on them. */
export function clusterFolder(dataDir: string) {
  const home = resolve(dataDir, 'postgres');
  const read = (name: string) => {
    try {
      return readFileSync(join(home, name), 'utf8');
    } catch {
      return '';
    }
  };
  const major = Number(read('data/PG_VERSION')) || undefined;
  const bin = findPostgres(major);
  if (!bin) {
    throw new Error(
      major
        ? `The data in ${home} needs PostgreSQL ${major}, which is not installed.`
        : `PostgreSQL 15 or later is not installed. Set DATABASE_URL, or run: ${HOW_TO_INSTALL_POSTGRES}`,
    );
  }
  const user = unprivilegedUser();
  // That user may be unable to traverse the parent folders. On Linux, it reaches this one through an inherited
  // descriptor.
  const homeForPostgres = user && process.platform === 'linux' ? '/proc/self/fd/3' : home;

  const giveToPostgres = (path: string) => user && chownSync(path, user.uid, user.gid);
  const log = () => read('postgres.log').trim();

  function run(command: string, args: string[], options?: SpawnOptions): ChildProcess {
    const output = openSync(join(home, 'postgres.log'), TRUNCATE_AND_APPEND, 0o600);
    const folder = openSync(home, 'r');
    const env = { PATH: process.env.PATH, LC_ALL: 'C' };
    const child = spawn(command, args, { cwd: '/', env, stdio: ['pipe', output, output, folder], ...user, ...options });
    closeSync(output);
    closeSync(folder);
    return child;
  }

  return {
    home,
    dataPath: `${homeForPostgres}/data`,
    program: (name: string) => join(bin, name),
    giveToPostgres,
    run,
    log,

    /**
     * The running server, if any. postmaster.pid survives a crash and process ids are reused, so this tries the
     * socket.
     */
    async server() {
      const [, , , port = '', socketDir = '', , , status = ''] = read('data/postmaster.pid').split('\n');
      if (!socketDir) return undefined;
      const socket = connect(join(socketDir, `.s.PGSQL.${port}`));
      return once(socket, 'connect')
        .then(
          () => ({ socketDir, port, ready: status.trim() === 'ready' }),
          () => undefined,
        )
        .finally(() => socket.destroy());
    },

    /**
     * Creates the cluster under a temporary name and renames it once it is complete. An interrupted start then leaves
     * nothing in the way, and of two starts at once, the slower one uses the other's cluster.
     */
    async create(durable: boolean) {
      mkdirSync(home, { recursive: true, mode: 0o700 });
      giveToPostgres(home);
      const name = `new-${randomUUID()}`;
      const initdb = run(join(bin, 'initdb'), [
        `--pgdata=${homeForPostgres}/${name}`,
        ...['--username=belfry', '--auth-local=trust', '--auth-host=reject', '--encoding=UTF8', '--locale=C'],
        `--lc-ctype=${process.platform === 'darwin' ? 'en_US' : 'C'}.UTF-8`,
        ...(durable ? [] : ['--no-sync']),
      ]);
      const [code] = await once(initdb, 'exit');
      try {
        if (code !== 0) throw new Error(`PostgreSQL could not create a cluster in ${home}:\n${log()}`);
        renameSync(join(home, name), join(home, 'data'));
      } catch (error) {
        if (!existsSync(join(home, 'data'))) throw error;
      }
      // A folder that another start is still writing to may resist. That start removes it when it gets here.
      const unfinished = readdirSync(home).filter((each) => each.startsWith('new'));
      await Promise.allSettled(unfinished.map((each) => rm(join(home, each), { recursive: true, force: true })));
    },
  };
}
