import { setImmediate as nextPass } from 'node:timers/promises';
import fc from 'fast-check';
import { buildSchema, execute, getIntrospectionQuery, parse } from 'graphql';
import { LRUCache } from 'lru-cache';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { slicedLoader } from '../../graphql/loaders';
import { conflict } from '../../runtime/errors';
import { createMeter } from '../../runtime/meter/meter';
import { createPrepare } from '../operations';
import { WINDOW } from './pacing';

const MB = 2 ** 20;
const TYPES = `
  type Query { root: Node, roots(count: Int!): [Node!]! }
  type Mutation { root: Node }
  type Node { text: String, sure: String!, next: Node, sureNext: Node!, list: [Node], sureList: [Node!], texts: [String!] }`;

/** Each field returns what its source has, or calls it if it is a function. */
function served() {
  const schema = buildSchema(TYPES);
  for (const name of ['Query', 'Mutation', 'Node']) {
    for (const field of Object.values(schema.getType(name).getFields())) {
      field.resolve = ({ [field.name]: value }, args) => (typeof value === 'function' ? value(args) : value);
    }
  }
  const meter = createMeter();
  const parsed = new LRUCache({ max: 10, memoMethod: (query) => parse(query) });
  const prepare = createPrepare({ meter, log: pino({ enabled: false }) }, schema);
  const answer = async (query, root, variables = {}, isWorker = false) =>
    (await prepare({ document: parsed.memo(query), variables }, { account: () => 'a', isWorker })).answer(root);
  async function ask(...args) {
    const { text, release } = await answer(...args);
    release();
    return JSON.parse(typeof text === 'string' ? text : Buffer.concat(text).toString());
  }
  return { schema, meter, answer, ask };
}

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const failing = () => {
  throw conflict('No.');
};

test('every answer is the one that graphql-js gives', async () => {
  const { schema, ask } = served();
  const somehow = (value) =>
    fc.oneof(
      { arbitrary: value, weight: 6 },
      { arbitrary: value.map((later) => async () => later), weight: 6 },
      fc.constantFrom(null, failing, async () => failing()),
    );
  const text = fc.string({ unit: 'binary', maxLength: 4 });
  const node = (depth) => {
    if (depth === 0) return fc.record({ text: somehow(text), sure: somehow(text) });
    const inner = node(depth - 1);
    const list = (item) => somehow(fc.array(fc.option(item), { maxLength: 3 }));
    const [next, nodes] = [somehow(inner), list(inner)];
    const texts = { text: somehow(text), sure: somehow(text), texts: list(text) };
    return fc.record({ ...texts, next, sureNext: next, list: nodes, sureList: nodes });
  };
  const leaves = ['text', 'again: text', 'sure', 'texts', '__typename', '...Texts', 'shown: text @include(if: $on)'];
  const selection = (depth) => {
    const nested = () =>
      fc.tuple(fc.constantFrom('next', 'sureNext', 'list', 'sureList', '... on Node'), selection(depth - 1));
    const field = fc.oneof(
      fc.constantFrom(...leaves),
      ...(depth > 0 ? [nested().map((parts) => parts.join(' '))] : []),
    );
    return fc.array(field, { minLength: 1, maxLength: 4 }).map((fields) => `{ ${fields.join(' ')} }`);
  };
  await fc.assert(
    fc.asyncProperty(node(2), selection(2), fc.boolean(), async (root, fields, on) => {
      const query = `query ($on: Boolean!) { root ${fields} a: root @skip(if: $on) { ...Texts } } fragment Texts on Node { text texts }`;
      const expected = await execute({ schema, document: parse(query), rootValue: { root }, variableValues: { on } });
      const { data, errors } = await ask(query, { root }, { on });
      expect(JSON.stringify(data)).toBe(JSON.stringify(expected.data));
      // graphql-js leaves out the errors of fields whose parent has already failed.
      const paths = (all = []) => all.map(({ path }) => path.join());
      expect(errors === undefined).toBe(expected.errors === undefined);
      if (errors?.length < 20) expect(paths(errors)).toEqual(expect.arrayContaining(paths(expected.errors)));
    }),
    { seed: 1, numRuns: 100 },
  );
  const introspection = getIntrospectionQuery();
  expect(await ask(introspection, {})).toEqual(await execute({ schema, document: parse(introspection) }));
});

test('long lists are read a window at a time, whatever their number, and come out whole', async () => {
  // On a busy machine, slices would run out of time and send smaller batches.
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const { meter, ask } = served();
  const batches = [];
  const loader = slicedLoader(meter, 'a', async (keys) => {
    batches.push(keys.length);
    await nextPass();
    return keys.map(String);
  });
  const lazy = (first) => ({
    length: 5000,
    slice: async (from, to) => times(Math.min(to, 5000) - from, (i) => ({ text: () => loader.load(first + from + i) })),
  });
  const { data } = await ask('{ roots(count: 3) { list { text } } }', {
    roots: times(3, (i) => ({ list: lazy(i * 5000) })),
  });
  expect(data.roots.flatMap(({ list }) => list.map(({ text }) => text))).toEqual(times(15_000, String));
  expect(Math.max(...batches)).toBe(WINDOW);
});

test('a list that is too costly is refused before any of it is read', async () => {
  const { ask } = served();
  const list = { length: 600_000, slice: vi.fn() };
  const { data, errors } = await ask('{ root { list { text sure } } }', { root: { list } });
  expect([data, errors[0].message]).toEqual([null, expect.stringContaining('cost is at most')]);
  expect(list.slice).not.toHaveBeenCalled();
});

test('another account is served between the fields of a query, even if they do their work after an await', async () => {
  const { meter, ask } = served();
  const order = [];
  async function roots({ count }) {
    await null;
    order.push(count);
    if (count === 0) void meter.slice('b').then(() => order.push('b'));
    return [];
  }
  await ask(`{ ${times(50, (i) => `a${i}: roots(count: ${i}) { text }`).join(' ')} }`, { roots });
  expect(order.slice(0, 3)).toEqual([0, 'b', 1]);
});

test("a worker's request goes ahead of its workspace's queries", async () => {
  const { ask } = served();
  const order = [];
  const heartbeats = [];
  function roots({ count }) {
    order.push(count);
    if (count === 0)
      heartbeats.push(ask('mutation { root { text } }', { root: () => void order.push('worker') }, {}, true));
    return [];
  }
  await ask('mutation { root { text } }', {});
  await ask(`{ ${times(20, (i) => `a${i}: roots(count: ${i}) { text }`).join(' ')} }`, { roots });
  await Promise.all(heartbeats);
  expect(order.slice(0, 2)).toEqual([0, 'worker']);
});

test('a large answer holds memory until it is released. Without room it waits holding none, and no mutation is repeated', async () => {
  const { meter, answer, ask } = served();
  const others = meter.memory.open('a', 'answers');
  await others.waitFor(128 * MB);
  const root = vi.fn(() => ({ text: 'x'.repeat(MB) }));
  const large = answer('mutation { root { text } }', { root });
  await vi.waitFor(() => expect(root).toHaveBeenCalled());
  expect(await ask('{ root { text } }', { root: { text: 'small' } })).toEqual({ data: { root: { text: 'small' } } });
  expect(meter.memory.heldBy('a')).toBe(128 * MB);
  others.release();
  const { text, release } = await large;
  expect(JSON.parse(Buffer.concat(text)).data.root.text).toHaveLength(MB);
  expect([root.mock.calls.length, Math.round(meter.memory.heldBy('a') / MB)]).toEqual([1, 2]);
  release();
  expect(meter.memory.heldBy('a')).toBe(0);
});

test('a loader asks again for the keys that a batch left out', async () => {
  const batch = vi.fn(async (keys) => keys.slice(0, 2).map(String));
  expect(await slicedLoader(createMeter(), 'a', batch).loadMany([1, 2, 3, 4, 5])).toEqual(['1', '2', '3', '4', '5']);
  expect(batch.mock.calls.map(([keys]) => keys.length)).toEqual([5, 3, 1]);
});
