import { expect, test, vi } from 'vitest';
import { TimeLimit } from './time-limit';

test('waiting for a share does not count, and waits that overlap are left out once', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const at = (instant, callback) => {
    const timer = setTimeout(callback, instant - Date.now());
    return () => clearTimeout(timer);
  };
  const over = vi.fn();
  const limit = new TimeLimit({ now: () => Date.now(), at }, 100, over);
  await vi.advanceTimersByTimeAsync(60);
  for (const ms of [500, 200]) void limit.leaveOut(new Promise((resolve) => setTimeout(resolve, ms)));
  await vi.advanceTimersByTimeAsync(500 + 39);
  expect(over).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(over).toHaveBeenCalledOnce();
});
