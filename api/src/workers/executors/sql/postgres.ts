import { once } from 'node:events';
import pg from 'pg';
import { parseExactly } from '../../../definition/numbers';
import { messageOf } from '../../../runtime/errors';
import { type Dialect, numberIfExact } from './session';
import { containErrors } from './wire';

const CANCEL_REQUEST = 80_877_102;
const { INT8, NUMERIC, DATE, TIMESTAMP, INTERVAL, BYTEA, TEXT, JSON: JSON_TYPE, JSONB } = pg.types.builtins;
/** The driver would read these in the machine's time zone, or make objects of them that JSON does not have. */
const KEPT_AS_TEXT: number[] = [DATE, TIMESTAMP, INTERVAL, BYTEA];
const ARRAYS_KEPT_AS_TEXT = [1182, 1115, 1187, 1001];
const TEXT_ARRAY: number = 1009;

function getTypeParser(type: number) {
  if (type === INT8 || type === NUMERIC) return numberIfExact;
  if (type === JSON_TYPE || type === JSONB) return parseExactly;
  if (KEPT_AS_TEXT.includes(type)) return pg.types.getTypeParser(TEXT);
  return pg.types.getTypeParser(ARRAYS_KEPT_AS_TEXT.includes(type) ? TEXT_ARRAY : type);
}

export const dialect: Dialect = {
  lacksTls: (error) => messageOf(error) === 'The server does not support SSL connections',

  async open({ host, port, user, password, database, options, tls }, openWire, log) {
    const wire = await openWire();
    // The driver fills every empty setting from PG* variables and ~/.pgpass, so none is left empty.
    const settings = {
      host,
      port,
      user,
      password: () => password,
      database: database || user,
      options: options || ' ',
      replication: 'false',
      application_name: 'belfry-task',
      client_encoding: 'utf8',
      sslnegotiation: 'postgres' as const,
      ssl: tls !== 'off' && { rejectUnauthorized: tls === 'verify' },
    };
    const client = new pg.Client({ ...settings, stream: () => wire, types: { getTypeParser } });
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
    client.on('notice', ({ severity, message }) => log(`${severity}: ${message}\n`));
    await client.connect();

    return {
      async query(text, params) {
        const last = [await client.query(text, params)].flat().at(-1);
        return { rows: last?.rows ?? [], rowCount: last?.rowCount ?? last?.rows.length ?? 0 };
      },
      async cancel() {
        const second = await openWire();
        second.write(key);
        await once(second, 'close');
      },
      end: () => client.end(),
    };
  },
};
