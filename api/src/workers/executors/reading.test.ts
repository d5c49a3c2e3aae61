import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { parseExactly } from '../../definition/numbers';
import { parseInSlices } from './json';
import { Spool } from './spool';

afterEach(() => void vi.unstubAllEnvs());

test('parsing in slices gives what parsing at once does, wherever a piece ends', async () => {
  const item = fc.constantFrom('1', '12345678901234567890', '"a,\\" 12345678901234567890"', '{"b\\\\":[1e999, 0.5]}');
  const property = fc.asyncProperty(fc.array(item, { minLength: 1 }), async (items) => {
    const json = `[${Array.from({ length: 5000 }, (_, n) => items[n % items.length])}]`;
    const slice = vi.fn(() => undefined);
    expect(JSON.stringify(await parseInSlices(json, slice))).toBe(JSON.stringify(parseExactly(json)));
    expect(slice.mock.calls.length).toBeGreaterThan(2);
  });
  await fc.assert(property, { seed: 3, numRuns: 15 });
});

test.each([
  ['a temporary folder', undefined],
  ['no temporary folder', '/no/such/folder'],
])('a spool gives back what it was given, with %s', async (_, folder) => {
  if (folder) vi.stubEnv('TMPDIR', folder);
  const write = fc.tuple(fc.nat(50_000), fc.boolean());
  const property = fc.asyncProperty(fc.array(write), async (writes) => {
    const unclosed = new Set<Spool>();
    const spool = new Spool(unclosed);
    const given: Buffer[] = [];
    for (const [size, waits] of writes) {
      given.push(Buffer.alloc(size, given.length));
      const written = spool.write(given.at(-1));
      if (waits) await written;
    }
    expect((await spool.read()).equals(Buffer.concat(given))).toBe(true);
    spool.close();
    expect(unclosed.size).toBe(0);
  });
  await fc.assert(property, { seed: 3, numRuns: 20 });
});
