import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { Text } from './execution/text';
import { patienceMs } from './limits';

const PING_MS = 15_000;
const LARGEST_BATCH = 8192;
const MOST_UNSENT = 32 * 1024;
/** graphql-ws clients connect again after this code. */
const TRY_AGAIN_LATER = 1013;

const corked = new Set<Duplex>();

function flush() {
  for (const stream of corked) stream.uncork();
  corked.clear();
}

export type ClientSocket = ReturnType<typeof clientSocket>;

/**
 * The server's side of one client's WebSocket. A client that misses a ping is dropped, and can resume from its cursor.
 */
export function clientSocket(socket: WebSocket, stream: Duplex) {
  let gotPong = true;
  const onPong = () => {
    gotPong = true;
  };
  const pinger = setInterval(() => {
    if (gotPong) socket.ping();
    // If this process was the one that stalled, the pong is still unread. Give it one turn of the event loop.
    else setImmediate(() => gotPong || socket.terminate());
    gotPong = false;
  }, PING_MS).unref();
  socket.on('pong', onPong).on('close', () => clearInterval(pinger));

  /** Resolves when the client has taken all that was sent, or has been dropped for being too slow. */
  function sendAndWait(last: string) {
    const timer = setTimeout(() => socket.terminate(), patienceMs(socket.bufferedAmount)).unref();
    return new Promise<void>((resolve) => socket.send(last, () => resolve(clearTimeout(timer))));
  }

  return {
    /**
     * Messages sent in one turn of the event loop are batched. Returns a promise to wait for if the message is long or the
     * client reads slowly.
     */
    send(text: Text): Promise<void> | undefined {
      if (socket.readyState !== socket.OPEN) return;
      if (!corked.has(stream)) {
        if (corked.size === 0) setImmediate(flush);
        corked.add(stream);
        stream.cork();
      }
      if (typeof text !== 'string') {
        // The pieces go out as fragments of one message, and are not copied, however many clients get them.
        for (const piece of text) socket.send(piece, { binary: false, fin: false });
        return sendAndWait('');
      }
      if (socket.bufferedAmount > MOST_UNSENT) return sendAndWait(text);
      socket.send(text);
      // Write a full batch at once, so that a burst to many clients does not pile up in memory.
      if (stream.writableLength > LARGEST_BATCH && corked.delete(stream)) stream.uncork();
    },
    tryAgainLater: () => socket.close(TRY_AGAIN_LATER, 'Belfry cannot reach its database'),
  };
}
