import { once } from 'node:events';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { clientSocket } from './client-socket';

afterEach(() => vi.useRealTimers());

async function connected() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  const [[socket, request]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
  onTestFinished(() => {
    client.terminate();
    server.close();
  });
  return { client, socket, stream: request.socket, sender: clientSocket(socket, request.socket) };
}

test('messages of one turn share one write', async () => {
  const { client, stream, sender } = await connected();
  const writes = [vi.spyOn(stream, '_write'), vi.spyOn(stream, '_writev')];
  for (let count = 0; count < 100; count++) sender.send('event');
  await once(client, 'message');
  expect(writes.flatMap(({ mock }) => mock.calls)).toHaveLength(1);
});

test('a client that answers pings stays', async () => {
  const { socket } = await connected();
  for (let round = 0; round < 3; round++) {
    vi.advanceTimersToNextTimer();
    await once(socket, 'pong');
  }
  expect(socket.readyState).toBe(WebSocket.OPEN);
});

test('a client that stops reading holds up its sender, and is then dropped', async () => {
  const { client, socket, sender } = await connected();
  client.pause();
  const text = 'x'.repeat(10_000);
  const waits = Array.from({ length: 5000 }, () => sender.send(text));
  expect([waits[0], waits.at(-1)]).toEqual([undefined, expect.any(Promise)]);
  vi.advanceTimersByTime(30_000);
  await once(socket, 'close');
  await Promise.all(waits);
});
