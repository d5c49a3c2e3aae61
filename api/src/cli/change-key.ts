import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, migrate } from '@belfry/db';
import { resealAll } from '../upkeep/reseal';
import { randomSecret } from '../workspaces/secrets/vault';
import { type Config, type Flags, readConfig } from './config';
import { KEY_FILE, openStorage, requireCluster } from './storage';

async function reseal(config: Config, newKey: () => string) {
  const storage = await openStorage(config);
  const database = connect(storage.databaseUrl);
  try {
    await migrate(storage.databaseUrl);
    return await resealAll(database, storage.secretKey, newKey());
  } finally {
    await database.close();
    await storage.close();
  }
}

/** The new key is on disk before anything is encrypted with it, so a command that was interrupted can be run again. */
async function changeKeyFile(config: Config) {
  const file = join(config.dataDir, KEY_FILE);
  const pending = `${file}.new`;
  const count = await reseal(config, () => {
    if (!existsSync(pending)) writeFileSync(pending, `${randomSecret()}\n`, { mode: 0o600, flush: true });
    return readFileSync(pending, 'utf8').trim();
  });
  renameSync(pending, file);
  console.log(`Encrypted ${count} values with a new key, which is in ${file}.`);
}

export async function changeKey(flags: Flags): Promise<void> {
  const config = readConfig(flags);
  const given = process.env.BELFRY_NEW_SECRET_KEY?.trim() || undefined;
  if (!config.databaseUrl) requireCluster(config.dataDir);
  if (!config.secretKey && !given) return changeKeyFile(config);
  if (!given || given.length < 32) {
    throw new Error('BELFRY_NEW_SECRET_KEY must have 32 characters or more. To make one, run: openssl rand -hex 32');
  }
  const count = await reseal(config, () => given);
  console.log(`Encrypted ${count} values with the new key. From now on, start Belfry with it as BELFRY_SECRET_KEY.`);
}
