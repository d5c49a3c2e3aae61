import { lookup } from 'node:dns/promises';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { passwordFor } from './password';
import type { Server, Target } from './target';
import { tlsAttempts } from './tls';

/** Run-time settings of PostgreSQL, by name. */
export type SessionSettings = Record<string, string>;

/** What Belfry's statements assume. A server, a role or the URL's `options` may have other defaults. */
const ASSUMED_SETTINGS: SessionSettings = {
  // The migrations name this schema. By default, one named like the role would come first.
  search_path: 'public',
  client_encoding: 'UTF8',
  TimeZone: 'UTC',
  DateStyle: 'ISO, MDY',
  IntervalStyle: 'postgres',
  bytea_output: 'hex',
  extra_float_digits: '1',
  standard_conforming_strings: 'on',
  default_transaction_isolation: 'read committed',
  row_security: 'on',
  idle_session_timeout: '0',
};

/** pg_hba.conf has no line for this kind of connection, or the login failed. */
const NOT_AUTHORISED = /^28/;
const TOO_MANY_CONNECTIONS = '53300';
const READ_ONLY = 'the server is read-only';

/** A connection that has logged in to a writable server and has its settings. */
export interface Session {
  client: pg.Client;
  server: Required<Server>;
  /** The process id and the secret that a request to cancel must carry. */
  cancelKey: [number, number];
  /** The settings that the server has reported. */
  reported: Map<string, string>;
}

type Failure = Error & { code?: string; syscall?: string };

/** Enforces `require_auth` and `channel_binding`, which `pg` does not know. The returned check throws if they are not met. */
function watchAuthentication({ connection }: pg.Client, { authMethods, channelBinding }: Target) {
  let method = 'none';
  let canBind = false;
  connection.on('authenticationCleartextPassword', () => (method = 'password'));
  connection.on('authenticationMD5Password', () => (method = 'md5'));
  connection.on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
    method = 'scram-sha-256';
    canBind = mechanisms.includes('SCRAM-SHA-256-PLUS');
  });
  // A server that breaks off SCRAM has not proved that it knows the password.
  let completed = false;
  connection.on('authenticationSASLFinal', () => (completed = true));
  return (loggedIn: boolean) => {
    if (channelBinding === 'require' && !canBind) throw new Error('the server does not offer channel binding');
    if (!authMethods.includes(method)) throw new Error(`require_auth does not allow the server's method, "${method}"`);
    if (loggedIn && method === 'scram-sha-256' && !completed) throw new Error('the server broke off authentication');
  };
}

/** Settings are made by a statement, since poolers refuse or drop those that are sent with the login. */
async function applySettings(client: pg.Client, settings: SessionSettings) {
  const calls = Object.entries({ ...ASSUMED_SETTINGS, ...settings }).map(
    ([name, value]) => `set_config(${pg.escapeLiteral(name)}, ${pg.escapeLiteral(value)}, false)`,
  );
  const { rows } = await client.query(`select ${calls}, current_setting('transaction_read_only') as read_only`);
  if (rows[0].read_only === 'on') throw new Error(READ_ONLY);
}

async function logIn(
  target: Target,
  server: Required<Server>,
  ssl: ConnectionOptions | false,
  settings: SessionSettings,
) {
  const { parameters } = target;
  const client = new pg.Client({
    host: server.address,
    port: server.port,
    user: target.user,
    database: target.database,
    password: () => {
      checkAuthentication(false);
      return passwordFor(target, server);
    },
    ssl,
    sslnegotiation: ssl ? target.sslnegotiation : 'postgres',
    enableChannelBinding: Boolean(ssl) && target.channelBinding !== 'disable',
    application_name: parameters.application_name || parameters.fallback_application_name || 'belfry',
    keepAlive: parameters.keepalives !== '0',
    keepAliveInitialDelayMillis: target.keepAliveMs,
  });
  // Given as a setting, an empty value would make `pg` read PGOPTIONS.
  Object.assign(Reflect.get(client, 'connectionParameters'), { options: parameters.options });
  const checkAuthentication = watchAuthentication(client, target);
  const session: Session = { client, server, cancelKey: [0, 0], reported: new Map() };
  client.connection
    .on('backendKeyData', ({ processID, secretKey }) => (session.cancelKey = [processID, secretKey]))
    .on('parameterStatus', ({ parameterName, parameterValue }) => session.reported.set(parameterName, parameterValue));
  // Whatever is waiting for the connection fails with the same error.
  client.on('error', () => {});

  let timeout = new Error('no answer in time');
  const timer = setTimeout(() => client.connection.stream.destroy(timeout), target.connectTimeoutMs);
  try {
    await client.connect();
    checkAuthentication(true);
    timeout = new Error('logged in, but got no answer in time. If this is a pooler, its pool may be too small');
    await applySettings(client, settings);
    // A pooler repeats what its first server reported, which may have been read-only.
    session.reported.set('default_transaction_read_only', 'off');
    return session;
  } catch (error) {
    client.connection.stream.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Whether a server that failed in this way might accept the connection with TLS switched on or off. */
function dependsOnTls(failure: Failure): boolean {
  // PgBouncer refuses a connection without TLS as a protocol violation.
  if (failure instanceof pg.DatabaseError)
    return NOT_AUTHORISED.test(failure.code ?? '') || /SSL/.test(failure.message);
  return failure.syscall !== 'connect' && /SSL|TLS|certificate/i.test(`${failure.code} ${failure.message}`);
}

async function addressesOf({ host, address }: Server): Promise<string[]> {
  if (address || host.startsWith('/')) return [address ?? host];
  return (await lookup(host, { all: true })).map((found) => found.address);
}

/** postgres.js keeps its queries waiting for a while after the first two codes, and fails them at once after any other. */
function codeOf(failures: Failure[], { servers }: Target): string {
  if (failures.some(({ code }) => code === TOO_MANY_CONNECTIONS)) return TOO_MANY_CONNECTIONS;
  if (failures.some(({ message }) => /^Connection terminated/.test(message))) return 'CONNECTION_CLOSED';
  if (failures.some(({ code = '' }) => NOT_AUTHORISED.test(code))) return 'CONNECTION_DENIED';
  const readOnly = failures.filter(({ message }) => message === READ_ONLY);
  return readOnly.length === servers.length ? 'CONNECTION_READ_ONLY' : 'CONNECTION_FAILED';
}

/**
 * Tries each address of each server as libpq does, and returns the first that accepts writes. The `previous` one is
 * tried first, so that a dead server earlier in the list delays only one connection. The error says why each failed.
 */
export async function openSession(target: Target, settings: SessionSettings, previous?: Server): Promise<Session> {
  const failures = new Map<string, Failure>();
  const failed = ({ host, port }: Server, failure: Failure) =>
    failures.set(`${host}:${port}: ${failure.message}`, failure);
  const isPrevious = ({ host, port }: Server) => host === previous?.host && port === previous.port;

  for (const server of firstThose(isPrevious, target.servers)) {
    const addresses = await addressesOf(server).catch((failure) => void failed(server, failure));
    for (const address of firstThose((each) => each === previous?.address, addresses ?? [])) {
      for (const tls of tlsAttempts(target.parameters, server.host)) {
        try {
          return await logIn(target, { ...server, address }, tls, settings);
        } catch (error) {
          failed(server, error as Failure);
          if (!dependsOnTls(error as Failure)) break;
        }
      }
    }
  }
  throw Object.assign(new Error([...failures.keys()].join('; ')), { code: codeOf([...failures.values()], target) });
}

const firstThose = <Item>(wanted: (item: Item) => boolean, items: Item[]) =>
  items.toSorted((a, b) => Number(wanted(b)) - Number(wanted(a)));
