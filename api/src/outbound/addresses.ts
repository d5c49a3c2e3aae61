import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

const within = (address: Address, range: [Address, number]) =>
  address.kind() === range[0].kind() && address.match(range);

/** Unwraps an IPv4-mapped or NAT64 address, so that it is judged as the IPv4 address that it leads to. */
function destinationOf(text: string): Address {
  const address = ipaddr.process(text);
  return within(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

const isPublic = (address: Address) =>
  address.range() === 'unicast' && (address.kind() === 'ipv4' || within(address, GLOBAL_IPV6));

/** An IPv6 address is written in brackets in a URL, and without them everywhere else. */
export const withoutBrackets = (host: string) => host.replace(/^\[(.*)]$/, '$1');

/** Returns a test of whether a text is an IP address in one of these CIDR ranges. */
export function inRanges(cidrs: string[]): (address: string) => boolean {
  const ranges = cidrs.map((range) => ipaddr.parseCIDR(range));
  return (text) => ipaddr.isValid(text) && ranges.some((range) => within(destinationOf(text), range));
}

/** Returns a test of whether an untrusted workspace may reach an IP address: it must be public, or in an allowed range. */
export function publicOr(allowedRanges: string[]): (address: string) => boolean {
  const isAllowed = inRanges(allowedRanges);
  return (text) => isAllowed(text) || (ipaddr.isValid(text) && isPublic(destinationOf(text)));
}
