import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import proxyAddress from 'proxy-addr';
import type { Settings } from '../../runtime/settings';

/** Returns the function that says where a request came from, as limits count it. One subscriber usually has a whole /64 of IPv6. */
export function senderReader({ trustedProxies = [] }: Settings) {
  const isTrusted = proxyAddress.compile(trustedProxies);
  return (request: IncomingMessage): string => {
    // A socket that has closed has no address.
    const ip = proxyAddress(request, isTrusted) ?? '';
    const address = ipaddr.isValid(ip) ? ipaddr.process(ip) : null;
    return address instanceof ipaddr.IPv6 ? address.parts.slice(0, 4).join(':') : String(address);
  };
}
