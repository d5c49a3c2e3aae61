import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { hasCluster, runningCluster, startCluster } from '@belfry/db/cluster';
import { type Flags, readConfig } from './config';
import { createDataDir, KEY_FILE, requireCluster } from './storage';

/** A backup is a tar archive of this file, in pg_dump's custom format, and of the key if the data folder keeps it. */
const DUMP_FILE = 'database.dump';

/** PG* variables are meant for other databases. PGHOSTADDR or PGSERVICE would lead pg_dump and pg_restore to one. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('PG')));

const run = (program: string, args: string[]) =>
  promisify(execFile)(program, args, { env }).catch((error) => {
    throw new Error(error.stderr?.trim() || error.message);
  });

function privateDataDir(flags: Flags): string {
  const { databaseUrl, dataDir } = readConfig(flags);
  if (databaseUrl) throw new Error('DATABASE_URL is set. Use pg_dump and pg_restore for a database of your own.');
  return dataDir;
}

/** Work happens beside its result, which then gets its name in one step or not at all. */
async function withScratch(parent: string, work: (scratch: string) => Promise<void>) {
  const scratch = mkdtempSync(join(parent, '.belfry-'));
  await work(scratch).finally(() => rmSync(scratch, { recursive: true, force: true }));
}

export async function backup(file: string, flags: Flags): Promise<void> {
  const dataDir = privateDataDir(flags);
  const target = resolve(file);
  requireCluster(dataDir);
  if (!existsSync(dirname(target))) throw new Error(`There is no folder ${dirname(target)}.`);
  if (existsSync(target)) throw new Error(`${target} exists already. Choose another name.`);
  const hasKey = existsSync(join(dataDir, KEY_FILE));

  await withScratch(dirname(target), async (scratch) => {
    const cluster = (await runningCluster(dataDir)) ?? (await startCluster(dataDir));
    const dump = ['--format=custom', `--file=${join(scratch, DUMP_FILE)}`, `--dbname=${cluster.url}`];
    await run(cluster.program('pg_dump'), dump).finally(cluster.stop);
    if (hasKey) copyFileSync(join(dataDir, KEY_FILE), join(scratch, KEY_FILE));
    const archive = join(scratch, 'backup.tar');
    writeFileSync(archive, '', { mode: 0o600 });
    await run('tar', ['-cf', archive, '-C', scratch, DUMP_FILE, ...(hasKey ? [KEY_FILE] : [])]);
    writeFileSync(archive, '', { flag: 'a', flush: true });
    renameSync(archive, target);
  });
  console.log(
    `Wrote ${target}. ${hasKey ? 'It holds the key to your secrets, so keep it safe.' : 'It is of use only with your BELFRY_SECRET_KEY.'}`,
  );
}

export async function restore(file: string, flags: Flags): Promise<void> {
  const dataDir = privateDataDir(flags);
  if (!existsSync(file)) throw new Error(`There is no file ${resolve(file)}.`);
  createDataDir(dataDir);
  if (hasCluster(dataDir) || existsSync(join(dataDir, KEY_FILE))) {
    throw new Error(`${dataDir} already holds Belfry's data. Restore into an empty --data-dir.`);
  }

  await withScratch(dataDir, async (scratch) => {
    const damaged = (error: Error) => {
      throw new Error(`${file} is not a whole Belfry backup: ${error.message}`);
    };
    await run('tar', ['-xf', resolve(file), '-C', scratch, '--no-same-owner']).catch(damaged);
    const cluster = await startCluster(scratch);
    // Belfry grants its privileges again when it starts.
    const load = ['--no-owner', '--no-privileges', '--single-transaction', `--dbname=${cluster.url}`];
    await run(cluster.program('pg_restore'), [...load, join(scratch, DUMP_FILE)])
      .catch(damaged)
      .finally(cluster.stop);
    for (const name of [KEY_FILE, 'postgres']) {
      if (readdirSync(scratch).includes(name)) renameSync(join(scratch, name), join(dataDir, name));
    }
  });
  console.log(`Restored into ${dataDir}. Start it with: belfry start --data-dir ${JSON.stringify(dataDir)}`);
}
