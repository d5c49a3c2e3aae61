import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { afterAll, expect, test } from 'vitest';
import { publicOr } from './addresses';
import { nameServerLookup } from './dns';
import { openNetwork } from './network';

const HEADER = 12;
const TYPE_A = 1;
/** Refers to the question's name, and gives it 127.0.0.1. */
const LOOPBACK_RECORD = Buffer.from([0xc0, HEADER, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1]);

/** Never answers for a name with "dead" in it, denies one with "missing", and leads all others to loopback. */
const nameServer = createSocket('udp4', (query, { port, address }) => {
  if (query.includes('dead')) return;
  const end = query.indexOf(0, HEADER) + 5;
  const missing = query.includes('missing');
  const records = !missing && query.readUInt16BE(end - 4) === TYPE_A ? [LOOPBACK_RECORD] : [];
  const counts = Buffer.from([0x81, missing ? 0x83 : 0x80, 0, 1, 0, records.length, 0, 0, 0, 0]);
  nameServer.send([query.subarray(0, 2), counts, query.subarray(HEADER, end), ...records], port, address);
});
const site = createServer((socket) => socket.end());
await Promise.all([once(nameServer.bind(0, '127.0.0.1'), 'listening'), once(site.listen(0, '127.0.0.1'), 'listening')]);
afterAll(() => {
  nameServer.close();
  site.close();
});

const { port } = site.address() as AddressInfo;
const networkFor = (ranges: string[]) =>
  openNetwork({
    mayReach: publicOr(ranges),
    findAddresses: nameServerLookup([`127.0.0.1:${nameServer.address().port}`]),
    env: {},
  });

test('names whose server is silent hold up no other connection, and fail in the end', async () => {
  const network = networkFor(['127.0.0.1/32']);
  const order: string[] = [];
  const dead = Array.from({ length: 20 }, (_, n) =>
    network.connect(`dead-${n}.test`, port).catch(() => order.push('failed')),
  );
  for (const name of ['alive.test', 'localhost']) {
    (await network.connect(name, port)).destroy();
    order.push(name);
  }
  await Promise.all(dead);
  expect(order).toEqual(['alive.test', 'localhost', ...Array(20).fill('failed')]);
});

test('the guard checks what a name leads to, and an unknown name is called so', async () => {
  const network = networkFor([]);
  await expect(network.connect('alive.test', port)).rejects.toMatchObject({ code: 'ADDRESS_REFUSED' });
  await expect(network.connect('missing.test', port)).rejects.toThrow('ENOTFOUND missing.test');
});

test('names without a dot take one thread between them, and a name in /etc/hosts takes none', async () => {
  const asked: string[] = [];
  const find = nameServerLookup([`127.0.0.1:${nameServer.address().port}`], (name) => {
    asked.push(name);
    return new Promise(() => {});
  });
  for (const name of ['slow-1', 'slow-2', 'slow-3']) void find(name);
  expect(await find('LocalHost')).toContainEqual({ address: '127.0.0.1', family: 4 });
  await find('alive.test');
  expect(asked).toEqual(['slow-1']);
});
