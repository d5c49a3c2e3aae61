import pg from 'pg';
import postgres from 'postgres';
import { type Connector, createConnector } from './connector';
import type { SessionSettings } from './session';

/** A postgres.js pool on the connector's sockets. */
export function createPool(
  connector: Connector,
  settings: SessionSettings,
  options: postgres.Options<Record<string, never>>,
): postgres.Sql {
  return postgres({
    socket: () => connector.socket(settings),
    onparameter: connector.settingChanged,
    onnotice: () => {},
    connect_timeout: connector.connectTimeoutMs / 1000,
    // These two only appear in the driver's error messages.
    host: [connector.servers.map(({ host }) => host).join()],
    port: connector.servers[0]?.port,
    // The connector does the login. Left out, these would be read from PG* variables.
    ssl: false,
    channel_binding: 'disable',
    require_auth: 'none',
    target_session_attrs: 'any',
    ...options,
  });
}

/** Agenda only works with the `pg` driver, so it has a pool of its own. Its table lies in the schema `agenda`. */
export function agendaPool(url: string, onError: (error: unknown) => void): pg.Pool {
  const connector = createConnector(url);
  const pool = new pg.Pool({
    stream: () => connector.socket({ search_path: 'agenda', synchronous_commit: 'off' }),
    ssl: false,
    sslnegotiation: 'postgres',
    max: 2,
    connectionTimeoutMillis: connector.connectTimeoutMs,
    query_timeout: 10_000,
  });
  // An error that nothing listens for would end the process.
  return pool.on('error', onError).on('connect', (client) => {
    client.on('error', onError);
    client.connection.on('parameterStatus', (status) =>
      connector.settingChanged(status.parameterName, status.parameterValue),
    );
  });
}
