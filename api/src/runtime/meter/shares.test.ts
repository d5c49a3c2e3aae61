import { setImmediate as nextPass } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createShares } from './shares';

function pool(capacity, loads = {}) {
  const open = [];
  const shares = createShares(capacity, { loadOf: (account) => loads[account] ?? 0 });
  async function holders() {
    await nextPass();
    return open.map(({ account }) => account).join('');
  }
  return {
    open,
    ask(accounts, amount = 1) {
      for (const account of accounts)
        void shares.hold(account, amount, () => new Promise((end) => open.push({ account, amount, end })));
      return holders();
    },
    endOldest() {
      open.shift()?.end();
      return holders();
    },
  };
}

test('busy accounts leave room for others, and what comes free goes to the one that holds least', async () => {
  const { ask, endOldest } = pool(8);
  expect(await ask('aaaaaaaabbbbbbbb')).toBe('aaaabb');
  expect(await ask('ccddee')).toBe('aaaabbcd');
  expect(await endOldest()).toBe('aaabbcde');
});

test('of two that hold alike, the one with the lower load goes first', async () => {
  const { ask, endOldest } = pool(2, { c: 500, d: 5 });
  await ask('abcd');
  expect(await endOldest()).toBe('bd');
});

test('a holding grows while there is room, and one that waits does not hold up another use', async () => {
  const shares = createShares(100, { loadOf: () => 0 });
  const [first, second] = [shares.open('a', 'answers'), shares.open('a', 'answers')];
  expect([first.resize(50), second.resize(1)]).toEqual([true, false]);
  const granted = second.waitFor(30);
  expect(await shares.hold('a', 20, async () => shares.heldBy('a'))).toBe(70);
  first.resize(10);
  await granted;
  expect(shares.heldBy('a')).toBe(40);
});

test('no more than the whole is ever held, and everyone is served in the end', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(fc.constantFrom(...'abcd'), fc.integer({ min: 1, max: 50 }))),
      async (requests) => {
        const { open, ask, endOldest } = pool(100);
        for (const [account, amount] of requests) await ask(account, amount);
        let served = 0;
        for (; open.length > 0; served++) {
          expect(open.reduce((sum, { amount }) => sum + amount, 0)).toBeLessThanOrEqual(100);
          await endOldest();
        }
        expect(served).toBe(requests.length);
      },
    ),
    { seed: 1 },
  ));
