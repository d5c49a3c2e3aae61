import { expect, test } from 'vitest';
import { requestLimiter } from './request-rate';

const quotas = { jobs: 1, unfinishedRuns: 1, runningTasks: 1, subscriptions: 1, slotsPerHour: 1, requestsPerSecond: 4 };
const workspace = { id: 'one', slug: 'one', name: 'One', trusted: false, quotas };

test('a workspace gets its rate and no more, and spends nothing of anyone else', () => {
  let now = 0;
  const count = requestLimiter(() => now);
  const allowed = (...request: Parameters<typeof count>) =>
    Array.from({ length: 10 }).filter(() => {
      try {
        count(...request);
        return true;
      } catch {
        return false;
      }
    }).length;

  expect(allowed(workspace, 'STATUS')).toBe(4);
  expect(allowed(workspace, 'VIEWER')).toBe(4);
  expect(allowed(workspace, 'ADMIN')).toBe(0);
  expect(allowed({ ...workspace, id: 'two' }, 'ADMIN')).toBe(4);
  expect(allowed({ ...workspace, quotas: null }, 'ADMIN')).toBe(10);
  now += 500;
  expect(allowed(workspace, 'ADMIN')).toBe(2);
  now += 60_000;
  expect(allowed(workspace, 'ADMIN')).toBe(4);
});

test('workers have a rate of their own, and wait for their turn before any is refused', () => {
  const count = requestLimiter(() => 0);
  const waits = Array.from({ length: 16 }, () => count(workspace, 'WORKER'));
  expect([...waits.slice(3, 6), waits.at(-1)]).toEqual([0, 250, 500, 3000]);
  expect(() => count(workspace, 'WORKER')).toThrow('4 requests a second');
  expect(count(workspace, 'ADMIN')).toBe(0);
});
