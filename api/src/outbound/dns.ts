import type { LookupAddress } from 'node:dns';
import { lookup, Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';

/** Every address of a name. It rejects if there is none. */
export type FindAddresses = (name: string) => Promise<LookupAddress[]>;

/** Short enough for a lookup to fail before the connection's own timeout. */
const RESOLVER_LIMITS = { timeout: 1500, tries: 2 };

/** Concurrent lookups of the same name share one query. */
function deduplicated(find: FindAddresses): FindAddresses {
  const pending = new Map<string, Promise<LookupAddress[]>>();
  return (name) => {
    const answer = pending.get(name) ?? find(name).finally(() => pending.delete(name));
    pending.set(name, answer);
    return answer;
  };
}

/**
 * Uses getaddrinfo, like other programs on the machine. Node runs only two such lookups at once, and cannot cancel
 * one.
 */
export const systemLookup = deduplicated((name) => lookup(name, { all: true }));

/** Whether the name has no dot or is in /etc/hosts. Such names are local, and only getaddrinfo finds them. */
async function isLocal(name: string) {
  if (!name.includes('.')) return true;
  const hosts = await readFile('/etc/hosts', 'utf8').catch(() => '');
  return hosts.replace(/#.*/g, '').toLowerCase().split(/\s+/).includes(name.toLowerCase());
}

/**
 * Queries the name servers directly. That needs no thread, so an untrusted workspace's slow name cannot delay other
 * lookups.
 */
export function nameServerLookup(servers?: string[]): FindAddresses {
  const resolver = new Resolver(RESOLVER_LIMITS);
  if (servers) resolver.setServers(servers);
  return deduplicated(async (name) => {
    if (await isLocal(name)) return systemLookup(name);
    const [v4, v6] = [resolver.resolve4(name), resolver.resolve6(name)];
    const found = await Promise.all([v4.catch(() => []), v6.catch(() => [])]);
    // If neither query found an address, throw the IPv4 query's error.
    if (found.flat().length === 0) await v4;
    return found.flatMap((addresses, index) => addresses.map((address) => ({ address, family: index ? 6 : 4 })));
  });
}
