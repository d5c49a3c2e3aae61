import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../package';
import { readConfig } from './config';

test('by default it listens only on this machine, by invitation, with no credentials', () => {
  expect(readConfig({}, {}).settings).toMatchObject({
    host: '127.0.0.1',
    port: 4000,
    signup: 'invite',
    adminToken: undefined,
    examples: false,
    allowedRanges: [],
  });
});

test('a flag beats its variable, and values are read as people write them', () => {
  const env = {
    BELFRY_PORT: '1',
    BELFRY_HOST: '',
    BELFRY_SIGNUP: 'Open\r',
    BELFRY_EXAMPLES: 'False',
    BELFRY_URL: 'https://Belfry.example.com/',
    BELFRY_ALLOWED_RANGES: '10.0.0.0/8, fd00::/8',
  };
  expect(readConfig({ port: '2', processSlots: '3' }, env).settings).toMatchObject({
    port: 2,
    processSlots: 3,
    host: '127.0.0.1',
    signup: 'open',
    examples: false,
    url: 'https://belfry.example.com',
    allowedRanges: ['10.0.0.0/8', 'fd00::/8'],
  });
});

test('the variables that Kubernetes sets for a service named belfry are not settings', () => {
  const env = { BELFRY_PORT: 'tcp://10.96.0.7:80', BELFRY_SERVICE_HOST: '10.96.0.7', BELFRY_SERVICE_PORT: '80' };
  expect(readConfig({}, env).settings).toMatchObject({ host: '127.0.0.1', port: 4000 });
});

test('Compose passes on the settings in .env, and a password with any characters', () => {
  const dotEnv = {
    POSTGRES_PASSWORD: 'a/b@c?d%41',
    BELFRY_SECRET_KEY: 'k'.repeat(32),
    BELFRY_SMTP_URL: 'smtp://mail.test',
    BELFRY_PORT: '8080',
  };
  const { env_file, environment } = parse(readFileSync(packagePath('compose.yaml'), 'utf8')).services.belfry;
  const filledIn = Object.entries(environment).map(([name, value]) => [
    name,
    value.replace(/\$\{(\w+):[-?](.*?)}/g, (_, variable, otherwise) => dotEnv[variable] ?? otherwise),
  ]);
  const passedOn = env_file.some(({ path }) => path === '.env') ? dotEnv : {};
  const { settings, databaseUrl } = readConfig({}, { ...passedOn, ...Object.fromEntries(filledIn) });
  expect(settings).toMatchObject({ smtpUrl: 'smtp://mail.test', host: '0.0.0.0', port: 4000 });
  expect(new URL(databaseUrl).searchParams.get('password')).toBe(dotEnv.POSTGRES_PASSWORD);
});

test.each([
  ['BELFRY_PORT', '70000'],
  ['BELFRY_PORT', 'http'],
  ['BELFRY_URL', 'belfry.test'],
  ['BELFRY_URL', 'https://belfry.test/sub'],
  ['BELFRY_SECRET_KEY', 'hunter2'],
  ['BELFRY_ADMIN_TOKEN', 'hunter2'],
  ['BELFRY_SMTP_URL', 'http://me:hunter2@mail'],
  ['BELFRY_SIGNUP', 'closed'],
  ['BELFRY_ALLOWED_RANGES', '10.9.9.9/33'],
  ['BELFRY_TRUSTED_PROXIES', 'nginx'],
  ['BELFRY_LEASE', '77'],
  ['BELFRY_EXAMPLES', 'maybe'],
  ['HTTPS_PROXY', 'socks5://me:hunter2@proxy'],
  ['DATABASE_URL', 'mysql://me:hunter2@db'],
])('%s=%s names itself and not its value', (name, value) => {
  const read = () => readConfig({}, { [name]: value });
  expect(read).toThrow(new RegExp(`^${name} must`, 'm'));
  expect(read).not.toThrow(value);
});

test.each([
  ['postgres://me:hunter2@db?sslmod=require', 'has the parameter "sslmod"'],
  ['postgres://me:hunter2@db?sslmode=no-verify', 'needs sslmode to be one of'],
  ['postgres://me:hunter2@db?sslmode=require&sslrootcert=system', 'needs sslmode to be verify-full'],
  ['postgres://me:hunter2@db?sslrootcert=/no/such.pem', 'needs the file /no/such.pem for sslrootcert'],
  ['postgres://me:hunter2@db?target_session_attrs=standby', 'needs target_session_attrs'],
  ['postgres://me:hunter2@db?sslnegotiation=direct', 'needs sslmode to be require'],
  ['postgres://me:hunter2@db?service=none', 'names a service that is not in'],
  ['postgres://me:hunter2/x@db', 'has a port that is not a number'],
  ['postgres://db?password=x&hunter2', 'has a parameter that'],
  ['host=a,b port=1,2,3 password=hunter2', 'needs as many ports'],
  ["host=db password='hunter2", 'must be a URL'],
])('DATABASE_URL=%s says what is wrong, and not the password', (DATABASE_URL, problem) => {
  const read = () => readConfig({}, { DATABASE_URL, HOME: '/no/such' });
  expect(read).toThrow(`DATABASE_URL ${problem}`);
  expect(read).not.toThrow('hunter2');
});

test('every problem is told at once, a flag by its own name', () => {
  const read = () =>
    readConfig({ logLevel: 'loud' }, { DATABASE_URL: 'postgres://db', BELFRY_OIDC_CLIENT_ID: 'belfry' });
  for (const name of ['--log-level must', 'BELFRY_SECRET_KEY is required', 'BELFRY_OIDC_ISSUER is required']) {
    expect(read).toThrow(name);
  }
});
