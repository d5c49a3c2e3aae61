import { unescape as percentDecode } from 'node:querystring';

/** libpq's connection parameters, each with the environment variable that gives its default. */
export const VARIABLES = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  service: 'PGSERVICE',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  fallback_application_name: undefined,
  connect_timeout: 'PGCONNECT_TIMEOUT',
  keepalives: undefined,
  keepalives_idle: undefined,
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  gssencmode: 'PGGSSENCMODE',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  sslcrl: 'PGSSLCRL',
  sslcert: 'PGSSLCERT',
  sslcertmode: 'PGSSLCERTMODE',
  sslkey: 'PGSSLKEY',
  sslpassword: undefined,
  sslsni: 'PGSSLSNI',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
};

/** libpq knows these too. They change nothing for a client that speaks UTF-8 to the one writable server. */
const IGNORED = [
  ...['client_encoding', 'load_balance_hosts', 'sslcompression', 'krbsrvname', 'gsslib', 'gssdelegation'],
  ...['keepalives_interval', 'keepalives_count', 'tcp_user_timeout'],
];

export type ConnectionParameters = { [Name in keyof typeof VARIABLES]?: string };

/** Any `@` but the last belongs to the password. */
const URI = /^postgres(?:ql)?:\/\/(?:([^/@]*(?:@[^/?@]*)*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const HOST_AND_PORT = /^(?:\[(.*)]|([^:]*))(?::(.*))?$/s;
const KEYWORD_AND_VALUE = /(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s'\\])*))(?:\s+|$)/gsy;

/** Splits at the first `separator`. */
export function splitOnce(text: string, separator: string): [string, string] {
  const [before = '', ...after] = text.split(separator);
  return [before, after.join(separator)];
}

function entriesOfUri([, login = '', authority = '', dbname = '', query = '']: RegExpExecArray): [string, string][] {
  const [user, password] = splitOnce(login, ':');
  const servers = authority.split(',').map((server) => HOST_AND_PORT.exec(server) ?? []);
  const host = servers.map(([, bracketed, plain]) => bracketed ?? plain).join();
  const port = servers.map(([, , , port]) => port).join();
  return [
    ...Object.entries({ user, password, host, port, dbname }).filter(([, value]) => value),
    ...query
      .split('&')
      .flatMap((pair) => (pair ? [splitOnce(pair === 'ssl=true' ? 'sslmode=require' : pair, '=')] : [])),
  ].map(([name, value]) => [name, percentDecode(value)]);
}

function entriesOfKeywords(text: string): [string, string][] {
  const pairs = [...text.matchAll(KEYWORD_AND_VALUE)];
  if (pairs.map(([whole]) => whole).join('') !== text) {
    throw new Error('must be a URL such as postgres://user:password@host/belfry');
  }
  return pairs.map(([, name = '', quoted, bare = '']) => [name, (quoted ?? bare).replace(/\\(.)/gs, '$1')]);
}

/** Refuses an unknown name, as libpq does: a misspelt `sslmode` must not go unnoticed. */
export function knownParameters(entries: [string, string][]): ConnectionParameters {
  const used = entries.filter(([name]) => !IGNORED.includes(name));
  const unknown = used.find(([name]) => !Object.hasOwn(VARIABLES, name));
  if (unknown) {
    // Text that is not shaped like a name may be a piece of a password.
    const named = /^[a-z_]+$/i.test(unknown[0]) && unknown[1] ? `the parameter "${unknown[0]}"` : 'a parameter';
    throw new Error(`has ${named} that Belfry does not know. Give a server setting as options=-c%20name%3Dvalue`);
  }
  return Object.fromEntries(used);
}

/**
 * Reads a libpq connection string: a URL, or `keyword=value` pairs.
 * An error's message completes a sentence that starts with the string's name, and quotes none of its values.
 */
export function parseConnectionString(text: string): ConnectionParameters {
  const uri = URI.exec(text);
  return knownParameters(uri ? entriesOfUri(uri) : entriesOfKeywords(text));
}

/** The value of a parameter that has a fixed set of them, if it is given. */
export function oneOf<const Value extends string>(
  parameters: ConnectionParameters,
  name: keyof ConnectionParameters,
  values: Value[],
): Value | undefined {
  const value = values.find((each) => each === parameters[name]);
  if (parameters[name] && !value) throw new Error(`needs ${name} to be one of: ${values.join(', ')}`);
  return value;
}
