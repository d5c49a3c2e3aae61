import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { completeDatabaseUrl } from '@belfry/db';
import envPaths from 'env-paths';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { parseDuration } from '../definition/duration';
import { proxyIn } from '../outbound/proxies';
import { messageOf } from '../runtime/errors';
import type { Settings } from '../runtime/settings';
import { variableOf } from './start-flags';

export type Flags = Record<string, string | boolean | undefined>;

const whole = (least: number, most: number) => {
  const hint = `must be a whole number from ${least} to ${most}`;
  return z.string().regex(/^\d+$/, hint).transform(Number).pipe(z.number().min(least, hint).max(most, hint));
};
const oneOf = <const T extends string[]>(...words: T) =>
  z
    .string()
    .toLowerCase()
    .pipe(z.enum(words, `must be one of: ${words.join(', ')}`));
const address = (protocol: RegExp, example: string) => z.url({ protocol, error: `must be a URL such as ${example}` });
const webAddress = address(/^https?$/, 'https://example.com');
const longEnough = z.string().min(32, 'must have 32 characters or more. To make one, run: openssl rand -hex 32');
const ranges = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .refine(
    (list) => list.every((range) => ipaddr.isValidCIDR(range)),
    'must list ranges such as 10.1.0.0/16, 10.2.0.7/32',
  );

const variables = z.object({
  BELFRY_DATA_DIR: z.string().default(envPaths('belfry', { suffix: '' }).data),
  BELFRY_SECRET_KEY: longEnough.optional(),
  BELFRY_PORT: whole(0, 65535).default(4000),
  BELFRY_HOST: z.string().default('127.0.0.1'),
  BELFRY_URL: webAddress
    .refine((url) => /^\w+:\/\/[^/?#@]+\/?$/.test(url), 'must have no path, as in https://belfry.example.com')
    .transform((url) => new URL(url).origin)
    .default(''),
  BELFRY_ADMIN_TOKEN: z
    .string()
    .regex(/^[!-~]{16,}$/, 'must have 16 characters or more, in ASCII and without spaces')
    .optional(),
  BELFRY_SMTP_URL: address(/^smtps?$/, 'smtps://user:password@mail.example.com').optional(),
  BELFRY_SMTP_FROM: z.string().includes('@', 'must be an e-mail address').optional(),
  BELFRY_OIDC_ISSUER: webAddress.optional(),
  BELFRY_OIDC_CLIENT_ID: z.string().optional(),
  BELFRY_OIDC_CLIENT_SECRET: z.string().optional(),
  BELFRY_OIDC_NAME: z.string().default('single sign-on'),
  BELFRY_OIDC_TRUST_EMAIL: z.stringbool('must be true or false').default(false),
  BELFRY_SIGNUP: oneOf('invite', 'open').default('invite'),
  BELFRY_WATCHDOG_URL: webAddress.optional(),
  BELFRY_ALLOWED_RANGES: ranges.default([]),
  BELFRY_TRUSTED_PROXIES: ranges.default([]),
  BELFRY_SLOTS: whole(0, 100_000).default(1000),
  BELFRY_PROCESS_SLOTS: whole(0, 100_000).default(64),
  BELFRY_LEASE: z
    .string()
    .transform((text) => parseDuration(text) ?? 0)
    .pipe(z.number().min(1000, 'must be a duration of 1s or more, such as 15s'))
    .default(15_000),
  BELFRY_EXAMPLES: z.stringbool('must be true or false').default(false),
  BELFRY_LOG_LEVEL: oneOf('error', 'warn', 'info', 'debug').default('info'),
});

const OIDC = ['BELFRY_OIDC_ISSUER', 'BELFRY_OIDC_CLIENT_ID', 'BELFRY_OIDC_CLIENT_SECRET'];

/** The address that was set, or else the one that the server listens on. */
export function publicUrl({ url, host, port }: Pick<Settings, 'url' | 'host' | 'port'>) {
  if (url) return url;
  if (host === '0.0.0.0' || host === '::') return `http://localhost:${port}`;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export type Config = ReturnType<typeof readConfig>;

/** Throws an error that names every bad setting, and none of their values. An empty variable counts as unset. */
export function readConfig(flags: Flags, env: NodeJS.ProcessEnv = process.env) {
  const flagged = Object.fromEntries(
    Object.entries(flags).map(([flag, value]) => [variableOf(flag), value?.toString()]),
  );
  const given = Object.fromEntries(
    Object.entries({ ...env, ...flagged }).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
  // Kubernetes sets this to tcp://ADDRESS:PORT in every pod of a namespace that has a service named "belfry".
  if (given.BELFRY_PORT?.startsWith('tcp://')) delete given.BELFRY_PORT;
  const nameOf = (variable: string) =>
    variable in flagged ? `--${variable.replace('BELFRY_', '').replaceAll('_', '-').toLowerCase()}` : variable;
  const { data, error } = variables.safeParse(given);
  const problems = new Map(error?.issues.reverse().map(({ path, message }) => [String(path[0]), message]));
  /** For the settings that are read together with other variables. What `read` throws becomes the problem with `name`. */
  function readWith<T>(name: string, read: () => T) {
    try {
      return read();
    } catch (problem) {
      problems.set(name, messageOf(problem).replace(`${name} `, ''));
    }
  }
  const databaseUrl = readWith(
    'DATABASE_URL',
    () => given.DATABASE_URL && completeDatabaseUrl(given.DATABASE_URL, env),
  );
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY'] as const) readWith(name, () => proxyIn(env, name));
  if (given.DATABASE_URL && !given.BELFRY_SECRET_KEY) {
    problems.set('BELFRY_SECRET_KEY', 'is required with DATABASE_URL. To make one, run: openssl rand -hex 32');
  }
  if (OIDC.some((name) => given[name])) {
    for (const name of OIDC) if (!given[name]) problems.set(name, 'is required for single sign-on');
  }
  if (!data || problems.size > 0)
    throw new Error([...problems].map(([name, problem]) => `${nameOf(name)} ${problem}`).join('\n'));

  const { BELFRY_OIDC_ISSUER: issuer, BELFRY_OIDC_CLIENT_ID: clientId, BELFRY_OIDC_CLIENT_SECRET: clientSecret } = data;
  const settings: Omit<Settings, 'secretKey'> = {
    port: data.BELFRY_PORT,
    host: data.BELFRY_HOST,
    url: data.BELFRY_URL,
    adminToken: data.BELFRY_ADMIN_TOKEN,
    smtpUrl: data.BELFRY_SMTP_URL,
    smtpFrom: data.BELFRY_SMTP_FROM,
    oidc:
      issuer && clientId && clientSecret
        ? { issuer, clientId, clientSecret, name: data.BELFRY_OIDC_NAME, trustEmail: data.BELFRY_OIDC_TRUST_EMAIL }
        : undefined,
    signup: data.BELFRY_SIGNUP,
    watchdogUrl: data.BELFRY_WATCHDOG_URL,
    allowedRanges: data.BELFRY_ALLOWED_RANGES,
    trustedProxies: data.BELFRY_TRUSTED_PROXIES,
    slots: data.BELFRY_SLOTS,
    processSlots: data.BELFRY_PROCESS_SLOTS,
    leaseMs: data.BELFRY_LEASE,
    examples: data.BELFRY_EXAMPLES,
  };
  return {
    settings,
    databaseUrl,
    dataDir: resolve(data.BELFRY_DATA_DIR),
    secretKey: data.BELFRY_SECRET_KEY,
    logLevel: data.BELFRY_LOG_LEVEL,
  };
}
