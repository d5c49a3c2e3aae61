import { expect, test } from 'vitest';
import { clientAddressReader } from './client-address';

const addressOf = clientAddressReader({ trustedProxies: ['10.0.0.0/8'] });

test.each([
  ['10.0.0.1', '192.0.2.7', '192.0.2.7'],
  ['10.0.0.1', '192.0.2.7:51234', '192.0.2.7'],
  ['::ffff:10.0.0.1', '192.0.2.9, 192.0.2.7:51234, 10.0.0.2:443', '192.0.2.7'],
  ['10.0.0.1', '[2001:db8::7]:51234', '8193:3512:0:0'],
  ['10.0.0.1', '2001:db8::8', '8193:3512:0:0'],
  ['192.0.2.1', '192.0.2.7', '192.0.2.1'],
  [undefined, '192.0.2.7', 'null'],
])('a request from %s with X-Forwarded-For: %s counts against %s', (remoteAddress, forwarded, sender) => {
  const socket = { remoteAddress };
  expect(addressOf({ socket, connection: socket, headers: { 'x-forwarded-for': forwarded } })).toBe(sender);
});
