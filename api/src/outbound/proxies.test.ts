import { expect, test } from 'vitest';
import { readProxies } from './proxies';

const PROXIES = { HTTP_PROXY: 'plain:3128', HTTPS_PROXY: 'http://secure:3128/' };
const proxyFor = (url: string, env: NodeJS.ProcessEnv) => readProxies(env)?.(new URL(url))?.origin;

test('each protocol has its own variable, and the one in lower case wins', () => {
  expect(proxyFor('http://shop.test', PROXIES)).toBe('http://plain:3128');
  expect(proxyFor('https://shop.test', PROXIES)).toBe('http://secure:3128');
  expect(proxyFor('https://shop.test', { ...PROXIES, https_proxy: ' https://lower ' })).toBe('https://lower');
  expect(proxyFor('https://shop.test', { HTTP_PROXY: 'plain:3128' })).toBeUndefined();
});

test.each([
  ['', 'localhost:4000 app.localhost 127.0.0.2 [::1]', 'shop.test 10.0.0.1'],
  ['*', 'shop.test 10.0.0.1', ''],
  ['Shop.test', 'shop.test shop.test. api.shop.test:8443', 'myshop.test shop.test.example'],
  ['.shop.test, *.svc  other', 'shop.test api.shop.test db.main.svc other', 'myshop.test another'],
  ['shop.test:443,api.test:8443', 'shop.test api.test:8443', 'shop.test:8443 api.test'],
  ['10.0.0.0/8,fd00::/8', '10.9.9.9 [fd00::7]', '11.0.0.1 10.test'],
  ['10.0.0.1,fd00:0::7,[fd00::8]:8443', '10.0.0.1 [fd00::7] [fd00::8]:8443', '110.0.0.1 [fd00::8]'],
])('NO_PROXY=%s', (NO_PROXY, direct, proxied) => {
  const hosts = `${direct} ${proxied}`.trim().split(' ');
  expect(hosts.filter((host) => !proxyFor(`https://${host}`, { ...PROXIES, NO_PROXY })).join(' ')).toBe(direct);
});

test('a proxy that cannot be used fails only the requests that need it', () => {
  const env = { HTTPS_PROXY: 'socks5://me:hunter2@proxy' };
  expect(proxyFor('https://localhost', env)).toBeUndefined();
  expect(() => proxyFor('https://shop.test', env)).toThrow(/^HTTPS_PROXY must be a URL such as http:\/\/proxy:3128$/);
});
