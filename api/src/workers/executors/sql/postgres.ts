import { once } from 'node:events';
import pg from 'pg';
import type { Json } from '../../../definition/types';
import { messageOf } from '../../../runtime/errors';
import { type BoundedSocket, containErrors } from './bounded-socket';
import { listParam, readerOf } from './postgres-values';
import type { Dialect, ResultListener } from './session';

const CANCEL_REQUEST = 80_877_102;
const NOT_CODE =
  /--[^\n\r]*|\/\*.*?(?:\*\/|$)|\be'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'?|'[^']*'?|"[^"]*"?|(?<![\w$])\$([a-z_]\w*)?\$.*?(?:\$\1\$|$)/gis;
const DATA_VERBS = ['select', 'with', 'values', 'table', 'insert', 'update', 'delete', 'merge', 'copy'];
const TRANSACTION_VERBS = ['begin', 'start', 'commit', 'end', 'rollback', 'abort', 'prepare'];

/** Asks the server what type it takes each of a statement's parameters to be. */
async function parameterTypes(client: pg.Client, text: string) {
  let oids: number[] = [];
  client.connection.once('parameterDescription', ({ dataTypeIDs }) => {
    oids = dataTypeIDs;
  });
  await new Promise((resolve, reject) =>
    client.query({
      submit(connection: pg.Connection) {
        connection.parse({ text, name: '', types: [] }, true);
        connection.describe({ type: 'S', name: '' }, true);
        connection.sync();
      },
      handleRowDescription() {},
      handleError: reject,
      handleReadyForQuery: resolve,
    }),
  );
  const { rows } = await client.query<{ oid: number }>(
    "select oid from pg_catalog.pg_type where typcategory = 'A' and oid = any($1)",
    [oids],
  );
  return oids.map((oid) => ({ oid, isArray: rows.some((row) => row.oid === oid) }));
}

async function bind(client: pg.Client, text: string, params: Json[]): Promise<Json[]> {
  if (!params.some(Array.isArray)) return params;
  for (const [, number] of dialect.codeOf(text).matchAll(/\bin\s*\(\s*\$(\d+)\s*\)/gi)) {
    if (!Array.isArray(params[Number(number) - 1])) continue;
    throw new Error(`$${number} is a list. Write "= any($${number})" for "in", or "<> all($${number})" for "not in".`);
  }
  const types = await parameterTypes(client, text);
  return params.map((param, index) => (Array.isArray(param) && types[index] ? listParam(param, types[index]) : param));
}

/**
 * A database or a role may be set to round floats, or to write dates in a style that cannot be read back. Inside a
 * transaction the settings are local to it, so that a pooler does not pass them on to its other clients.
 */
function useExactFormats(client: pg.Client) {
  const set = client.getTransactionStatus() === 'I' ? 'set' : 'set local';
  return client.query(`${set} datestyle = 'ISO'; ${set} extra_float_digits = 2`);
}

/** Passes on each result as it arrives, where the driver would gather them all first. */
function stream(client: pg.Client, socket: BoundedSocket, text: string, values: Json[], listener: ResultListener) {
  /** One for each column, while a result has rows. */
  let readers: ReturnType<typeof readerOf>[] | undefined;
  return new Promise((resolve, reject) => {
    const handlers = {
      handleRowDescription({ fields }: { fields: pg.FieldDef[] }) {
        readers = fields.map(({ dataTypeID }) => readerOf(dataTypeID));
        listener.start(fields.map(({ name }) => name));
      },
      handleDataRow({ fields }: { fields: (string | null)[] }) {
        socket.release();
        const read = () => fields.map((field, index) => (field === null ? null : (readers?.[index]?.(field) ?? null)));
        socket.holdUntil(listener.row(read));
      },
      handleCopyData() {
        socket.release();
        if (!readers) listener.start([]);
        readers = [];
        listener.unreadable('COPY TO STDOUT gives no rows. Use SELECT.');
      },
      /** The tag ends in a count if the statement has one, as in `INSERT 0 3`. */
      handleCommandComplete({ text: tag }: { text: string }) {
        socket.release();
        if (!readers) listener.start();
        readers = undefined;
        const count = / (\d+)$/.exec(tag)?.[1];
        if (count) listener.changed(Number(count));
      },
      handleError: reject,
      handleReadyForQuery: resolve,
    };
    client.query(Object.assign(new pg.Query(text, values), handlers));
  });
}

export const dialect: Dialect = {
  lacksTls: (error) => messageOf(error) === 'The server does not support SSL connections',
  codeOf: (text) => text.replace(NOT_CODE, (part) => ' '.repeat(part.length)),
  // Several statements share one transaction anyway. A single one, such as VACUUM or CALL, may need to be outside any.
  fitsInTransaction: (verbs) =>
    verbs.length > 1 ? !verbs.some((verb) => TRANSACTION_VERBS.includes(verb)) : DATA_VERBS.includes(verbs[0] ?? ''),

  async open({ host, port, user, password, database, options, tls }, openSocket, log) {
    const socket = await openSocket();
    // The driver fills every empty setting from PG* variables and ~/.pgpass, so none is left empty.
    const settings = {
      host,
      port,
      user,
      password: () => password,
      database: database || user,
      application_name: 'belfry-task',
      client_encoding: 'utf8',
      sslnegotiation: 'postgres' as const,
      ssl: tls,
    };
    const client = new pg.Client({ ...settings, stream: () => socket });
    // These two have no neutral value that PgBouncer accepts, so what the driver has read is replaced.
    Object.assign(Reflect.get(client, 'connectionParameters'), { options, replication: undefined });
    const key = Buffer.alloc(16);
    key.writeInt32BE(key.length);
    key.writeInt32BE(CANCEL_REQUEST, 4);
    client.connection.on('backendKeyData', ({ processID, secretKey }) => {
      key.writeInt32BE(processID, 8);
      key.writeInt32BE(secretKey, 12);
    });
    client.connection.on('sslconnect', () => containErrors(client.connection.stream));
    // The query that is under way fails with the same error.
    client.on('error', () => {});
    client.on('notice', ({ severity, message }) => {
      socket.release();
      socket.holdUntil(log(`${severity}: ${message}\n`));
    });
    await client.connect();

    return {
      async query(text, params, listener) {
        await useExactFormats(client);
        await stream(client, socket, text, await bind(client, text, params), listener);
      },
      control: (command) => client.query(command),
      inTransaction: async () => client.getTransactionStatus() !== 'I',
      async cancel() {
        const second = await openSocket();
        second.write(key);
        await once(second, 'close');
      },
      end: () => client.end(),
    };
  },
};
