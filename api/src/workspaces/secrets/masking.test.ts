import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMask } from './masking';

const seeded = { seed: 7, numRuns: 500 };

test.each([
  ['as it is', 'pä"ss w/(rd)'],
  ['in JSON', 'pä\\"ss w/(rd)'],
  ["in Python's JSON", 'p\\u00e4\\"ss w/(rd)'],
  ['in JSON within JSON', 'pä\\\\\\"ss w/(rd)'],
  ['in a path', 'p%C3%A4%22ss%20w%2F(rd)'],
  ['in a form', 'p%C3%A4%22ss+w%2F%28rd%29'],
  ["by Python's quote", 'p%C3%A4%22ss%20w/%28rd%29'],
  ['in lower-case escapes', 'p%c3%a4%22ss%20w%2f%28rd%29'],
])('a secret is hidden %s', async (_how, written) => {
  expect((await createMask(['pä"ss w/(rd)\r\n'])).mask(`<${written}>`)).toBe('<***>');
});

test("a URL's password is hidden by itself, as written and decoded", async () => {
  const { mask } = await createMask([
    'postgres://app:p%40ss@db:5432/shop',
    'mysql://db/shop?user=app&password=hunter2&ssl=1',
  ]);
  expect(mask('app p%40ss p@ss hunter2 db')).toBe('app *** *** *** db');
});

test('the lines of a key are hidden whatever ends them', async () => {
  const { mask } = await createMask(['{\nAAAAAAAAAAAAAAAAAAAA\nBBBBBBBBBBBBBBBBBBBB\n}']);
  expect(mask('{\r\n AAAAAAAAAAAAAAAAAAAA\r\n BBBBBBBBBBBBBBBBBBBB\r\n}')).toBe('{\r\n ***\r\n ***\r\n}');
});

test('secrets that overlap leave no part of each other', async () => {
  expect((await createMask(['abcd', 'cdef', 'bc'])).mask('xabcdefx')).toBe('x***x');
});

test('JSON is masked in keys, strings and numbers, and is not copied when clean', async () => {
  const { maskJson } = await createMask(['4711', 'token']);
  expect(maskJson({ token: [4711, 'a token', 1, null] })).toEqual({ '***': ['***', 'a ***', 1, null] });
  const clean = { list: [{ a: 1 }], yes: true };
  expect(maskJson(clean)).toBe(clean);
});

test('a stream shows the same characters however it is cut', async () => {
  const text = (maxLength: number) => fc.string({ unit: fc.constantFrom('a', 'b', '"', '\\', 'é'), maxLength });
  await fc.assert(
    fc.asyncProperty(fc.array(text(5), { maxLength: 3 }), fc.array(text(6)), async (secrets, pieces) => {
      const { mask, stream } = await createMask(secrets);
      const masking = stream();
      const whole = mask(pieces.join(''));
      const stars = (text: string) => text.replace(/\*+/g, '*');
      expect(stars(pieces.map(masking.push).join('') + masking.end())).toBe(stars(whole));
      for (const secret of secrets.filter(Boolean)) expect(whole).not.toContain(secret);
    }),
    seeded,
  );
});

test('exactly the characters of the secrets are hidden', async () => {
  const text = (maxLength: number) => fc.string({ unit: fc.constantFrom('a', 'b', 'c'), minLength: 1, maxLength });
  await fc.assert(
    fc.asyncProperty(fc.array(text(5), { maxLength: 5 }), text(30), async (secrets, text) => {
      const hidden = (at: number) =>
        secrets.some((secret) => [...secret].some((_, back) => back <= at && text.startsWith(secret, at - back)));
      expect((await createMask(secrets)).mask(text).replaceAll('*', '')).toBe(
        [...text].filter((_, at) => !hidden(at)).join(''),
      );
    }),
    seeded,
  );
});

test('a secret that overlaps itself neither stalls a stream nor piles up in it', async () => {
  const stream = (await createMask(['a'.repeat(60_000), `${'a'.repeat(50_000)}b`])).stream();
  for (let piece = 0; piece < 10; piece++) expect(stream.push('a'.repeat(100_000))).not.toContain('a');
  expect(stream.held()).toBeLessThanOrEqual(120_000);
});

test('a stream holds back only what could start a secret', async () => {
  const stream = (await createMask(['secret'])).stream();
  expect([stream.push('no such\n'), stream.push('a sec'), stream.held(), stream.push('ond')]).toEqual([
    'no such\n',
    'a ',
    3,
    'second',
  ]);
});

test('other work goes on while the mask for the most awkward secrets is built', async () => {
  const secrets = ['a', 'b', 'c', 'd'].map((letter) => letter + "\u0001'( ~é".repeat(9000));
  let turns = 0;
  let next = setImmediate(function turn() {
    turns++;
    next = setImmediate(turn);
  });
  const { mask } = await createMask(secrets);
  clearImmediate(next);
  expect(turns).toBeGreaterThan(1);
  expect(mask(secrets.map(encodeURIComponent).join())).toBe('***,***,***,***');
});
