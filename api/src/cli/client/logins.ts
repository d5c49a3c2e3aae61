import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';

export interface Login {
  url: string;
  token: string;
  workspace: string;
}

export const LOGINS_FILE = join(envPaths('belfry', { suffix: '' }).config, 'logins.json');

/** One for each server, the latest first. */
export function readLogins(): Login[] {
  if (!existsSync(LOGINS_FILE)) return [];
  try {
    return [...JSON.parse(readFileSync(LOGINS_FILE, 'utf8'))];
  } catch {
    throw new Error(`${LOGINS_FILE} cannot be read. Delete it, and log in again.`);
  }
}

export function saveLogin(login: Login) {
  const logins = [login, ...readLogins().filter(({ url }) => url !== login.url)];
  const draft = `${LOGINS_FILE}.${process.pid}`;
  mkdirSync(dirname(LOGINS_FILE), { recursive: true, mode: 0o700 });
  writeFileSync(draft, JSON.stringify(logins, null, 2), { mode: 0o600 });
  renameSync(draft, LOGINS_FILE);
}
