import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { addressOf } from '../../doubles/relay';
import { serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { selfSigned } from '../../harness/certificate';
import { atEnd } from '../../harness/cleanup';
import { createDatabase } from '../../harness/database';
import { startMariadb } from '../../harness/mariadb';
import { scratchFolder } from '../../harness/process';
import { cancel, endOf, runTask, setSecret, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

const [belfry, mysql, postgres] = await Promise.all([
  testBelfry(),
  startMariadb(),
  createDatabase({ template: 'template0' }).then(databaseProxy),
]);
const ws = await belfry.workspace();
const ask = (connection: string, query: string, params?: unknown[]) =>
  runTask(ws, { sql: { connection, query, params } });

await ask(mysql, 'alter database test character set utf8mb4');
afterEach(() => void vi.unstubAllEnvs());

describe.each([
  {
    name: 'PostgreSQL',
    url: postgres.url,
    values: '($1, $2)',
    many: 'select generate_series(1, 100000000) as n',
    sleep: 'select pg_sleep(600)',
    sleepers: "select count(*) as n from pg_stat_activity where state = 'active' and query = 'select pg_sleep(600)'",
  },
  {
    name: 'MySQL',
    url: mysql,
    values: '(?, ?)',
    many: 'select seq as n from seq_1_to_100000000',
    sleep: 'select benchmark(100000000000, md5(1))',
    sleepers: "select count(*) as n from information_schema.processlist where info like 'select benchmark%'",
  },
])('a sql task on $name', ({ url, values, many, sleep, sleepers }) => {
  test('writes with params as data, and reads rows back', async () => {
    const name = "'); drop table t; -- 🔔";
    const created = await ask(url, 'create table t (id int, name text); insert into t values (1, null), (2, null)');
    expect(created).toMatchObject({ state: 'SUCCESS', output: { rows: [], rowCount: 2 } });
    expect(await ask(url, `insert into t values ${values}`, [3, name])).toMatchObject({
      reason: null,
      output: { rowCount: 1 },
    });
    expect((await ask(url, 'select 0; select * from t where id > 1 order by id')).output).toEqual({
      rows: [
        { id: 2, name: null },
        { id: 3, name },
      ],
      rowCount: 2,
    });
    expect((await ask(url, 'select * from t where id = 0')).output).toEqual({ rows: [], rowCount: 0 });
  });

  test('gives numbers where they are exact, and dates as they are written', async () => {
    const query = "select count(*) as n, 9007199254740993 as big, 10.50 as price, date '2027-03-28' as day";
    expect((await ask(url, query)).output.rows).toEqual([
      { n: 1, big: '9007199254740993', price: 10.5, day: '2027-03-28' },
    ]);
  });

  test('parses JSON, and keeps the digits of a long id in it', async () => {
    const object = url.startsWith('postgres') ? 'json_build_object' : 'json_object';
    const { output } = await ask(url, `select ${object}('id', 9007199254740993, 'n', 1) as j`);
    expect(output.rows).toEqual([{ j: { id: '9007199254740993', n: 1 } }]);
  });

  test("fails with the database's own words", async () => {
    expect((await ask(url, 'select * from nowhere')).reason).toMatch(/^The query failed: .*nowhere/);
  });

  test('gives up early on more rows than an output holds', async () => {
    expect((await ask(url, many)).reason).toContain('limit of 1 MB');
    expect((await ask(url, "select repeat('x', 10000000) as one")).reason).toContain('limit of 1 MB');
  });

  test('has the database abort its query when it is cancelled', async () => {
    const count = async () => (await ask(url, sleepers)).output.rows[0].n;
    const run = await startTasks(ws, { only: { sql: { connection: url, query: sleep }, retry: 2 } });
    await until(async () => (await count()) === 1);
    await cancel(ws, run);
    expect(await endOf(ws, run)).toMatchObject({ state: 'CANCELLED', attemptCount: 1 });
    await until(async () => (await count()) === 0);
  });

  test('does not go on without TLS when it is required', async () => {
    expect((await ask(`${url}?sslmode=require`, 'select 1')).reason).toMatch(/^The connection failed: .*not support/);
  });
});

test("nothing of the server's environment or files takes part", async () => {
  vi.stubEnv('PGOPTIONS', '-c search_path=from_the_server');
  vi.stubEnv('PGUSER', 'belfry');
  expect((await ask(postgres.url, 'show search_path')).output.rows[0].search_path).toContain('public');
  expect((await ask(postgres.url.replace('belfry@', ''), 'select 1')).reason).toContain('names no user');
  const file = `${scratchFolder()}/rows.txt`;
  writeFileSync(file, '1\n');
  expect((await ask(`${postgres.url}?sslkey=${file}`, 'select 1')).reason).toContain('reads no files');
  const load = await ask(mysql, `create table f (n int); load data local infile '${file}' into table f`);
  expect(load.state).toBe('FAILED');
  expect((await ask(mysql, 'select * from f')).output.rowCount).toBe(0);
});

test('a database may be named by a parameter, as in libpq', async () => {
  const { output } = await ask(`${postgres.url}?dbname=postgres`, 'select current_database() as name');
  expect(output.rows).toEqual([{ name: 'postgres' }]);
});

test('a password comes from a secret, and a wrong one is not shown', async () => {
  await ask(mysql, "create user ana@localhost identified by 'p@ss-marker'");
  const login = async (password: string) => {
    await setSecret(ws, 'DB', mysql.replace('root', `ana:${password}`).replace('/test', ''));
    return ask('${{ secrets.DB }}', 'select current_user() as who');
  };
  expect((await login('p%40ss-marker')).output.rows).toEqual([{ who: 'ana@localhost' }]);
  const denied = await login('wrong-marker');
  expect(denied.reason).toContain('Access denied');
  expect(JSON.stringify(denied)).not.toContain('marker');
});

test("PostgreSQL's notices are the log, and a trusted workspace may use a local socket", async () => {
  expect((await ask(belfry.databaseUrl, "do $$ begin raise notice 'half way'; end $$")).log).toBe('NOTICE: half way\n');
});

test('a port that is not a database fails the task, and nothing else', async () => {
  const web = await serve((_, response) => response.end());
  for (const mode of ['prefer', 'disable']) {
    const { reason } = await ask(`${web.replace('http://', 'postgres://ana@')}?sslmode=${mode}`, 'select 1');
    expect(reason).toContain('The connection failed');
  }
});

describe('over TLS', () => {
  const pem = selfSigned();

  /** PostgreSQL has no TLS on the local socket that the throwaway cluster uses, so this answers its TLS request. */
  async function postgresBehindTls(talk: (client: TLSSocket) => void) {
    const server = createServer(async (socket) => {
      await once(socket, 'data');
      socket.write('S');
      talk(
        new TLSSocket(socket, { isServer: true, key: readFileSync(pem), cert: readFileSync(pem) }).on(
          'error',
          () => {},
        ),
      );
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    atEnd(() => server.close());
    return postgres.url.replace(/:\d+/, `:${server.address().port}`);
  }

  test('both kinds answer, keep to the limit, and refuse a certificate that cannot be verified', async () => {
    const urls = [
      await startMariadb(`--ssl-cert=${pem}`, `--ssl-key=${pem}`),
      await postgresBehindTls((client) => client.pipe(connect(addressOf(postgres.url))).pipe(client)),
    ];
    for (const url of urls) {
      expect((await ask(`${url}?sslmode=require`, 'select 1 as n')).output.rows).toEqual([{ n: 1 }]);
      expect((await ask(url, "select repeat('x', 10000000)")).reason).toContain('limit of 1 MB');
      for (const verifying of ['sslmode=verify-full', 'sslrootcert=system', 'sslMode=VERIFY_IDENTITY']) {
        expect((await ask(`${url}?${verifying}`, 'select 1')).reason).toContain('self-signed');
      }
      const weak = await ask(`${url}?sslrootcert=system&sslmode=require`, 'select 1');
      expect(weak.reason).toContain('needs sslmode to be verify-full');
    }
  });

  test('an answer that the driver cannot parse fails the task, and nothing else', async () => {
    const rowWithoutItsFields = Buffer.from('44000000060005', 'hex');
    const url = await postgresBehindTls((client) => client.once('data', () => client.write(rowWithoutItsFields)));
    expect((await ask(url, 'select 1')).reason).toMatch(/^The connection failed/);
  });
});
