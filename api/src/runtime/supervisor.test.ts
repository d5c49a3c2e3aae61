import { expect, onTestFinished, test, vi } from 'vitest';
import { createLog } from './log';
import { createSupervisor, DATABASE, type Trouble } from './supervisor';

function supervised() {
  const seen = { now: 0, lines: [] as string[], told: [] as Trouble[] };
  const log = createLog('warn', { write: (line) => seen.lines.push(line) });
  const supervisor = createSupervisor({ clock: { now: () => seen.now }, log });
  supervisor.onTrouble((trouble) => seen.told.push(trouble));
  return { seen, supervisor };
}

const fault = new Error('out of order');

test('work that fails every other time for ten minutes is warned of once a minute, and is not broken', () => {
  const { seen, supervisor } = supervised();
  for (; seen.now < 600_000; seen.now += 1000) {
    supervisor.watch('polling').failed(fault);
    supervisor.watch('polling').succeeded();
  }
  expect([seen.lines.length, seen.told, supervisor.problems()]).toEqual([10, [], []]);
});

test('an outage is reported once, however much work it breaks', () => {
  const { seen, supervisor } = supervised();
  const failOthers = () => {
    supervisor.watch('polling').failed(fault);
    supervisor.watch('alerts', 'a workspace').failed(fault);
  };
  // Other work notices first, and has statements that fail late.
  for (; seen.now < 10_000; seen.now += 1000) failOthers();
  for (; seen.now < 120_000; seen.now += 10_000) {
    supervisor.watch(DATABASE).failed(new Error('The database is read-only.'));
    failOthers();
  }
  supervisor.watch(DATABASE).succeeded();
  failOthers();
  expect(supervisor.problems()).toEqual([]);
  expect(seen.told).toMatchObject([
    { about: DATABASE, message: expect.stringContaining('is read-only. That has lasted 30 s.') },
  ]);

  seen.now += 20_000;
  failOthers();
  expect(seen.told.map(({ about }) => about)).toEqual([DATABASE, 'polling', 'alerts']);
});

test('a pass that hangs for two minutes is a problem until it ends', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { supervisor } = supervised();
  const pass = supervisor.watch('polling').run(() => new Promise((resolve) => setTimeout(resolve, 130_000)));
  vi.advanceTimersByTime(119_000);
  expect(supervisor.problems()).toEqual([]);
  vi.advanceTimersByTime(1000);
  expect(supervisor.problems()).toEqual(['This is stuck: polling.']);
  vi.advanceTimersByTime(10_000);
  await pass;
  expect(supervisor.problems()).toEqual([]);
});
