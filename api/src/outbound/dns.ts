import type { LookupAddress } from 'node:dns';
import { lookup, Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';

/** Every address of a name. It rejects if there is none. */
export type FindAddresses = (name: string) => Promise<LookupAddress[]>;

/** Short enough for a lookup to fail before the connection's own timeout. */
const RESOLVER_LIMITS = { timeout: 1500, tries: 2 };
const HOSTS_KEPT_MS = 5000;
/** By then the connection that wanted the address has timed out. */
const LONGEST_WAIT_MS = 10_000;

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

/** The addresses of each name in /etc/hosts. */
async function readHosts() {
  const hosts = new Map<string, LookupAddress[]>();
  for (const line of (await readFile('/etc/hosts', 'utf8').catch(() => '')).split('\n')) {
    const [address = '', ...names] = line.replace(/#.*/, '').trim().toLowerCase().split(/\s+/);
    const family = isIP(address);
    if (family) for (const name of names) hosts.set(name, [...(hosts.get(name) ?? []), { address, family }]);
  }
  return hosts;
}

/**
 * Reads /etc/hosts, and otherwise queries the name servers directly. That needs no thread, so an untrusted workspace's
 * slow name cannot delay other lookups. Only the system finds a name without a dot, and it is asked for one at a time,
 * which leaves its other thread free.
 */
export function nameServerLookup(servers?: string[], askSystem = systemLookup): FindAddresses {
  const files = new LRUCache({ max: 1, ttl: HOSTS_KEPT_MS, memoMethod: readHosts });
  const oneAtATime = pLimit(1);
  const resolver = new Resolver(RESOLVER_LIMITS);
  if (servers) resolver.setServers(servers);
  return deduplicated(async (name) => {
    const listed = (await files.memo('hosts')).get(name.toLowerCase());
    if (listed) return listed;
    if (!name.includes('.')) {
      const deadline = performance.now() + LONGEST_WAIT_MS;
      return oneAtATime(() =>
        performance.now() < deadline ? askSystem(name) : Promise.reject(new Error(`Looking up ${name} timed out.`)),
      );
    }
    const [v4, v6] = [resolver.resolve4(name), resolver.resolve6(name)];
    const found = await Promise.all([v4.catch(() => []), v6.catch(() => [])]);
    // If neither query found an address, throw the IPv4 query's error.
    if (found.flat().length === 0) await v4;
    return found.flatMap((addresses, index) => addresses.map((address) => ({ address, family: index ? 6 : 4 })));
  });
}
