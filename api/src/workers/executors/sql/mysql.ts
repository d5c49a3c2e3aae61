import type { Duplex } from 'node:stream';
import mysql, { type FieldPacket, type ResultSetHeader, type TypeCast } from 'mysql2';
import { parseExactly } from '../../../definition/numbers';
import { type Dialect, numberIfExact } from './session';
import { containErrors } from './wire';

const EXACT_TYPES = ['LONGLONG', 'DECIMAL', 'NEWDECIMAL'];

const typeCast: TypeCast = (field, next) => {
  const value = next();
  if (Buffer.isBuffer(value)) return `\\x${value.toString('hex')}`;
  if (typeof value !== 'string') return value;
  if (field.type === 'JSON' || field.extendedFormat === 'json') return parseExactly(value);
  return EXACT_TYPES.includes(field.type) ? numberIfExact(value) : value;
};

type Answer = unknown[] | ResultSetHeader;

/** Several statements give a list of answers, and a list of column lists in place of one. */
function lastAnswer([answer, columns]: [Answer, (FieldPacket | FieldPacket[] | undefined)[] | undefined]) {
  const several = Array.isArray(answer) && (columns?.[0] === undefined || Array.isArray(columns[0]));
  const last = several ? (answer.at(-1) as Answer) : answer;
  return Array.isArray(last) ? { rows: last, rowCount: last.length } : { rows: [], rowCount: last.affectedRows };
}

/** The driver says nothing when it switches to a TLS stream, and its types leave both out. */
function containTlsErrors(connection: object) {
  const inner = connection as { stream: Duplex; startTLS(secured: unknown): void };
  const startTLS = inner.startTLS.bind(inner);
  inner.startTLS = (secured) => {
    startTLS(secured);
    containErrors(inner.stream);
  };
}

export const dialect: Dialect = {
  lacksTls: (error) => error instanceof Error && 'code' in error && error.code === 'HANDSHAKE_NO_SSL_SUPPORT',

  async open({ host, port, user, password, database, tls }, openWire) {
    async function connect() {
      const connection = mysql.createConnection({
        stream: await openWire(),
        host,
        port,
        user,
        password,
        database,
        ssl: tls === 'off' ? undefined : { rejectUnauthorized: tls === 'verify', verifyIdentity: tls === 'verify' },
        flags: ['-LOCAL_FILES'],
        multipleStatements: true,
        dateStrings: true,
        jsonStrings: true,
        supportBigNumbers: true,
        // Otherwise it compiles code from the column names that the server sends.
        disableEval: true,
        typeCast,
      });
      // The query that is under way fails with the same error.
      connection.on('error', () => {});
      containTlsErrors(connection);
      const promised = connection.promise();
      await promised.connect();
      return promised;
    }
    const connection = await connect();

    return {
      async query(text, params) {
        // `query` would paste the values into the text, where `execute` sends them apart from it.
        const values = params.map((value) => (value && typeof value === 'object' ? JSON.stringify(value) : value));
        return lastAnswer(await (values.length > 0 ? connection.execute(text, values) : connection.query(text)));
      },
      async cancel() {
        const second = await connect();
        await second.query('kill ?', [connection.threadId]);
        await second.end();
      },
      end: () => connection.end(),
    };
  },
};
