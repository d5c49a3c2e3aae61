import { isIP } from 'node:net';
import { type ConnectionParameters, oneOf, parseConnectionString } from './parameters';
import { tlsAttempts } from './tls';

const CONNECT_TIMEOUT_SECONDS = 5;
const KEEP_ALIVE_SECONDS = 60;
const AUTH_METHODS = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];

export interface Server {
  /** A name, an IP address, or the folder of a Unix socket. */
  host: string;
  /** The IP address to use in place of looking up `host`. */
  address?: string;
  port: number;
}

export type Target = ReturnType<typeof readTarget>;

function serversOf({ host, hostaddr, port }: ConnectionParameters): Server[] {
  const [hosts = [], addresses = [], ports = []] = [host, hostaddr, port].map((list) => (list ? list.split(',') : []));
  const count = Math.max(hosts.length, addresses.length, 1);
  if ([hosts, addresses, ports.length > 1 ? ports : []].some(({ length }) => length > 0 && length !== count)) {
    throw new Error('needs as many ports and addresses as it has hosts');
  }
  if (ports.some((each) => each && !(/^\d+$/.test(each) && Number(each) >= 1 && Number(each) <= 65_535))) {
    throw new Error('has a port that is not a number from 1 to 65535. In a password, write / as %2F');
  }
  if (addresses.some((address) => address && !isIP(address))) throw new Error('needs hostaddr to be an IP address');
  return Array.from({ length: count }, (_, index) => ({
    host: hosts[index] || addresses[index] || 'localhost',
    address: addresses[index] || undefined,
    port: Number(ports[ports.length > 1 ? index : 0] || 5432),
  }));
}

/** The ways to authenticate that `require_auth` and `channel_binding` leave to the server. */
function authMethodsOf({ require_auth, channel_binding }: ConnectionParameters): string[] {
  const listed = require_auth ? require_auth.split(',') : AUTH_METHODS;
  const negated = listed.every((method) => method.startsWith('!'));
  const names = negated ? listed.map((method) => method.slice(1)) : listed;
  if (names.some((name) => !AUTH_METHODS.includes(name))) {
    throw new Error(`needs require_auth to list some of: ${AUTH_METHODS.join(', ')}`);
  }
  const allowed = AUTH_METHODS.filter((method) => names.includes(method) !== negated);
  return channel_binding === 'require' ? allowed.filter((method) => method === 'scram-sha-256') : allowed;
}

/** A number of seconds. libpq takes 0 for "no limit of my own", which here means the default. */
function seconds(parameters: ConnectionParameters, name: keyof ConnectionParameters, otherwise: number): number {
  const value = Number(parameters[name] || 0);
  if (!Number.isInteger(value)) throw new Error(`needs ${name} to be a whole number of seconds`);
  return value > 0 ? value : otherwise;
}

/** Where and how to connect, by libpq's rules. Throws if the string is wrong in a way that shows without connecting. */
export function readTarget(url: string) {
  const parameters = parseConnectionString(url);
  const servers = serversOf(parameters);
  // Belfry writes, so whichever of these is given, it settles only on a writable server.
  oneOf(parameters, 'target_session_attrs', ['any', 'read-write', 'primary']);
  oneOf(parameters, 'gssencmode', ['disable', 'prefer']);
  const sslnegotiation = oneOf(parameters, 'sslnegotiation', ['postgres', 'direct']) ?? 'postgres';
  const mayBePlain = servers.flatMap(({ host }) => tlsAttempts(parameters, host)).includes(false);
  if (sslnegotiation === 'direct' && mayBePlain) {
    throw new Error('needs sslmode to be require or stronger, since sslnegotiation is direct');
  }
  const user = parameters.user ?? '';
  return {
    parameters,
    servers,
    user,
    database: parameters.dbname || user,
    sslnegotiation,
    channelBinding: oneOf(parameters, 'channel_binding', ['disable', 'prefer', 'require']) ?? 'prefer',
    authMethods: authMethodsOf(parameters),
    /** For each address. */
    connectTimeoutMs: seconds(parameters, 'connect_timeout', CONNECT_TIMEOUT_SECONDS) * 1000,
    keepAliveMs: seconds(parameters, 'keepalives_idle', KEEP_ALIVE_SECONDS) * 1000,
  };
}
