import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { atEnd } from '../harness/cleanup';

const LOGIN = { user: 'belfry', password: 'p@ss word' };

/**
 * A forward proxy that asks for a login. It looks nothing up: `routes` gives, for each `host:port` that it allows, the
 * port on loopback that stands in for it. Like Squid, it tunnels only to port 443, unless `tunnelsTo` has other ports.
 */
export async function forwardProxy(tunnelsTo = [443]) {
  const routes = new Map<string, number>();
  /** Each request that had the right login, as in `CONNECT shop.test:443` or `GET http://shop.test/a`. */
  const seen: string[] = [];
  const tunnels = new Set<Socket>();

  function admit({ method, url, headers }: IncomingMessage, authority: string) {
    if (headers['proxy-authorization'] !== `Basic ${btoa(`${LOGIN.user}:${LOGIN.password}`)}`) return { status: 407 };
    seen.push(`${method} ${url}`);
    const port = routes.get(authority);
    const allowed = port && (method !== 'CONNECT' || tunnelsTo.includes(Number(authority.split(':').at(-1))));
    return allowed ? { status: 200, port } : { status: 403 };
  }

  const server = createServer((incoming, response) => {
    const url = new URL(incoming.url ?? '');
    const { status, port } = admit(incoming, `${url.hostname}:${url.port || 80}`);
    if (!port) return void response.writeHead(status).end('Refused by the proxy');
    const { 'proxy-authorization': _, ...headers } = incoming.headers;
    const options = { host: '127.0.0.1', port, method: incoming.method, path: url.pathname + url.search, headers };
    const onward = request(options, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, client: Socket) => {
    tunnels.add(client.on('error', () => {}));
    const { status, port } = admit(incoming, incoming.url ?? '');
    if (!port) return void client.end(`HTTP/1.1 ${status} Refused\r\n\r\n`);
    const target = connect(port, '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    tunnels.add(target.on('error', () => client.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => {
    server.close().closeAllConnections();
    for (const socket of tunnels) socket.destroy();
  });

  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, url: `http://${LOGIN.user}:${encodeURIComponent(LOGIN.password)}@${address}`, routes, seen };
}
