import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import proxyAddress from 'proxy-addr';
import type { Settings } from '../../runtime/settings';

/** Some proxies, such as Azure's Application Gateway, write the client's port into X-Forwarded-For. */
const withoutPort = (address: string) => address.replace(/^(?:\[(.+)]|([\d.]+))(?::\d+)?$/, '$1$2');

/** Returns the function that says where a request came from, as limits count it. One subscriber usually has a whole /64 of IPv6. */
export function clientAddressReader({ trustedProxies = [] }: Settings) {
  const isTrusted = proxyAddress.compile(trustedProxies);
  return (request: IncomingMessage): string => {
    // A socket that has closed has no address.
    const ip = withoutPort(proxyAddress(request, (hop = '', index) => isTrusted(withoutPort(hop), index)) ?? '');
    const address = ipaddr.isValid(ip) ? ipaddr.process(ip) : null;
    return address instanceof ipaddr.IPv6 ? address.parts.slice(0, 4).join(':') : String(address);
  };
}
