import { execFileSync } from 'node:child_process';
import { connect, migrate } from '@belfry/db';
import { expect, onTestFinished, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { privateAuthority } from '../../harness/certificate';
import { hostedCluster, pgBouncer } from '../../harness/hosted-database';
import { until } from '../../harness/until';

const { root, issue } = privateAuthority();
const cluster = await hostedCluster({ certificate: issue('localhost'), root, hba: ['host all all all scram-sha-256'] });

/** A role with a database of the same name, and the URL for both. */
async function installation(name: string, { attributes = 'createrole', owner = name } = {}) {
  await cluster.administer([
    `create role ${name} login password 'pw' ${attributes}`,
    `create database ${name} owner ${owner}`,
  ]);
  return (port = cluster.port) => `postgres://${name}:pw@127.0.0.1:${port}/${name}`;
}

/** Starts Belfry, has it fire a schedule, and reads the run back under row-level security. */
async function expectToWork(databaseUrl: string) {
  const belfry = await testBelfry({ databaseUrl, frozenAt: '2027-03-01T11:59:30Z' });
  const workspace = await belfry.workspace();
  await workspace.saveJob('name: noon\nschedule: "0 12 * * *"\ntasks: { pause: { wait: 1s } }');
  await belfry.advance('1m');
  const { runs } = await workspace.read('runs { nodes { state scheduledFor } }');
  expect(runs.nodes).toEqual([{ state: 'SUCCESS', scheduledFor: '2027-03-01T12:00:00.000Z' }]);
  await belfry.stop();
}

/** Has the superuser run the statements that the refusal names. */
async function followAdvice(url: string, database: string) {
  const { message } = await migrate(url).then(
    () => new Error('It was not refused.'),
    (error) => error,
  );
  const statements = /administrator run.*?: (.*;)$/.exec(message)?.[1];
  await cluster.administer([statements ?? message], database);
  return statements;
}

test('a role without CREATEROLE is told what to ask for, as the first installation on a cluster and as the second', async () => {
  const first = await installation('first', { attributes: '' });
  expect(await followAdvice(first(), 'first')).toBe('create role belfry_tenant; grant belfry_tenant to first;');
  await migrate(first());
  const second = await installation('second', { attributes: '' });
  expect(await followAdvice(second(), 'second')).toBe('grant belfry_tenant to second;');
  await expectToWork(second());
});

test('a role that does not own its database is told which grants it needs', async () => {
  const url = (await installation('guest', { owner: 'belfry' }))();
  await cluster.administer(['revoke all on schema public from public'], 'guest');
  expect(await followAdvice(url, 'guest')).toContain(
    'grant create on database guest to guest; grant all on schema public',
  );
  await expectToWork(url);
});

test('a role other than the tables’ owner is refused, since it would see no rows', async () => {
  const url = (await installation('old_login'))();
  await migrate(url);
  await cluster.administer([
    `create role new_login login password 'pw' in role belfry_tenant, pg_write_all_data, pg_read_all_data`,
  ]);
  const rotated = url.replace('old_login:', 'new_login:');
  expect(await followAdvice(rotated, 'old_login')).toBe('grant old_login to new_login;');
  await expectToWork(rotated);
});

test('a schema named like the role, other defaults and a search path in the URL change nothing, and pg_dump takes the same URL', async () => {
  const url = (await installation('unusual'))();
  const defaults = [
    "datestyle = 'SQL, DMY'",
    "timezone = 'Asia/Kolkata'",
    'default_transaction_isolation = serializable',
    'bytea_output = escape',
    'row_security = off',
  ];
  await cluster.administer(
    ['create schema unusual authorization unusual', ...defaults.map((each) => `alter role unusual set ${each}`)],
    'unusual',
  );
  await migrate(url);
  const withOptions = `${url}?options=-c%20search_path%3Dunusual`;
  await expectToWork(withOptions);

  const copy = (await installation('duplicate'))();
  const input = execFileSync(cluster.program('pg_dump'), ['--format=custom', withOptions], { env: {} });
  execFileSync(cluster.program('pg_restore'), ['--no-owner', '--no-privileges', `--dbname=${copy}`], {
    input,
    env: {},
  });
  await expectToWork(copy);
});

test('a database in which another program keeps its drizzle migrations is refused', async () => {
  const url = (await installation('shared'))();
  await cluster.administer(
    [
      'set role shared',
      'create schema drizzle',
      'create table drizzle.__drizzle_migrations (id serial, hash text, created_at bigint)',
      `insert into drizzle.__drizzle_migrations values (1, 'theirs', 9000000000000)`,
    ],
    'shared',
  );
  await expect(migrate(url)).rejects.toThrow('a database of its own');
});

test('a database that a later version has updated is refused', async () => {
  const url = (await installation('later'))();
  await migrate(url);
  await cluster.administer(
    [
      `insert into drizzle.__drizzle_migrations (hash, created_at)
       select 'next', max(created_at) + 1 from drizzle.__drizzle_migrations`,
    ],
    'later',
  );
  await expect(migrate(url)).rejects.toThrow('A later version of Belfry has updated it');
});

test('when its password is changed under it, /readyz says that the login is refused', async () => {
  const belfry = await testBelfry({ databaseUrl: (await installation('rotated'))() });
  const readyz = async () => (await fetch(`${belfry.url}/readyz`)).text();
  await cluster.administer([`alter role rotated password 'another'`]);
  await until(async () => {
    // A login that is under way is not listed yet, and goes on with the old password.
    await cluster.administer([`select pg_terminate_backend(pid) from pg_stat_activity where usename = 'rotated'`]);
    return (await readyz()) === "The database refuses Belfry's login.\n";
  });
  await cluster.administer([`alter role rotated password 'pw'`]);
  await until(async () => (await readyz()) === 'ok\n');
  await belfry.stop();
});

const pooled = await installation('pooled');
const behindPooler = async (...settings: string[]) =>
  pooled(await pgBouncer(cluster.port, { user: 'pooled', password: 'pw' }, settings));

test('PgBouncer works in session mode', async () => {
  await expectToWork(await behindPooler('pool_mode = session', 'default_pool_size = 30'));
});

test('settings reach the server through a pooler that drops start-up parameters', async () => {
  const database = connect(`${await behindPooler('ignore_startup_parameters = options')}?options=-c%20my.mark%3Dx`);
  onTestFinished(database.close);
  const [row] = await database.db.execute(`select current_setting('my.mark', true) as mark,
    current_setting('plan_cache_mode') as plans, current_setting('idle_in_transaction_session_timeout') as idle`);
  expect(row).toEqual({ mark: null, plans: 'force_custom_plan', idle: '5s' });
});

test.each(['transaction', 'statement'])('PgBouncer in %s mode is refused, with what to use instead', async (mode) => {
  await expect(migrate(await behindPooler(`pool_mode = ${mode}`))).rejects.toThrow('a pool in session mode');
});

test('a pool that is too small is named as the cause', async () => {
  await expect(migrate(`${await behindPooler('default_pool_size = 1')}?connect_timeout=2`)).rejects.toThrow(
    'pool may be too small',
  );
});
