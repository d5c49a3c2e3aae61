import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { agendaPool, completeDatabaseUrl, connect } from '@belfry/db';
import { expect, onTestFinished, test } from 'vitest';
import { privateAuthority } from '../../harness/certificate';
import { SECRET_KEY } from '../../harness/client';
import { freePort, hostedCluster } from '../../harness/hosted-database';
import { belfryProcess, type Env, runBelfry, scratchFolder } from '../../harness/process';

const authority = privateAuthority();
const [root, otherRoot] = [authority.root, privateAuthority().root];
const clientPem = authority.issue('by_certificate');
const hba = [
  'hostssl all tls_only 127.0.0.1/32 scram-sha-256',
  'hostnossl all plain_only 127.0.0.1/32 scram-sha-256',
  'hostssl all by_certificate 127.0.0.1/32 cert',
  'host all cleartext 127.0.0.1/32 password',
  'host all app 127.0.0.1/32 scram-sha-256',
];
const certificate = authority.issue('localhost');
const [cluster, readOnly] = await Promise.all([1, 2].map(() => hostedCluster({ certificate, root, hba })));
const roles = ['app', 'tls_only', 'plain_only', 'by_certificate', 'cleartext'];
const setUp = [
  ...roles.map((role) => `create role ${role} login createrole password 'p+w:d'`),
  'create database app owner app',
];
await cluster.administer([...setUp, 'create database "a b/é"']);
await readOnly.administer([...setUp, 'alter database app set default_transaction_read_only = on']);

const { port, socketFolder } = cluster;
const closedPort = await freePort();
const as = (role: string, query = '', host = 'localhost') => `postgres://${role}:p+w%3Ad@${host}:${port}/app?${query}`;

const emptyHome = scratchFolder();
const home = scratchFolder();
writeFileSync(join(home, '.pgpass'), `# mine\r\nlocalhost:1:*:app:no\r\nlocalhost:${port}:*:app:p+w\\:d\r\n`, {
  mode: 0o600,
});
writeFileSync(
  join(home, '.pg_service.conf'),
  `[a]\nport=1\n\n[b]\n# b\nhost=localhost\nport=${port}\nuser=app\n[c]\nport=2\n`,
);
const distrustfulHome = scratchFolder();
mkdirSync(join(distrustfulHome, '.postgresql'));
copyFileSync(otherRoot, join(distrustfulHome, '.postgresql/root.crt'));

const WHO = `select concat_ws(' ', current_user, current_database(), case when ssl then 'tls' else 'plain' end,
  current_setting('my.mark', true)) as who from pg_stat_ssl where pid = pg_backend_pid()`;

/** What each of the two drivers finds, or why it cannot connect. */
async function byBelfry(text: string, env?: Env) {
  const url = completeDatabaseUrl(text, { HOME: emptyHome, ...env });
  const [database, pool] = [connect(url), agendaPool(url, () => {})];
  const answers = [database.sql.unsafe(WHO), pool.query(WHO).then(({ rows }) => rows)];
  const found = await Promise.all(
    answers.map((answer) =>
      answer.then(
        ([row]) => row.who,
        (error) => error.message,
      ),
    ),
  );
  await Promise.all([database.close(), pool.end()]);
  return found;
}

const byPsql = (url: string, env?: Env) =>
  promisify(execFile)(cluster.program('psql'), ['-XwAtc', WHO, url], { env: { HOME: emptyHome, ...env } }).then(
    ({ stdout }) => stdout.trim(),
    () => 'refused',
  );

const verified = (mode: string, file = root) => `sslmode=${mode}&sslrootcert=${file}`;
const two = (first: number, second: number) => `postgres://app:p+w%3Ad@localhost:${first},localhost:${second}/app`;
const PG = { PGHOST: 'localhost', PGPORT: `${port}`, PGUSER: 'app', PGPASSWORD: 'p+w:d' };

// A pattern stands for a refusal, and for the reason that Belfry gives.
test.each<[string, string, string | RegExp, Env?]>([
  ['no sslmode', as('app'), 'app app tls'],
  ['no sslmode, where TLS is required', as('tls_only'), 'tls_only app tls'],
  ['no sslmode, where TLS is refused', as('plain_only'), 'plain_only app plain'],
  ['disable', as('app', 'sslmode=disable'), 'app app plain'],
  ['disable, where TLS is required', as('tls_only', 'sslmode=disable'), /no pg_hba.conf entry/],
  ['allow', as('app', 'sslmode=allow'), 'app app plain'],
  ['allow, where TLS is required', as('tls_only', 'sslmode=allow'), 'tls_only app tls'],
  ['prefer, with the wrong authority', as('app', verified('prefer', otherRoot)), 'app app plain'],
  ['require, with an unknown authority', as('app', 'sslmode=require'), 'app app tls'],
  ['require, where TLS is refused', as('plain_only', 'sslmode=require'), /no pg_hba.conf entry/],
  ['ssl=true', as('plain_only', 'ssl=true'), /no pg_hba.conf entry/],
  ['require, with the wrong authority', as('app', verified('require', otherRoot)), /certificate/],
  ['require, with the wrong one at home', as('app', 'sslmode=require'), /certificate/, { HOME: distrustfulHome }],
  ['verify-ca, by another name', as('app', verified('verify-ca'), '127.0.0.1'), 'app app tls'],
  ['verify-ca, with the wrong authority', as('app', verified('verify-ca', otherRoot)), /certificate/],
  ['verify-full', as('app', verified('verify-full')), 'app app tls'],
  ['verify-full, by another name', as('app', verified('verify-full'), '127.0.0.1'), /does not match/],
  ['verify-full, with no authority', as('app', 'sslmode=verify-full'), /certificate/],
  ['hostaddr', as('app', `hostaddr=127.0.0.1&${verified('verify-full')}`), 'app app tls'],
  ['a client certificate', as('by_certificate', `sslcert=${clientPem}&sslkey=${clientPem}`), 'by_certificate app tls'],
  ['no client certificate', as('by_certificate'), /requires a valid client certificate/],
  ['channel binding', as('app', 'sslmode=require&channel_binding=require'), 'app app tls'],
  ['channel binding, without TLS', as('app', 'sslmode=disable&channel_binding=require'), /channel binding/],
  ['channel binding, without SCRAM', as('cleartext', 'channel_binding=require'), /channel binding/],
  ['a dead host first', two(closedPort, port), 'app app tls'],
  ['a read-only host first', `${two(readOnly.port, port)}?target_session_attrs=read-write`, 'app app tls'],
  ['no writable host', `${two(closedPort, readOnly.port)}?target_session_attrs=read-write`, /ECONNREFUSED.*read-only/],
  ['options', as('app', 'options=-c%20my.mark%3Da+b'), 'app app tls a+b'],
  ['a socket folder', `postgresql:///app?host=${socketFolder}&port=${port}&user=app&sslmode=require`, 'app app plain'],
  ['a socket folder as the host', as('app', '', encodeURIComponent(socketFolder)), 'app app plain'],
  ['an encoded name', as('app').replace('/app?', '/a%20b%2F%C3%A9'), 'app a b/é tls'],
  ['keywords', `host = localhost port=${port} user=app password=p+w\\:d dbname='a b/é'`, 'app a b/é tls'],
  ['variables', 'postgres://', 'app app plain x', { ...PG, PGSSLMODE: 'disable', PGOPTIONS: '-c my.mark=x' }],
  ['the URL before variables', as('tls_only', 'sslmode=require'), 'tls_only app tls', { ...PG, PGSSLMODE: 'disable' }],
  ['a password file', `postgres://app@localhost:${port}`, 'app app tls', { HOME: home }],
  ['a service before variables', 'postgres://?service=b', 'app app tls', { HOME: home, PGPORT: `${closedPort}` }],
  ['no password', `postgres://app@localhost:${port}`, /asks for a password/],
  ['a wrong password', `postgres://app:no@localhost:${port}`, /password authentication failed/],
])('both drivers do as psql does: %s', async (_, url, expected, env) => {
  const [psql, drivers] = await Promise.all([byPsql(url, env), byBelfry(url, env)]);
  expect(psql).toBe(typeof expected === 'string' ? expected : 'refused');
  expect(drivers).toEqual(Array(2).fill(typeof expected === 'string' ? expected : expect.stringMatching(expected)));
});

test('require_auth keeps the password from a server that asks for it in clear', async () => {
  expect(await byBelfry(as('app', 'require_auth=scram-sha-256'))).toEqual(['app app tls', 'app app tls']);
  expect(await byBelfry(as('cleartext', 'require_auth=!password'))).toEqual(
    Array(2).fill(expect.stringContaining('require_auth')),
  );
});

test('sslrootcert=system trusts the authorities of the machine, and no others', async () => {
  const databaseUrl = as('app', 'sslrootcert=system');
  const env = { HOME: emptyHome, DATABASE_URL: databaseUrl, BELFRY_SECRET_KEY: SECRET_KEY };
  const refused = await runBelfry(['start', '--port', '0'], { env });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/DATABASE_URL.*certificate/) });
  const belfry = await belfryProcess({ databaseUrl, env: { HOME: emptyHome, SSL_CERT_FILE: root } });
  expect((await fetch(`${belfry.url}/readyz`)).status).toBe(200);
  await belfry.kill();
});

test('a silent first host delays one connection, and not the next', async () => {
  let visits = 0;
  const silent = createServer(
    (socket) =>
      void socket
        .resume()
        .on('error', () => {})
        .once('data', () => visits++),
  );
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const database = connect(`${two((silent.address() as AddressInfo).port, port)}?connect_timeout=2`);
  onTestFinished(() => database.close().then(() => void silent.close()));
  await database.sql`select`;
  await database.db.execute('select');
  expect(visits).toBe(1);
});

test('an authority and a password file that are renewed are used without a restart', async () => {
  const [ca, passfile] = ['ca.pem', 'passwords'].map((name) => join(scratchFolder(), name));
  copyFileSync(otherRoot, ca);
  writeFileSync(passfile, '*:*:*:*:expired', { mode: 0o600 });
  const pool = agendaPool(
    `postgres://app@localhost:${port}?passfile=${passfile}&${verified('verify-full', ca)}`,
    () => {},
  );
  onTestFinished(() => pool.end());
  await expect(pool.query(WHO)).rejects.toThrow('certificate');
  copyFileSync(root, ca);
  await expect(pool.query(WHO)).rejects.toThrow('password authentication failed');
  writeFileSync(passfile, '*:*:*:*:p+w\\:d');
  expect((await pool.query(WHO)).rows).toEqual([{ who: 'app app tls' }]);
});

test('a query can be cancelled', async () => {
  const database = connect(as('tls_only'));
  onTestFinished(database.close);
  const sleeping = database.sql`select pg_sleep(60)`.execute();
  await expect
    .poll(() => cluster.administer([`select from pg_stat_activity where wait_event = 'PgSleep'`]))
    .toHaveLength(1);
  sleeping.cancel();
  await expect(sleeping).rejects.toMatchObject({ code: '57014', severity: 'ERROR' });
});

test('when the server turns read-only, both drivers move to the host that has become writable', async () => {
  const url = two(port, readOnly.port).replace(/app$/, 'postgres');
  const [database, pool] = [connect(url), agendaPool(url, () => {})];
  const readOnlyFrom = (value: string) =>
    cluster.administer([
      'set default_transaction_read_only = off',
      `alter system set default_transaction_read_only = ${value}`,
      'select pg_reload_conf()',
    ]);
  onTestFinished(async () => void (await Promise.all([database.close(), pool.end(), readOnlyFrom('off')])));
  const PORT = 'select inet_server_port() as port';
  const ports = async () => [(await database.sql.unsafe(PORT))[0].port, (await pool.query(PORT)).rows[0].port];
  expect(await ports()).toEqual([port, port]);
  await readOnlyFrom('on');
  await expect.poll(ports).toEqual([readOnly.port, readOnly.port]);
});
