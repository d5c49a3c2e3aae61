import type postgres from 'postgres';

/** A statement with more parameters holds a list of varying length, so preparing it would seldom pay off. */
const MAX_PREPARED_PARAMETERS = 32;

function prepareOn<Client extends postgres.ISql>(client: Client): Client {
  const { unsafe } = client;
  return Object.assign(client, {
    unsafe: (text: string, values: string[]) =>
      unsafe(text, values, { prepare: values.length <= MAX_PREPARED_PARAMETERS }),
  });
}

/**
 * Has the driver prepare the statements that drizzle builds, which spares parsing each again and a round trip to
 * learn its types. Left to itself, drizzle prepares only a query that is given a name, and never raw SQL.
 */
export function withPreparedStatements(pool: postgres.Sql): postgres.Sql {
  const { begin } = pool;
  return Object.assign(prepareOn(pool), {
    begin: (work: (tx: postgres.TransactionSql) => unknown) => begin((tx) => work(prepareOn(tx))),
  });
}
