import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { isIP, isIPv6, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { inRanges, withoutBrackets } from './addresses';

/** A forward proxy. */
export interface ProxyServer {
  origin: string;
  /** The value of Proxy-Authorization. */
  authorization?: string;
}

export interface Destination {
  protocol: string;
  hostname: string;
  port: string;
}

/** Returns the proxy for a destination, or undefined if it is to be reached directly. */
export type ChooseProxy = (destination: Destination) => ProxyServer | undefined;

/** A proxy would take these for its own machine. */
const ALWAYS_DIRECT = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0'];

/** Like curl, it prefers the name in lower case. */
const variable = (env: NodeJS.ProcessEnv, name: string) => env[name.toLowerCase()]?.trim() || env[name]?.trim() || '';

export const portOf = ({ protocol, port }: Destination) => Number(port) || (protocol === 'https:' ? 443 : 80);

/** The proxy that a variable names, if it is set. An error never quotes the value, which may hold a password. */
export function proxyIn(env: NodeJS.ProcessEnv, name: 'HTTP_PROXY' | 'HTTPS_PROXY'): ProxyServer | undefined {
  const text = variable(env, name);
  if (!text) return undefined;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`${name} must be a URL such as http://proxy:3128`);
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  return { origin: url.origin, authorization: url.username ? `Basic ${login}` : undefined };
}

/** An entry of NO_PROXY is `*`, a range, or an address or a name (with its subdomains) that may have a port. */
function matcherOf(entry: string): (host: string, port: number) => boolean {
  if (entry === '*') return () => true;
  if (ipaddr.isValidCIDR(entry)) return inRanges([entry]);
  const [, place = entry, onlyPort] = (!isIPv6(entry) && /^(.+):(\d+)$/.exec(entry)) || [];
  const name = withoutBrackets(place).replace(/^\*?\.|\.$/g, '');
  const matchesHost = isIP(name)
    ? inRanges([`${name}/${isIPv6(name) ? 128 : 32}`])
    : (host: string) => host === name || host.endsWith(`.${name}`);
  return (host, port) => matchesHost(host) && (!onlyPort || Number(onlyPort) === port);
}

/** Reads HTTP_PROXY, HTTPS_PROXY and NO_PROXY. Returns undefined if no proxy is set. */
export function readProxies(env: NodeJS.ProcessEnv): ChooseProxy | undefined {
  if (!variable(env, 'HTTP_PROXY') && !variable(env, 'HTTPS_PROXY')) return undefined;
  const listed = variable(env, 'NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/);
  const direct = [...ALWAYS_DIRECT, ...listed.filter(Boolean)].map(matcherOf);
  return (destination) => {
    const host = withoutBrackets(destination.hostname).replace(/\.$/, '');
    if (direct.some((matches) => matches(host, portOf(destination)))) return undefined;
    return proxyIn(env, destination.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  };
}

/** Asks a proxy for a TCP connection to `host`, with CONNECT. */
export function openTunnel(proxy: ProxyServer, host: string, port: number, timeoutMs: number): Promise<Socket> {
  const authority = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const { protocol, hostname } = new URL(proxy.origin);
  const request = (protocol === 'https:' ? httpsRequest : httpRequest)(proxy.origin, {
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, ...(proxy.authorization && { 'proxy-authorization': proxy.authorization }) },
    // Node would otherwise expect the proxy's certificate to be for the Host header.
    servername: isIP(withoutBrackets(hostname)) ? '' : hostname,
    agent: false,
  });
  const timer = setTimeout(() => request.destroy(new Error('it gave no answer in time')), timeoutMs);
  return new Promise<Socket>((resolve, reject) => {
    const fail = (why: string) => reject(new Error(`The proxy did not connect to ${authority}: ${why}`));
    request.on('error', (error: NodeJS.ErrnoException) => fail(error.code ?? error.message));
    request.on('connect', ({ statusCode = 0, statusMessage }, socket) => {
      if (statusCode >= 200 && statusCode < 300) return resolve(socket.setNoDelay());
      socket.destroy();
      fail(`${statusCode} ${statusMessage}`);
    });
    request.end();
  }).finally(() => clearTimeout(timer));
}
