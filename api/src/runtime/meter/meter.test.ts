import { setImmediate as nextPass } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createMeter } from './meter';
import { createSliceQueue } from './pacer';

/** A meter whose time passes as work is done, and while a timer is waited for unless it `standsStill`. */
function server({ standsStill = false } = {}) {
  let now = 0;
  const ticks = setInterval(() => {
    if (!standsStill) now += 1;
  }, 1);
  onTestFinished(() => clearInterval(ticks));
  const meter = createMeter(() => now);
  const order = [];
  const spend = (ms) => {
    now += ms;
  };
  async function work(account, pieces, ms) {
    for (let piece = 0; piece < pieces; piece++) {
      await meter.slice(account);
      order.push(account);
      spend(ms);
    }
  }
  return { meter, order, spend, work, spentBy: (account) => meter.spent().get(account).processorMs };
}

test('a slice is charged with all that runs in it, less what is measured for another account', async () => {
  const { meter, spend, spentBy } = server({ standsStill: true });
  await meter.slice('a');
  spend(1);
  await Promise.resolve().then(() => spend(2));
  meter.measure('b', () => spend(4));
  await nextPass();
  spend(8);
  expect([spentBy('a'), spentBy('b')]).toEqual([3, 4]);
});

test('accounts get equal time, however many and long their pieces are', async () => {
  const { work, spentBy } = server();
  const others = [work('many', 500, 1), work('many', 500, 1), work('many', 500, 1), work('long', 200, 8)];
  await work('few', 100, 3);
  await nextPass();
  for (const account of ['many', 'long']) expect(Math.abs(spentBy(account) - 300)).toBeLessThan(30);
  await Promise.all(others);
});

test('sockets and timers are served between slices, and a newcomer goes ahead of a backlog', async () => {
  const { work, order } = server();
  const backlog = Promise.all(Array.from({ length: 100 }, () => work('busy', 1, 6)));
  await nextPass();
  await work('new', 1, 1);
  expect(order.indexOf('new')).toBeLessThan(4);
  await backlog;
  expect(order).toHaveLength(101);
});

test('after a heavy account has overrun, a light one has the thread for several passes in a row', async () => {
  const { meter, work, order, spend } = server({ standsStill: true });
  meter.charge('heavy', { rowsWritten: 100_000 });
  const heavy = work('heavy', 4, 50);
  for (let pass = 0; pass < 5; pass++) {
    await nextPass();
    await work('light', 1, 1);
  }
  await nextPass();
  spend(30);
  await heavy;
  expect(order.join(' ')).toContain('light light light light light heavy');
});

test('accounts of about the same load are not held back for each other', async () => {
  const { work, order } = server({ standsStill: true });
  await work('a', 1, 20);
  await work('b', 2, 22);
  expect(order).toEqual(['a', 'b', 'b']);
});

test('an account that is kept waiting is heavy, though it gets less than a tenth of the thread', async () => {
  const { meter, work } = server();
  await Promise.all(Array.from({ length: 30 }, (_, n) => work(`busy-${n}`, 50, 2)));
  await work('calm', 1, 2);
  expect(meter.loadOf('busy-0')).toBeLessThan(100);
  expect([meter.isHeavy('busy-0'), meter.isHeavy('calm')]).toEqual([true, false]);
});

test("an account's work that goes first and its backlog take turns, each in its order", async () => {
  const { meter } = server();
  const order = [];
  async function work(name, place, pieces) {
    for (let piece = 0; piece < pieces; piece++) {
      await meter.slice('a', place);
      order.push(name);
    }
  }
  await meter.slice('a');
  await Promise.all([work('x', 'last', 1), work('y', 'last', 1), work('A', 'first', 3), work('B', 'first', 1)]);
  expect(order.join('')).toBe('AxByAA');
});

test('queued work waits for a slice, and keeps its order', async () => {
  const { meter } = server();
  const inSlice = createSliceQueue(meter);
  const done = [];
  for (let n = 0; n < 50; n++) inSlice('a', () => done.push(n));
  expect(done).toEqual([]);
  await expect.poll(() => done).toEqual([...Array(50).keys()]);
});

test('load fades, and the totals stay', () => {
  const { meter, spend } = server();
  meter.charge('a', { processorMs: 400, rowsWritten: 10_000 });
  expect([meter.loadOf('a'), meter.isHeavy('a')]).toEqual([600, true]);
  spend(3000);
  expect([meter.loadOf('a'), meter.isHeavy('a')]).toEqual([75, false]);
  expect(meter.spent().get('a')).toMatchObject({ processorMs: 400, rowsWritten: 10_000 });
});
