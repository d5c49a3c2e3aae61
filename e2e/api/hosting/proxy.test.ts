import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { createServer } from 'node:tls';
import { request } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openNetwork } from '../../../api/src/outbound/network';
import { closedAtEnd, startDouble } from '../../doubles/double';
import { forwardProxy } from '../../doubles/forward-proxy';
import { privateAuthority } from '../../harness/certificate';
import { atEnd } from '../../harness/cleanup';
import { cliFor } from '../../harness/cli';
import { postAuth } from '../../harness/people';
import { belfryProcess } from '../../harness/process';
import { runTask } from '../../harness/tasks';

const authority = privateAuthority();
const proxy = await forwardProxy();
const portOf = (url: string) => Number(new URL(url).port);

/** Has the proxy lead `https://name` to a server of the test's, by way of a certificate for `certified`. */
async function publish(name: string, url: string, certified = name) {
  const pem = readFileSync(authority.issue(certified));
  const server = createServer({ key: pem, cert: pem }, (client) => {
    const target = connect(portOf(url), '127.0.0.1');
    for (const socket of [client, target]) socket.on('error', () => {});
    client.pipe(target).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => void server.close());
  proxy.routes.set(`${name}:443`, (server.address() as AddressInfo).port);
}

const DISCOVERY = {
  issuer: 'https://sso.test',
  authorization_endpoint: 'https://sso.test/authorize',
  token_endpoint: 'https://sso.test/token',
  jwks_uri: 'https://sso.test/keys',
};
const site = await closedAtEnd(
  startDouble(({ url, headers }) => ({
    status: 200,
    body: url.pathname.includes('.well-known')
      ? DISCOVERY
      : `${headers.host}${url.pathname}${headers['proxy-authorization'] ?? ''}`,
  })),
);
await Promise.all(['shop.test', 'hooks.test', 'monitor.test', 'sso.test'].map((name) => publish(name, site.origin)));
await publish('impostor.test', site.origin, 'other.test');
proxy.routes.set('shop.test:80', portOf(site.origin));

const env = { https_proxy: proxy.url, HTTP_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: authority.root };
const belfry = await belfryProcess({
  env: {
    ...env,
    BELFRY_WATCHDOG_URL: 'https://monitor.test/ping',
    BELFRY_OIDC_ISSUER: 'https://sso.test',
    BELFRY_OIDC_CLIENT_ID: 'belfry',
    BELFRY_OIDC_CLIENT_SECRET: 'secret',
  },
});
await publish('belfry.test', belfry.url);
const ws = await belfry.workspace();
const get = (url: string) => runTask(ws, { http: { url } });

test('http tasks go through the proxy, except to this machine, and only the proxy sees its login', async () => {
  expect((await get('https://shop.test/a')).output.body).toBe('shop.test/a');
  expect((await get('http://shop.test/b')).output.body).toBe('shop.test/b');
  expect((await get(`${site.origin}/c`)).state).toBe('SUCCESS');
  expect(proxy.seen.filter((line) => /shop|127/.test(line))).toEqual([
    'CONNECT shop.test:443',
    'GET http://shop.test/b',
  ]);
});

test('a refusal by the proxy, and a wrong certificate behind it, fail the task and are named', async () => {
  expect((await get('https://blocked.test')).reason).toContain('The proxy did not connect to blocked.test:443: 403');
  expect((await get('http://blocked.test')).reason).toContain('403');
  expect((await get('https://impostor.test')).reason).toContain('does not match');
});

test('commands are given the variables', async () => {
  const { output } = await runTask(ws, {
    shell: 'echo "\\"$(curl -sS --cacert "$NODE_EXTRA_CA_CERTS" https://shop.test/curl)\\"" > $BELFRY_OUTPUT',
  });
  expect(output).toBe('shop.test/curl');
});

test('channels, single sign-on and the watchdog use it', async () => {
  const { testChannel } = await ws.gql(
    'mutation ($workspace: String!, $input: ChannelInput!) { testChannel(workspace: $workspace, input: $input) { sent reason } }',
    { input: { name: 'hook', type: 'WEBHOOK', config: { url: 'https://hooks.test/in' } } },
  );
  expect(testChannel).toMatchObject({ sent: true });
  expect((await postAuth(belfry, 'sign-in/social', { provider: 'oidc' })).url).toContain('https://sso.test/authorize?');
  await expect.poll(() => site.requests.map(({ url }) => url.pathname)).toContain('/ping');
});

test('the command line and a worker reach a server that only the proxy knows, and so do the worker’s tasks', async () => {
  const worker = cliFor('https://belfry.test', await ws.as('WORKER'), env).start('worker', '--queue', 'far');
  onTestFinished(async () => void (await worker.kill()));
  await ws.saveJob({ name: 'far', tasks: { call: { queue: 'far', http: { url: 'https://shop.test/far' } } } });
  expect(await cliFor('https://belfry.test', ws, env).run('run', 'far', '--wait')).toMatchObject({ code: 0 });
  expect(site.requests.map(({ url }) => url.pathname)).toContain('/far');
});

test('the proxy itself may speak TLS', async () => {
  await publish('localhost', proxy.url);
  const https_proxy = proxy.url
    .replace('http:', 'https:')
    .replace(proxy.address, `localhost:${proxy.routes.get('localhost:443')}`);
  expect(await cliFor('https://belfry.test', ws, { ...env, https_proxy }).run('runs')).toMatchObject({ code: 0 });
});

test.each(['http', 'https'])('a wrong login at the proxy is named, for %s', async (protocol) => {
  const network = openNetwork({ env: { [`${protocol}_proxy`]: `me:no@${proxy.address}` } });
  onTestFinished(network.close);
  await expect(request(`${protocol}://shop.test`, { dispatcher: network.dispatcher })).rejects.toThrow('407');
});

describe('the guard, behind a proxy', async () => {
  // These addresses are reserved for documentation, and only the test's proxy is ever asked for them.
  const [ALLOWED, FORBIDDEN] = ['192.0.2.1', '192.0.2.2'];
  const addresses = { 'good.test': [ALLOWED], 'bad.test': [FORBIDDEN], 'mixed.test': [FORBIDDEN, ALLOWED] };
  const lax = await forwardProxy([80, 443]);
  for (const host of [ALLOWED, FORBIDDEN, ...Object.keys(addresses)]) lax.routes.set(`${host}:80`, portOf(site.origin));
  const network = openNetwork({
    env: { HTTP_PROXY: lax.url, HTTPS_PROXY: lax.url },
    mayReach: (address) => address === ALLOWED,
    findAddresses: async (name) => (addresses[name] ?? ['127.0.0.1']).map((address) => ({ address, family: 4 })),
  });
  atEnd(network.close);
  const read = async (url: string) => (await request(url, { dispatcher: network.dispatcher })).body.text();

  test('asks the proxy only for an address that it has checked, never for a name', async () => {
    expect([await read('http://good.test/a'), await read('http://mixed.test/b')]).toEqual([
      'good.test/a',
      'mixed.test/b',
    ]);
    const refused = [
      'http://bad.test',
      'https://bad.test',
      `http://${FORBIDDEN}`,
      site.origin,
      `http://localhost:${portOf(site.origin)}`,
      `http://${lax.address}`,
    ];
    for (const url of refused) await expect(read(url)).rejects.toMatchObject({ code: 'ADDRESS_REFUSED' });
    expect(lax.seen).toEqual([`CONNECT ${ALLOWED}:80`, `CONNECT ${ALLOWED}:80`]);
  });
});
