import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { render, renderJson } from './expressions/templates';
import { parseExactly } from './numbers';
import { runParams, typedParams } from './params';
import { parseDefinition, readDefinition } from './parse';

const TASK = 'tasks: { t: { wait: 1s } }\n';
const defaultOf = (yaml) => parseDefinition(`name: a\n${TASK}params:\n  p: ${yaml}\n`).params.p;
const issuesOf = (source) => readDefinition(source).issuesWith([]);
const withTask = (task) =>
  `name: a\nparams: { p: 1, db.url: x }\ntasks:\n  t:\n    ${task.replaceAll('\n', '\n    ')}\n`;

/** The value of `attempt`, or the message with which it is refused. */
function outcomeOf(attempt) {
  try {
    return { value: attempt() };
  } catch (error) {
    return { refusal: error.message };
  }
}

describe('a value in YAML', () => {
  test.each([
    ['3.1', 3.1],
    ['"3.10"', '3.10'],
    ['.5', 0.5],
    ['1e-05', 0.00001],
    ['9007199254740991', 9007199254740991],
    ['12345678901234567891', '12345678901234567891'],
    ['1000000000000000000', '1000000000000000000'],
    ['3.14159265358979323846', '3.14159265358979323846'],
    ['0x52908400098527886E0F7030069857D2E4169EE7', '0x52908400098527886E0F7030069857D2E4169EE7'],
    ['12e3456', '12e3456'],
    ['1e-400', '1e-400'],
    ['True', true],
    ['2026-12-29', '2026-12-29'],
    [`"\${{ '\${{' }} github.sha }}"`, '${{ github.sha }}'],
  ])('%s arrives as %j', (yaml, value) => expect(defaultOf(yaml)).toBe(value));

  test.each([
    ['3.10', 'params.p', 'Write 3.1 for the number, or "3.10" in quotes'],
    ['[3.9, 3.10]', 'params.p.1', '"3.10" in quotes'],
    ['{ v: 2.0 }', 'params.p.v', '"2.0" in quotes'],
    ['1234e5', 'params.p', '"1234e5" in quotes'],
    ['+4930123456', 'params.p', 'in quotes'],
    ['0x1F', 'params.p', 'in quotes'],
    ['"${{ env.BUCKET }}"', 'params.p', 'would not be filled in'],
    ['{ in: ["a${{ vars.X }}"] }', 'params.p.in.0', 'would not be filled in'],
    ['{ regions: eu,us }', 'params.p.us', 'quote a value that holds a comma'],
    ['{ a:1 }', 'params.p.a:1', 'a space after a colon'],
    ['"\\ud800"', 'params.p', 'surrogate'],
    ['!!omap [a: 1]', 'params.p', 'remove !!omap'],
  ])('%s is refused at %s', (yaml, path, words) => {
    expect(issuesOf(`name: a\n${TASK}params:\n  p: ${yaml}\n`)).toMatchObject([
      { path, line: 4, message: expect.stringContaining(words) },
    ]);
  });

  test('that is refused leaves the names of the params, which other jobs are checked against', () => {
    expect(readDefinition(`name: a\n${TASK}params: { python: 3.10 }`).definition.params).toHaveProperty('python');
  });
});

test.each([
  ['job: b\nparams: { v: 1.10 }', 'params.v', '"1.10" in quotes'],
  ['job: b\nforEach: [3.9, 3.10]', 'forEach.1', '"3.10" in quotes'],
  ['http: { url: "https://a.example", body: { v: 1.10 } }', 'http.body.v', '"1.10" in quotes'],
  ['sql: { connection: c, query: q, params: [1.10] }', 'sql.params.0', '"1.10" in quotes'],
  ['http: { url: "https://a.example", body: { "${{ params.p }}": 1 } }', 'http.body.${{ params.p }}', 'within a key'],
  ['wait: 1s\nif: run.date == "${{ params.p }}"', 'if', 'not filled in within quotes'],
  ['shell: x\nenv:\n  A: ${{ secrets.db.url }}', 'env.A', 'write secrets["db.url"]'],
  ['shell: x\nenv:\n  A: ${{ params.db.url }}', 'env.A', 'write params["db.url"]'],
  ['shell: x\nenv:\n  A: ${{ run.date.year }}', 'env.A', 'use formatTime'],
  ['shell: x\nenv:\n  A: ${{ formatTime(run.date, "YYYY-MM-DD") }}', 'env.A', 'write "yyyy-MM-dd"'],
  ['shell: x\nenv:\n  A: ${{ formatTime(run.date, "yyyy", "Europe/Berlni") }}', 'env.A', 'not a time zone'],
  ['shell: x\nenv:\n  A: ${{ {"constructor":1} }}', 'env.A', 'cannot have the key'],
  ['shell: x\nenv:\n  A: ${{ {"a":1,"a":2} }}', 'env.A', 'written twice'],
])('the task %j is refused at %s', (task, path, words) => {
  expect(issuesOf(withTask(task))).toMatchObject([
    { path: `tasks.t.${path}`, message: expect.stringContaining(words) },
  ]);
});

test.each([
  [`name: a-\${{ env.STAGE }}\n${TASK}`, 'name'],
  [`name: a\ntags: ["\${{ env.STAGE }}"]\n${TASK}`, 'tags'],
  [`name: a\nowner: \${{params.who}}@example.com\n${TASK}`, 'owner'],
  ['name: a\ntasks:\n  load-${{ item }}: { wait: 1s }', 'tasks.load-${{ item }}'],
])('%j is refused, as nothing fills it in', (source, path) => {
  expect(issuesOf(source)).toMatchObject([{ path, message: expect.stringContaining('not filled in here') }]);
});

test('a secret with a dot is named in brackets, and may be followed by a function', () => {
  const env = 'A: ${{ secrets["db.url"] }}\n  B: ${{ secrets.DB.trim() }}';
  expect(issuesOf(withTask(`shell: x\nenv:\n  ${env}`))).toEqual([]);
});

test('a plain list under forEach holds up to 10,000 items', () => {
  const items = (length) => Array.from({ length }, (_, n) => ({ n, constructor: 'é' }));
  const source = (list) => JSON.stringify({ name: 'a', tasks: { t: { job: 'b', forEach: list } } });
  expect(parseDefinition(source(items(10_000))).tasks[0].forEach).toEqual(items(10_000));
  expect(issuesOf(source(Array(10_001).fill(1)))).toMatchObject([{ message: expect.stringContaining('10,000') }]);
  expect(issuesOf(source(JSON.stringify(Array(1000).fill(1))))[0].message).toContain('without quotes');
}, 30_000);

describe('a round trip', () => {
  const digits = (maxLength) => fc.string({ unit: fc.constantFrom(...'0001123456789'), minLength: 1, maxLength });
  const maybe = (arbitrary) => fc.oneof(fc.constant(''), arbitrary);
  const numeral = fc
    .tuple(
      fc.constantFrom('', '', '-', '+'),
      digits(22),
      maybe(digits(22).map((some) => `.${some}`)),
      maybe(digits(3).map((some) => `e${some}`)),
    )
    .map((parts) => parts.join(''));
  const filledIn = (p) => render('${{ params.p }}', { params: { p } });

  test.each([
    ['in YAML', defaultOf],
    ['for a number param', (written) => typedParams({ p: 0 }, [['p', written]]).p],
    ['for a text param', (written) => typedParams({ p: '' }, [['p', written]]).p],
  ])('of a number typed %s reaches a task as it was written, or is refused', (_, read) => {
    const seen = new Set();
    fc.assert(
      fc.property(numeral, (written) => {
        const { value, refusal } = outcomeOf(() => read(written));
        seen.add(typeof value);
        if (refusal) expect(refusal).toMatch(/params\.p: .*(in quotes|like its default)/);
        else expect(filledIn(value)).toBe(written);
      }),
      { seed: 1, numRuns: 1000 },
    );
    expect(seen).toContain('string');
  });

  test('of a double keeps it a number, however a program prints it', () => {
    const doubles = fc.double({ noNaN: true, min: -1e15, max: 1e15 }).filter((value) => value !== 0);
    fc.assert(
      fc.property(doubles, (value) => {
        for (const print of [String(value), value.toPrecision(17), value.toExponential(20)]) {
          expect(parseExactly(`[${print}]`)).toEqual([value]);
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  test('of any JSON through YAML, params and an expression changes nothing', () => {
    const isPlain = (text) => !/\$\{\{|"<<"|(?<![\d.])\d{16,}(?![\d.])/.test(text);
    const values = fc.jsonValue({ stringUnit: 'grapheme' }).map((value) => JSON.stringify(value));
    fc.assert(
      fc.property(values.filter(isPlain), fc.boolean(), (text, asYaml) => {
        const job = { name: 'a', params: { p: JSON.parse(text) }, tasks: { t: { wait: '1s' } } };
        const { params } = parseDefinition(asYaml ? stringify(job) : JSON.stringify(job));
        expect(JSON.stringify(renderJson('${{ params.p }}', { params }))).toBe(text);
        expect(JSON.stringify(typedParams({ p: 0 }, [['p', text]]).p)).toBe(text);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

test('a fraction for a text param is refused from a caller, and taken from an expression', () => {
  expect(() => runParams({ v: '3.9' }, { v: 3.1 }, false)).toThrow('params.v: Its default is text');
  expect(runParams({ v: '3.9' }, { v: 3.1 }, true)).toEqual({ v: 3.1 });
  expect(runParams({ v: '' }, { v: 42 }, false)).toEqual({ v: 42 });
});
