import type { Duplex } from 'node:stream';
import mysql, { type FieldPacket, type ResultSetHeader, type RowDataPacket } from 'mysql2';
import type { Json } from '../../../definition/types';
import { containErrors } from './bounded-socket';
import { bind, readValues } from './mysql-values';
import type { Dialect } from './session';

/** A comment that starts with `/*!` is code. */
const NOT_CODE =
  /(?:#|--(?=\s))[^\n]*|\/\*(?!M?!).*?(?:\*\/|$)|'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|`[^`]*`?/gs;
const STATUS_IN_TRANSACTION = 1;

/** MariaDB takes a comment after the last semicolon for one more statement, whose empty result would be the output. */
function withoutEnding(text: string): string {
  const code = dialect.codeOf(text).trimEnd();
  return code.endsWith(';') ? text.slice(0, code.length) : text;
}

/** mysql2 has no event for its switch to TLS, so this wraps its private `startTLS` to reach the new stream. */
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
  codeOf: (text) => text.replace(NOT_CODE, (part) => ' '.repeat(part.length)),
  // Each of several statements commits by itself, and a MyISAM or Aria table cannot roll a change back.
  fitsInTransaction: ([verb = '', ...more]) =>
    more.length === 0 && ['select', 'with', 'values', 'table'].includes(verb),

  async open({ host, port, user, password, database, tls }, openSocket, log) {
    async function connect() {
      const socket = await openSocket();
      const connection = mysql.createConnection({
        stream: socket,
        host,
        port,
        user,
        password,
        database,
        ssl: tls ? { rejectUnauthorized: tls.rejectUnauthorized, verifyIdentity: tls.rejectUnauthorized } : undefined,
        flags: ['-LOCAL_FILES'],
        multipleStatements: true,
        dateStrings: true,
        jsonStrings: true,
        supportBigNumbers: true,
        // Otherwise it compiles code from the column names that the server sends.
        disableEval: true,
      });
      // What is under way fails with the same error.
      connection.on('error', () => {});
      containTlsErrors(connection);
      const promised = connection.promise();
      await promised.connect();
      return { socket, connection, promised };
    }
    const { socket, connection, promised } = await connect();

    return {
      async query(text, params, listener) {
        const prepared = params.length > 0;
        const options = { rowsAsArray: true, typeCast: readValues(prepared) };
        await new Promise((resolve, reject) => {
          // `query` would paste the values into the text, where `execute` sends them apart from it.
          const command = prepared
            ? connection.execute({ ...options, ...bind(text, dialect.codeOf(text), params) })
            : connection.query({ ...options, sql: withoutEnding(text) });
          connection.once('error', reject);
          command.on('error', reject).on('end', () => resolve(undefined));
          command.on('fields', (fields?: FieldPacket[]) => {
            socket.keep();
            listener.start(fields?.map(({ name }) => name));
          });
          command.on('result', (result: RowDataPacket | ResultSetHeader) => {
            if (!Array.isArray(result)) return listener.changed(result.affectedRows);
            socket.release();
            socket.holdUntil(listener.row((): Json[] => result));
          });
        });
        const [warnings] = await promised.query<RowDataPacket[]>('show warnings');
        for (const { Level, Message } of warnings) log(`${Level}: ${Message}\n`);
      },
      control: (command) => promised.query(command),
      async inTransaction() {
        const [{ serverStatus }] = await promised.query<ResultSetHeader>('do 0');
        return (serverStatus & STATUS_IN_TRANSACTION) !== 0;
      },
      async cancel() {
        const { promised: second } = await connect();
        await second.query('kill ?', [connection.threadId]);
        await second.end();
      },
      end: () => promised.end(),
    };
  },
};
