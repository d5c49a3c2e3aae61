import { type Alarm, PAUSE_MS, type Scheduler } from './alarms';
import type { Clock } from './clock';

interface Timer {
  alarm: Alarm;
  due: number;
  running?: Promise<void>;
  cancel?: () => void;
}

/** Calls local alarms from timers in this process. */
export function createLocalTimers(clock: Clock): Scheduler {
  const timers = new Map<string, Timer>();
  let started = false;

  function arm(timer: Timer) {
    timer.cancel?.();
    if (!started || timer.running) return;
    if (timer.due > clock.now()) {
      timer.cancel = clock.at(timer.due, () => arm(timer));
      return;
    }
    timer.due = Infinity;
    timer.running = timer.alarm.call().then(({ next }) => {
      timer.running = undefined;
      timer.due = Math.min(timer.due, Math.max(next, clock.now() + PAUSE_MS));
      arm(timer);
    });
  }

  return {
    add(alarm) {
      const timer = { alarm, due: 0 };
      timers.set(alarm.name, timer);
      arm(timer);
    },
    wake(name, instant) {
      const timer = timers.get(name);
      if (!timer || timer.due <= instant) return;
      timer.due = instant;
      arm(timer);
    },
    start() {
      started = true;
      timers.forEach(arm);
    },
    async stop() {
      started = false;
      for (const { cancel } of timers.values()) cancel?.();
      await Promise.all([...timers.values()].map(({ running }) => running));
    },
  };
}
