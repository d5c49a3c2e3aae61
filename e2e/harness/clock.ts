import { monotonicClock } from '../../api/src/runtime/clock';

interface Timer {
  instant: number;
  callback: () => void;
  /** Whether a move has to stop for it. */
  stop: boolean;
  disarm?: () => void;
}

export type MovableClock = ReturnType<typeof movableClock>;

/** Flows like the real clock, from wherever it was last set. Given an instant, it stands still between moves. */
export function movableClock(frozenAt?: number) {
  let frozen = frozenAt;
  let offset = 0;
  const timers = new Set<Timer>();
  const now = () => frozen ?? Date.now() + offset;

  function cancel(timer: Timer) {
    timer.disarm?.();
    timers.delete(timer);
  }
  function fire(timer: Timer) {
    cancel(timer);
    timer.callback();
  }
  function arm(timer: Timer) {
    timer.disarm?.();
    if (frozen === undefined)
      timer.disarm = monotonicClock.at(monotonicClock.now() + timer.instant - now(), () =>
        timer.instant <= now() ? fire(timer) : arm(timer),
      );
    else if (timer.instant <= frozen) timer.disarm = monotonicClock.at(0, () => fire(timer));
  }
  let stop = true;

  return {
    now,
    at(instant: number, callback: () => void) {
      const timer = { instant, callback, stop };
      timers.add(timer);
      arm(timer);
      return () => cancel(timer);
    },
    /** For timers that recur too often to stop at each. Those that `set` sets fire at the next stop. */
    withoutStops<T>(set: () => T): T {
      stop = false;
      const result = set();
      stop = true;
      return result;
    },
    /** The instant of the earliest timer that is still to come. */
    nextTimer: () =>
      Math.min(...[...timers].filter(({ stop, instant }) => stop && instant > now()).map((timer) => timer.instant)),
    /** Sets the time, and fires in order the timers that are then due. */
    set(instant: number) {
      if (frozen === undefined) offset = instant - Date.now();
      else frozen = instant;
      for (const timer of [...timers].sort((a, b) => a.instant - b.instant)) {
        if (!timers.has(timer)) continue;
        if (timer.instant <= instant) fire(timer);
        else arm(timer);
      }
    },
  };
}
