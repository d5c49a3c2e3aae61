import { existsSync, readFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { type ConnectionParameters, knownParameters, parseConnectionString, splitOnce, VARIABLES } from './parameters';
import { readTarget } from './target';

/** The files in the home folder that libpq uses if they exist. */
const HOME_FILES = {
  passfile: '.pgpass',
  sslrootcert: '.postgresql/root.crt',
  sslcrl: '.postgresql/root.crl',
  sslcert: '.postgresql/postgresql.crt',
  sslkey: '.postgresql/postgresql.key',
};

/** Where builds of libpq look for a socket when no host is named. */
const SOCKET_FOLDERS = ['/var/run/postgresql', '/tmp'];

function readService(name: string, file: string): ConnectionParameters {
  const lines = (existsSync(file) ? readFileSync(file, 'utf8') : '').split('\n').map((line) => line.trim());
  const start = lines.indexOf(`[${name}]`);
  if (start < 0) throw new Error(`names a service that is not in ${file}`);
  const end = lines.findIndex((line, index) => index > start && line.startsWith('['));
  const section = lines.slice(start + 1, end < 0 ? undefined : end).filter((line) => line && !line.startsWith('#'));
  return knownParameters(section.map((line) => splitOnce(line, '=')));
}

/**
 * Checks a connection string, and returns it as a URL that also holds what libpq would add: first from its service,
 * then from `PG*` variables, then from the home folder. Nothing else in this package reads those, so they cannot
 * redirect a connection to the private cluster.
 */
export function completeDatabaseUrl(text: string, env: NodeJS.ProcessEnv): string {
  const home = env.HOME ?? homedir();
  const given = parseConnectionString(text);
  const service = given.service ?? env.PGSERVICE;
  const homeFiles = Object.entries(HOME_FILES).map(([name, file]) => [name, join(home, file)] as const);
  const variables = Object.entries(VARIABLES).map(([name, variable]) => [name, variable && env[variable]] as const);
  const parameters: ConnectionParameters = {
    ...Object.fromEntries(homeFiles.filter(([, path]) => existsSync(path))),
    ...Object.fromEntries(variables.filter(([, value]) => value)),
    ...(service ? readService(service, env.PGSERVICEFILE ?? join(home, '.pg_service.conf')) : {}),
    ...given,
  };
  parameters.user ||= userInfo().username;
  if (!parameters.host && !parameters.hostaddr) {
    parameters.host = SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${parameters.port || 5432}`));
  }
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    value ? `${name}=${encodeURIComponent(value)}` : [],
  );
  const url = `postgres:///?${pairs.join('&')}`;
  readTarget(url);
  return url;
}
