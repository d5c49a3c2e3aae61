import { setImmediate as nextPass } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createMeter } from './meter';

/** A meter whose time passes only as work is done. */
function server() {
  let now = 0;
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
  const { meter, spend, spentBy } = server();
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
  const { meter, work, order, spend } = server();
  meter.charge('heavy', { rowsWritten: 100_000 });
  const heavy = work('heavy', 4, 50);
  for (let pass = 0; pass < 5; pass++) {
    await nextPass();
    await work('light', 1, 1);
  }
  await nextPass();
  spend(10);
  await heavy;
  expect(order.join(' ')).toContain('light light light light light heavy');
});

test('load fades, and the totals stay', () => {
  const { meter, spend } = server();
  meter.charge('a', { processorMs: 400, rowsWritten: 10_000 });
  expect([meter.loadOf('a'), meter.isHeavy('a')]).toEqual([600, true]);
  spend(3000);
  expect([meter.loadOf('a'), meter.isHeavy('a')]).toEqual([75, false]);
  expect(meter.spent().get('a')).toMatchObject({ processorMs: 400, rowsWritten: 10_000 });
});
