import pg from 'pg';

/** Agenda only works with the `pg` driver, so it has a pool of its own. Its table lies in the schema `agenda`. */
export function agendaPool(url: string, onError: (error: unknown) => void): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'belfry',
    options: '-c search_path=agenda -c synchronous_commit=off',
    max: 2,
    connectionTimeoutMillis: 5000,
    query_timeout: 10_000,
  });
  // An error that nothing listens for would end the process.
  return pool.on('error', onError).on('connect', (client) => client.on('error', onError));
}
