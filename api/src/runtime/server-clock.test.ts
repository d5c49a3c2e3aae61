import { afterEach, expect, test, vi } from 'vitest';
import { createServerClock, realClocks } from './server-clock';

const HOUR = 3_600_000;
const machine = vi.hoisted(() => ({ sleptSeconds: 0 }));

vi.mock('node:os', async (original) => {
  const os = await original<typeof import('node:os')>();
  return { ...os, uptime: () => os.uptime() + machine.sleptSeconds };
});
afterEach(() => vi.restoreAllMocks());

test.each([
  ['is set 8 hours ahead', 0, { passed: 0, ahead: 8 }],
  ['sleeps for 8 hours', 8, { passed: 8, ahead: 0 }],
])('a machine that %s', (_, hoursAsleep, expected) => {
  const clock = createServerClock({ ...realClocks, wall: () => Date.now() });
  const before = clock.now();
  const realNow = Date.now;
  machine.sleptSeconds = hoursAsleep * 3600;
  vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 8 * HOUR);
  const hours = (ms: number) => Math.round(Math.abs(ms) / HOUR);
  expect({ passed: hours(clock.now() - before), ahead: hours(clock.machineAhead()) }).toEqual(expected);
});
