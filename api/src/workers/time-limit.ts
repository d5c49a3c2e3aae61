import type { Clock } from '../runtime/clock';

/** Calls `over` once a task has had `length` of its own time, unless it is cancelled. Without a length, it never does. */
export function startTimeLimit(clock: Clock, length: number | undefined, over: (length: number) => void) {
  let waits = 0;
  let countedAt = 0;
  /** The waiting by which the timer has yet to be put off. */
  let waited = 0;
  let cancel: (() => void) | undefined;

  function count() {
    const now = clock.now();
    if (waits > 0) waited += now - countedAt;
    countedAt = now;
  }

  function arm(left: number, whole: number) {
    waited = 0;
    cancel = clock.at(clock.now() + left, () => {
      count();
      if (waited > 0) arm(waited, whole);
      else over(whole);
    });
  }
  if (length !== undefined) arm(length, length);

  return {
    cancel: () => cancel?.(),
    /** The time until `wait` resolves is not the task's own. */
    async leaveOut(wait: Promise<void>) {
      count();
      waits++;
      await wait;
      count();
      waits--;
    },
  };
}
