import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { networkErrorText, webSocketOptions } from '../../outbound/network';

/** An error that retrying will not mend, such as a revoked token. */
export class PermanentError extends Error {}

const PERMANENT_CODES = ['UNAUTHENTICATED', 'FORBIDDEN', 'NOT_FOUND', 'BAD_USER_INPUT'];

interface SocketFailure {
  message?: string;
  error?: unknown;
  code?: number;
  reason?: string;
  extensions?: { code?: string };
}

/** graphql-ws fails with a list of GraphQL errors, an Error, or the socket's error or close event. */
function errorOf(failure: unknown): Error {
  const [{ message, error, code, reason, extensions } = {}] = [failure].flat() as SocketFailure[];
  if (PERMANENT_CODES.includes(extensions?.code ?? '')) return new PermanentError(message);
  return new Error(error ? networkErrorText(error) : message || reason || `The connection closed with code ${code}.`);
}

export type ServerSocket = ReturnType<typeof openServerSocket>;

/** Opens one WebSocket to a server. After any failure, close it and open another. */
export function openServerSocket(url: string, token: string) {
  let socket: WebSocket | undefined;
  const client = createClient({
    url: `${url.replace(/^http/i, 'ws').replace(/(\/graphql)?\/*$/, '')}/graphql`,
    connectionParams: { authorization: `Bearer ${token}` },
    retryAttempts: 0,
    webSocketImpl: class extends WebSocket {
      constructor(address: string, protocol: string) {
        super(address, protocol, { maxPayload: 0, ...webSocketOptions(address) });
        socket = this.on('error', () => {});
      }
    },
  });

  /** Resolves when the operation completes. */
  const subscribe = <T>(query: string, variables: Record<string, unknown>, onAnswer: (answer: T) => void) =>
    new Promise<void>((resolve, reject) => {
      client.subscribe<{ answer: T }>(
        { query, variables },
        {
          next: ({ data, errors }) => (data && !errors ? onAnswer(data.answer) : reject(errorOf(errors))),
          error: (failure) => reject(errorOf(failure)),
          complete: resolve,
        },
      );
    });

  return {
    subscribe,
    request: <T>(query: string, variables: Record<string, unknown>) =>
      new Promise<T>((resolve, reject) => {
        subscribe(query, variables, resolve).then(() => reject(new Error('The server gave no answer.')), reject);
      }),
    /** Skips the closing handshake, which would never finish on a dead connection. */
    close: () => socket?.terminate(),
  };
}
