import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasCluster, runningCluster, startCluster } from '@belfry/db/cluster';
import { messageOf } from '../runtime/errors';
import type { Config } from './config';

export const KEY_FILE = 'secret-key';

/** A key is made only along with the database: a new one would open nothing that is there. */
function ensureKeyFile(file: string, dataDir: string) {
  if (existsSync(file)) return;
  if (hasCluster(dataDir))
    throw new Error(`BELFRY_SECRET_KEY is required, since the key of this data is not in ${file}.`);
  try {
    writeFileSync(file, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flag: 'wx', flush: true });
  } catch (error) {
    // Another start may have made it in the meantime.
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

export function createDataDir(dataDir: string) {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Error(`--data-dir cannot be created: ${messageOf(error)}`);
  }
}

/** The database and its key: those that are configured, or else the private ones in the data folder. */
export async function openStorage({ databaseUrl, secretKey, dataDir }: Config) {
  if (databaseUrl && secretKey) return { databaseUrl, secretKey, close: async () => {} };
  createDataDir(dataDir);
  const keyFile = join(dataDir, KEY_FILE);
  if (!secretKey) ensureKeyFile(keyFile, dataDir);
  const cluster = await startCluster(dataDir);
  // Read only now, when a start that was making it at the same time has finished writing.
  const key = secretKey ?? readFileSync(keyFile, 'utf8').trim();
  return { databaseUrl: cluster.url, secretKey: key, close: cluster.stop };
}

export function requireCluster(dataDir: string) {
  if (!hasCluster(dataDir)) throw new Error(`There is no Belfry data in ${dataDir}. Name its folder with --data-dir.`);
}

/** The database of an existing installation, whether or not a server is running on it. */
export async function reachDatabase({ databaseUrl, dataDir }: Config) {
  if (databaseUrl) return { url: databaseUrl, stop: async () => {} };
  requireCluster(dataDir);
  return (await runningCluster(dataDir)) ?? startCluster(dataDir);
}
