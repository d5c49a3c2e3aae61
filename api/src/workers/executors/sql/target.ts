import { unescape as percentDecode } from 'node:querystring';
import { tlsAttempts } from '@belfry/db/tls';
import { messageOf } from '../../../runtime/errors';

const DIALECTS: Record<string, 'postgres' | 'mysql'> = {
  'postgres:': 'postgres',
  'postgresql:': 'postgres',
  'mysql:': 'mysql',
  'mariadb:': 'mysql',
};

/** Other drivers' names for libpq's modes. */
const TLS_SYNONYMS = new Map([
  ['disabled', 'disable'],
  ['false', 'disable'],
  ['allow', 'prefer'],
  ['preferred', 'prefer'],
  ['required', 'require'],
  ['true', 'verify-full'],
  ['verify-identity', 'verify-full'],
]);

const ROOT_OPTIONS = ['sslrootcert', 'ssl-ca'];
const FILE_OPTIONS = ['sslcert', 'sslkey', 'sslcrl', 'passfile', 'service', 'ssl-cert', 'ssl-key'];

function tlsOf(option: (name: string) => string | undefined, host: string) {
  const file = FILE_OPTIONS.find(option) ?? ROOT_OPTIONS.find((name) => option(name) && option(name) !== 'system');
  if (file) throw new Error(`The connection cannot use "${file}", since a sql task reads no files.`);
  const mode = (option('sslmode') ?? option('ssl-mode') ?? option('ssl'))?.toLowerCase().replace('_', '-');
  const sslrootcert = ROOT_OPTIONS.some(option) ? 'system' : undefined;
  try {
    const [first = false, second] = tlsAttempts({ sslmode: TLS_SYNONYMS.get(mode ?? '') ?? mode, sslrootcert }, host);
    return { tls: first, mayGoWithoutTls: second === false };
  } catch (error) {
    throw new Error(`The connection ${messageOf(error)}.`);
  }
}

export type SqlTarget = ReturnType<typeof parseTarget>;

/** Parses a connection URL. No setting comes from the worker's environment, and no error quotes the URL. */
export function parseTarget(text: string) {
  const url = URL.parse(text.trim());
  const dialect = url && DIALECTS[url.protocol];
  if (!url || !dialect) {
    throw new Error('The connection is not a URL such as postgres://user:password@host/database or mysql://…');
  }
  const options = new Map(Array.from(url.searchParams, ([name, value]) => [name.toLowerCase(), value]));
  const option = (name: string) => options.get(name);

  const host = option('host') ?? option('socket') ?? percentDecode(url.hostname).replace(/^\[(.*)]$/, '$1');
  const user = option('user') ?? percentDecode(url.username);
  if (!host || !user) throw new Error(`The connection names no ${host ? 'user' : 'host'}.`);
  const port = Number(option('port') ?? (url.port || (dialect === 'postgres' ? 5432 : 3306)));
  const socketPath = dialect === 'postgres' ? `${host}/.s.PGSQL.${port}` : host;

  return {
    dialect,
    host,
    port,
    socketPath: host.startsWith('/') ? socketPath : undefined,
    user,
    password: option('password') ?? percentDecode(url.password),
    database: option('dbname') ?? percentDecode(url.pathname.slice(1)),
    /** PostgreSQL's start-up options, such as a search path. */
    options: option('options'),
    ...tlsOf(option, host),
  };
}
