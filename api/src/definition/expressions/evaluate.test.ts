import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compile, ExpressionError, evaluate, holds } from './evaluate';
import { render, renderJson, renderUrl } from './templates';

const many = Array.from({ length: 10_000 }, (_, index) => index);
const scope = {
  params: { n: 7, half: 0.5, region: 'eu west/1', none: null, many, constructor: 'c', long: 'a'.repeat(500_000) },
  run: { id: 'r', trigger: 'MANUAL', scheduledFor: null, date: '2027-01-04', previousDate: '2027-01-03' },
  tasks: { 'load-orders': { ok: true, failed: false, skipped: false, output: { rows: [{ n: 3 }, { n: 4.5 }] } } },
  secrets: { BASE: 'https://example.com/v1', PASSWORD: 'p@ss/word' },
};

describe('an expression', () => {
  test.each([
    ['params.n + 1', 8],
    ['params.n * params.half', 3.5],
    ['params.n % 2 == 1', true],
    ['params.n == 7.0', true],
    ['params.n / 2', 3.5],
    ['(params.n + 2) / 2', 4.5],
    ['7 / 2', 3],
    ['size(params.many.filter(n, n < 9000)) / size(params.many) < 0.05', false],
    ['size(params.region) / 2 * 100 + 1', 451],
    ['int("7" + toText(params.n)) / 2', 38.5],
    ['[1, 4].map(n, size(params.region) / n)', [9, 2.25]],
    ['params.many[int(size(params.many) / 3)] + params.many[size(params.many) / 2]', 8333],
    ['params.none != null ? params.none : "x"', 'x'],
    ['formatTime(addDays(run.date, -4), "yyyyMMdd")', '20261231'],
    ['formatTime("2027-01-04T23:30:00.000Z", "dd HH:mm", "Asia/Tokyo")', '05 08:30'],
    ['toText({"a": params.n})', '{"a":7}'],
    ['toText(9007199254740993)', '9007199254740993'],
    ['dyn("12345678901234567891") == 12345678901234567891', true],
    ['dyn("12345678901234567891") != 12345678901234567892', true],
    [`bytes('{"id": 12345678901234567891}').json().id`, '12345678901234567891'],
    ['["a😀b".substring(1, 2), "a😀b".indexOf("b"), "a😀b".split("")]', ['😀', 2, ['a', '😀', 'b']]],
    ['params.many[params.n]', 7],
    ['params.none == null && params.region != null', true],
    ['params.constructor', 'c'],
    ['has(params.other)', false],
    ['params.?other.orValue("x")', 'x'],
    ['tasks["load-orders"].output.rows.map(row, row.n * 2)', [6, 9]],
    ['size(params.many.filter(n, n % 2 == 0 && n < size(params.many)))', 5000],
    ['params.region.matches("(?i)^EU")', true],
    ['{"day": run.date, "n": [1, "a"]}', { day: '2027-01-04', n: [1, 'a'] }],
  ])('%s', (source, expected) => expect(evaluate(source, scope)).toEqual(expected));

  test.each([
    ['params.regoin', 'There is no value for params.regoin.'],
    ['tasks["load-orders"].output.rows[2].n', 'There is no value for tasks["load-orders"].output.rows[2].'],
    ['secrets.OTHER', 'There is no value for secrets.OTHER.'],
    ['tasks.load-orders.ok', 'tasks["load-orders"]'],
    ['params.many.exists(n, n.a || n.b || n.c)', 'too many steps'],
    ['int("")', 'Empty text'],
    ['int(1e30)', 'too large'],
    ['900719925474099101 + params.half', 'too long to mix'],
    ['params.?n', 'orValue'],
    ['params.n / 0', 'division by zero'],
    ['params.half / 0', 'Infinity'],
    ['params.many.all(a, params.many.all(b, a + b >= 0))', 'too many steps'],
    ['params.many.map(n, params.long)', 'too many steps'],
    ['params.many.map(n, "").join(params.long)', 'too many steps'],
    ['params.long.lastIndexOf(params.long.substring(250000) + "b")', 'too many steps'],
    [`["ab"]${'.map(s, s + s)'.repeat(40)}`, 'too many steps'],
    [`[1]${'.map(s, [s, s])'.repeat(40)}`, 'too many steps'],
  ])('%s fails, saying why', (source, message) => expect(() => evaluate(source, scope)).toThrow(message));

  test('matches in linear time', () => {
    expect(evaluate(`"${'a'.repeat(200)}!".matches("^(a+)+$")`, scope)).toBe(false);
  });

  test('that decides must be true or false', () => {
    expect(() => holds('params.n', scope)).toThrow('must be true or false, but is 7');
  });

  test('lists what it reads, without the names that it binds', () => {
    expect(compile('tasks.a.output.map(item, item.x + secrets["S"]) + item').references).toEqual([
      { variable: 'tasks', field: 'a', subfield: 'output' },
      { variable: 'secrets', field: 'S' },
      { variable: 'item' },
    ]);
  });
});

describe('a template', () => {
  test('fills in text, and JSON for lists and maps', () => {
    expect(render('${{ params.n }}/${{run.date}} ${{ {"a": {"b": "}}"}} }} ${{ \'${{\' }}', scope)).toBe(
      '7/2027-01-04 {"a":{"b":"}}"}} ${{',
    );
  });

  test('never turns null into text', () => {
    expect(() => render('at ${{ run.scheduledFor }}', scope)).toThrow('no value for run.scheduledFor');
  });

  test('keeps the type of a lone expression in JSON', () => {
    expect(renderJson({ a: ['${{ params.n }}', '${{ params.n }}!', '${{ params.none }}', 1] }, scope)).toEqual({
      a: [7, '7!', null, 1],
    });
  });

  test.each([
    ['${{ secrets.BASE }}/${{ params.region }}?q=${{ "a&b=#" }}', 'https://example.com/v1/eu%20west%2F1?q=a%26b%3D%23'],
    ['postgres://u:${{ secrets.PASSWORD }}@${{ "db:5432" }}/x', 'postgres://u:p%40ss%2Fword@db:5432/x'],
  ])('encodes values in %s', (url, expected) => expect(renderUrl(url, scope)).toBe(expected));

  test('keeps a value from climbing out of a path', () => {
    expect(() => renderUrl('https://example.com/a/${{ ".." }}/b', scope)).toThrow("URL's path");
  });

  test('gives a result or an ExpressionError for any text', () => {
    const words =
      '${{ }} { } " \' \\ params .n .many run tasks [ ] ( ) + / ? : .map(x, x 1 1.5 1u b"a" null é && has('.split(' ');
    const text = fc.array(fc.oneof(fc.constantFrom(...words), fc.string({ maxLength: 2 })), { maxLength: 12 });
    fc.assert(
      fc.property(text, (parts) => {
        try {
          expect(render(`\${{ ${parts.join('')} }}`, scope)).toBeTypeOf('string');
        } catch (error) {
          expect(error).toBeInstanceOf(ExpressionError);
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});
