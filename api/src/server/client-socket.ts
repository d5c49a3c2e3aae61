import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';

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

  return {
    /**
     * Messages sent in one turn of the event loop are batched. Returns a promise to wait for if the client reads
     * slowly.
     */
    send(text: string): Promise<void> | undefined {
      if (socket.readyState !== socket.OPEN) return;
      if (!corked.has(stream)) {
        if (corked.size === 0) setImmediate(flush);
        corked.add(stream);
        stream.cork();
      }
      if (socket.bufferedAmount > MOST_UNSENT) return new Promise((resolve) => socket.send(text, () => resolve()));
      socket.send(text);
      // Write a full batch at once, so that a burst to many clients does not pile up in memory.
      if (stream.writableLength > LARGEST_BATCH && corked.delete(stream)) stream.uncork();
    },
    tryAgainLater: () => socket.close(TRY_AGAIN_LATER, 'Belfry cannot reach its database'),
  };
}
