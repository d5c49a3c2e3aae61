import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { networkErrorText, webSocketOptions } from '../../outbound/network';

/** The server will give the same answer however often it is asked. */
export class Rejected extends Error {}

const FINAL = ['UNAUTHENTICATED', 'FORBIDDEN', 'NOT_FOUND', 'BAD_USER_INPUT'];

interface Trouble {
  message?: string;
  error?: unknown;
  code?: number;
  reason?: string;
  extensions?: { code?: string };
}

/** graphql-ws fails with a list of GraphQL errors, an Error, or the socket's error or close event. */
function errorOf(failure: unknown): Error {
  const [{ message, error, code, reason, extensions } = {}] = [failure].flat() as Trouble[];
  if (FINAL.includes(extensions?.code ?? '')) return new Rejected(message);
  return new Error(error ? networkErrorText(error) : message || reason || `The connection closed with code ${code}.`);
}

export type Link = ReturnType<typeof openLink>;

/** One socket to a server. It is not used again once anything on it has failed. */
export function openLink(url: string, token: string) {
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
  const run = <T>(query: string, variables: Record<string, unknown>, onAnswer: (answer: T) => void) =>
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
    run,
    ask: <T>(query: string, variables: Record<string, unknown>) =>
      new Promise<T>((resolve, reject) => {
        run(query, variables, resolve).then(() => reject(new Error('The server gave no answer.')), reject);
      }),
    /** Without a closing handshake, which a dead connection would never finish. */
    close: () => socket?.terminate(),
  };
}
