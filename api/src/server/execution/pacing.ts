export type Awaitable<T> = T | Promise<T>;

const SLICE_MS = 4;
/**
 * Much of a resolver's work comes after an `await`, where no clock sees it. So a slice also has room for only so many calls.
 * A resolver with arguments takes all of that room, as it usually makes a query of its own.
 */
export const WHOLE_SLICE = 100;
/** The weight of the items that are being completed at one depth of an answer, which bounds the loaders' batches too. */
export const WINDOW = 2000;

/**
 * Returns the function through which one execution does all its work: at once if its slice has time left and room for `size`
 * calls, or else in a later one. `nextSlice` waits for the meter.
 */
export function createSlicer(nextSlice: () => Promise<void>) {
  let room = 0;
  let until = 0;
  let next: { room: number; begun: Promise<void> } | undefined;

  /** Work takes its place in line at once, so that all of a list's items come before the batch that their loader sends. */
  function queueSlice() {
    const slice = {
      room: WHOLE_SLICE,
      begun: nextSlice().then(() => {
        if (next === slice) next = undefined;
        room = slice.room;
        until = performance.now() + SLICE_MS;
      }),
    };
    return slice;
  }

  return function inSlice<T>(size: number, work: () => Awaitable<T>): Awaitable<T> {
    if (size <= room && performance.now() < until) {
      room -= size;
      return work();
    }
    if (!next || next.room < size) next = queueSlice();
    next.room -= size;
    return next.begun.then(() => (size === WHOLE_SLICE || performance.now() < until ? work() : inSlice(size, work)));
  };
}

/** Lets lists be completed together while their weights fit a window, and makes the others wait in order. */
export function listWindow() {
  let free = WINDOW;
  const waiting: { weight: number; enter(): void }[] = [];

  function leave(weight: number) {
    free += weight;
    for (let [first] = waiting; first && first.weight <= free; [first] = waiting) {
      free -= first.weight;
      waiting.shift()?.enter();
    }
  }

  /** `work` must not fail. */
  return <T>(weight: number, work: () => Awaitable<T>): Awaitable<T> => {
    const run = () =>
      after(work(), (result) => {
        leave(weight);
        return result;
      });
    if (waiting.length > 0 || weight > free)
      return new Promise<void>((enter) => waiting.push({ weight, enter })).then(run);
    free -= weight;
    return run();
  };
}

/** As `then`, but it makes no promise for a value that is already there. */
export const after = <T, U>(value: Awaitable<T>, use: (value: T) => Awaitable<U>): Awaitable<U> =>
  value instanceof Promise ? value.then(use) : use(value);

export const all = <T>(values: Awaitable<T>[]): Awaitable<T[]> =>
  values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as T[]);
