import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../runtime/errors';
import { openServerSocket, PermanentError, type ServerSocket } from '../../workers/remote/server-socket';
import { printStatus } from '../output';
import type { Api } from './api';

const PAUSE_MS = 1000;
const CHECK_MS = 15_000;

/** Calls `follow` with a WebSocket, and again with a new one whenever the connection breaks, until it resolves. */
export async function withReconnect<T>(api: Api, follow: (socket: ServerSocket) => Promise<T>): Promise<T> {
  for (let warned = false; ; warned = true) {
    const socket = openServerSocket(api.url, api.token);
    // A connection can go silent without closing.
    let answered = true;
    const check = setInterval(() => {
      if (!answered) return socket.close();
      answered = false;
      socket.request('{ answer: __typename }', {}).then(
        () => {
          answered = true;
        },
        () => {},
      );
    }, CHECK_MS);
    try {
      return await follow(socket);
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      if (!warned) printStatus(`The connection broke, trying again: ${messageOf(error)}`);
    } finally {
      clearInterval(check);
      socket.close();
    }
    await sleep(PAUSE_MS);
  }
}
