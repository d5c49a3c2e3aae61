import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { createDatabase } from '../../harness/database';
import { startMariadb } from '../../harness/mariadb';
import { runTask } from '../../harness/tasks';

const [belfry, mysql, postgres] = await Promise.all([
  testBelfry(),
  startMariadb(),
  createDatabase({ template: 'template0' }),
]);
const ws = await belfry.workspace();

function database(connection: string) {
  /** The values pass through the job's params, so that none is taken for a template. */
  const ask = (query: string, values: unknown[] = [], keys = {}) =>
    runTask(
      ws,
      { sql: { connection, query, params: values.map((_, index) => `\${{ params.values[${index}] }}`) }, ...keys },
      { params: { values } },
    );
  async function rows(query: string, values?: unknown[]) {
    const { reason, output } = await ask(query, values);
    expect(reason).toBeNull();
    return output.rows;
  }
  const row = async (query: string, values?: unknown[]) => Object.values((await rows(query, values))[0]);
  return { ask, rows, row };
}
const [pg, maria] = [database(postgres), database(mysql)];

const failed = (words: string) => ({ state: 'FAILED', reason: expect.stringContaining(words) });
const sample = <T>(values: fc.Arbitrary<T>) => fc.sample(values, { seed: 1, numRuns: 60 });
const awkward = fc.string({ unit: fc.constantFrom(...'"\'\\{},?; \néN🔔', '$1', 'NULL') });
const fraction = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((number) => number + 0);
const safe = fc.oneof(fraction, fc.maxSafeInteger());
const decimal = fc.stringMatching(/^-?[1-9]\d{0,6}\.\d{18}[1-9]$/);
const bigInteger = fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n }).map(String);
const { list: jsonList } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, fc.constant(null), fc.boolean(), fc.integer(), awkward, tie('list'), tie('map')),
  list: fc.array(tie('value'), { maxLength: 3 }),
  map: fc.dictionary(awkward, tie('value'), { maxKeys: 3, noNullPrototype: true }),
}));

describe.each([
  { name: 'PostgreSQL', ...pg },
  { name: 'MariaDB', ...maria },
])('on $name', ({ ask, rows, row }) => {
  test('two columns of one name fail the task', async () => {
    expect(await ask('select * from (select 1 as id) a join (select 2 as id) b on true')).toMatchObject(failed('"id"'));
  });

  test('a transaction counts only if it is committed, and then gives the result before the commit', async () => {
    await rows('create table ledger (n int)');
    expect(await ask('begin; insert into ledger values (1)')).toMatchObject(failed('rolled back'));
    expect(await ask('begin; insert into ledger values (2) returning n')).toMatchObject(failed('rolled back'));
    const { output } = await ask("begin; insert into ledger values (3) returning n; commit; -- that's all; end");
    expect(output).toEqual({ rows: [{ n: 3 }], rowCount: 1 });
    expect(await rows('select * from ledger')).toEqual([{ n: 3 }]);
  });

  test('a change that is committed succeeds however many rows it returns, but they cannot be read', async () => {
    await rows('create table wide (n int); insert into wide values (1), (2), (3), (4), (5), (6), (7), (8)');
    const change = "begin; delete from wide where n > 1 returning repeat('x', 900000) as x; commit";
    expect(await ask(change)).toMatchObject({ state: 'SUCCESS', output: { rowCount: 7, truncated: true } });
    expect(await row('select count(*) from wide')).toEqual([1]);
    const reading = await ask('begin; select 1 as a, 2 as a; commit', [], { expect: 'size(output.rows) == 0' });
    expect(reading).toMatchObject(failed('Two columns are named "a"'));
  });

  test('a failure part of the way through says that changes may be committed', async () => {
    expect(await ask('begin; commit; select * from nowhere')).toMatchObject(failed('may be committed'));
    expect(await ask("begin; select repeat('x', 5000000); commit")).toMatchObject(failed('may be committed'));
  });

  test("only the last statement's rows need to fit", async () => {
    expect(await row("select repeat('x', 2000000); select 1 as a, 2 as a; select 7")).toEqual([7]);
  });
});

describe('PostgreSQL', () => {
  const { ask, rows, row } = pg;

  test.each([
    ['numeric', sample(fc.oneof(decimal, safe))],
    ['bigint', sample(fc.oneof(bigInteger, fc.maxSafeInteger()))],
    ['float8', [...sample(fraction), 1e300, 'NaN', 'Infinity', '-Infinity']],
    ['text', sample(awkward)],
    ['jsonb', [[], [1, 2], { id: '1234567890123456789012' }, ...sample(jsonList)]],
    ['json', sample(jsonList)],
    ['real', [0.1, 'NaN']],
    ['boolean', [true, false]],
    ['bytea', ['\\x00ff', '\\x']],
    ['date', ['0001-01-01', '0044-03-15 BC', 'infinity']],
    ['timestamp', ['2027-03-28 02:30:00.000001', '-infinity']],
    ['timestamptz', ['2027-03-28T02:30:00.000Z', '0099-01-01T00:00:00.123456Z', 'infinity']],
    ['interval', ['1 year 2 mons -3 days +04:05:06.000007']],
  ])('gives back each %s that it is given, alone and in an array', async (type, some) => {
    const values = [...some, null];
    const columns = values.map((_, index) => `$${index + 1}::${type} as c${index}`);
    expect(await row(`select ${columns}`, values)).toEqual(values);
    expect(await row(`select $1::${type}[]`, [values])).toEqual([values]);
  });

  test.each([
    [
      "'{{1,2},{3,NULL}}'::int8[]",
      [
        [1, 2],
        [3, null],
      ],
    ],
    ["'[0:1]={1,2}'::int[]", '[0:1]={1,2}'],
    ['array[\'{"id": 1234567890123456789}\'::jsonb]', [{ id: '1234567890123456789' }]],
    ["'{NaN,0.10000000000000001,0.00000010}'::numeric[]", ['NaN', '0.10000000000000001', 1e-7]],
    ["array[point(1, 2), point('NaN', 2)]", [{ x: 1, y: 2 }, '(NaN,2)']],
    ["set time zone 'Asia/Kolkata'; select '2027-01-01 00:00:00.5Z'::timestamptz", '2027-01-01T00:00:00.500Z'],
    ["set time zone 'America/New_York'; select '0001-01-01 00:00Z'::timestamptz", '0001-01-01T00:00:00.000Z'],
    ["array['a'::name]", ['a']],
    ["set datestyle = 'German'; set time zone 'UTC'; select '2027-01-31Z'::timestamptz", '31.01.2027 00:00:00 UTC'],
  ])('reads %s', async (query, value) => {
    expect(await row(query.startsWith('set') ? query : `select ${query}`)).toEqual([value]);
  });

  test.each(['select VALUES', 'begin; select VALUES; commit'])(
    'ignores the formats that are set, in %s',
    async (query) => {
      const settings = ['datestyle=German', 'timezone=Asia/Kolkata', 'extra_float_digits=0', 'bytea_output=escape'];
      const url = new URL(postgres);
      url.searchParams.set('options', settings.map((setting) => `-c ${setting}`).join(' '));
      const values = `'2027-01-31Z'::timestamptz, '01/02/2027'::date, 0.1::float8 + 0.2, '\\x00ff5c78'::bytea`;
      expect(await database(url.href).row(query.replace('VALUES', values))).toEqual([
        '2027-01-31T00:00:00.000Z',
        '2027-02-01',
        0.30000000000000004,
        '\\x00ff5c78',
      ]);
    },
  );

  test('takes a list as an array where the query has one, and elsewhere as JSON', async () => {
    await rows("create type mood as enum ('ok', 'sad'); create domain document as jsonb");
    expect(await row("select 'ok'::mood = any($1), $2::text, $3::document", [['ok'], [1], []])).toEqual([
      true,
      '[1]',
      [],
    ]);
    expect(await ask("select 'a' in ($1)", [['a']])).toMatchObject(failed('= any($1)'));
    expect(await ask('select $1 from nowhere', [[]])).toMatchObject(failed('nowhere'));
  });

  test('rolls back a change whose rows it cannot give', async () => {
    await rows(`create table counted as select 0 as n from generate_series(1, 1100);
      create function bump() returns text language sql as $$ update counted set n = 1; select repeat('x', 1100000) $$`);
    for (const query of [
      "update counted set n = 1 returning *, repeat('x', 1000)",
      '/* commit; */ update counted set n = 1 returning n, n',
      "update counted set n = 1; select 'commit; ', repeat('x', 1100000)",
      'select bump()',
      'copy (update counted set n = 1 returning n) to stdout',
    ]) {
      expect(await ask(query)).toMatchObject(failed('rolled back'));
    }
    expect(await row('select max(n) from counted')).toEqual([0]);
  });

  test('runs what cannot be inside a transaction', async () => {
    await rows('create procedure batches() language plpgsql as $$ begin commit; end $$');
    for (const query of ['vacuum pg_am; -- tidy', 'call batches()', 'do $a$ begin commit; end $a$']) await rows(query);
  });

  test('logs 40,000 notices', async () => {
    const query = "do $$ begin for n in 1..40000 loop raise notice 'row % of many', n; end loop; end $$";
    const { state, run } = await ask(query);
    expect(state).toBe('SUCCESS');
    const { task } = await ws.run(run, 'task(name: "only") { logSearch(text: "row 40000 of") { line } }');
    expect(JSON.stringify(task)).toContain('NOTICE: row 40000 of many');
  });
});

describe('MariaDB', () => {
  const { ask, rows, row } = maria;

  test.each([
    [
      'decimal(40, 19)',
      sample(
        fc.oneof(
          decimal,
          fc.maxSafeInteger(),
          fc.integer().map((cents) => cents / 100),
        ),
      ),
    ],
    ['bigint', sample(fc.oneof(bigInteger, fc.maxSafeInteger()))],
    ['double', [...sample(fraction), 9.661082385717297, 1e300]],
    ['text', sample(awkward)],
    ['json', sample(jsonList)],
    ['bigint unsigned', ['18446744073709551615']],
    ['float', [0.1, -1234.56]],
    ['datetime(6)', ['2027-03-28 02:30:00.000001', '2027-03-28 00:00:00.000000']],
    ['datetime', ['2027-03-28 00:00:00', '0000-00-00 00:00:00']],
    ['date', ['0001-01-01', '0000-00-00']],
    ['time(3)', ['-838:59:59.000', '00:00:00.010']],
    ['year', [2027]],
  ])('gives back each %s that it is given, with or without params', async (type, some) => {
    const values = [...some, null];
    await rows(`create or replace table kept (id serial, v ${type}) character set utf8mb4`);
    await rows(`insert into kept (v) values ${values.map(() => '(?)')}`, values);
    const expected = values.map((v) => ({ v }));
    expect(await rows('select v from kept order by id')).toEqual(expected);
    expect(await rows('select v from kept where ? order by id', [true])).toEqual(expected);
  });

  test('keeps numbers exact on the way in, and gives binary values as hex', async () => {
    const query = "select concat(?), 12345678901234567890.01 + ?, x'00ff', point(1, 2)";
    const point = '\\x000000000101000000000000000000f03f0000000000000040';
    expect(await row(query, [1e15, 0.1])).toEqual(['1000000000000000', '12345678901234567890.11', '\\x00ff', point]);
  });

  test('gives the rows that a procedure selects', async () => {
    const created =
      'create procedure p(n int) begin select 0; select n; end; create procedure silent() do 0; call p(1)';
    expect(await rows(created)).toEqual([{ n: 1 }]);
    expect(await rows('call p(?)', [2])).toEqual([{ n: 2 }]);
    expect(await rows('begin; select 9; call p(3); commit')).toEqual([{ n: 3 }]);
    expect(await rows('select 9; call silent()')).toEqual([]);
  });

  test('matches a list with "in (?)"', async () => {
    const query = "select seq from seq_1_to_9 where 'in (?)' != ? /* ? */ and seq IN ( ? ) and seq not in (?)";
    expect(await rows(query, ['', [7, 8, 9], [9]])).toEqual([{ seq: 7 }, { seq: 8 }]);
    expect(await rows(query, ['', [7], []])).toEqual([{ seq: 7 }]);
    expect(await rows('select 1 from dual where 1 in (?)', [[]])).toEqual([]);
  });

  test('fails if autocommit is turned off and nothing commits, and logs warnings', async () => {
    await rows('create table short (v char(1))');
    expect(await ask("set autocommit = 0; insert into short values ('a')")).toMatchObject(failed('rolled back'));
    expect((await ask("insert ignore into short values ('ab')")).log).toContain('Warning: Data truncated');
  });
});
