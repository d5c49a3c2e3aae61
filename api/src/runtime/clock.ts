import { uptime } from 'node:os';

/** A source of time. Every instant is in milliseconds since the epoch. */
export interface Clock {
  now(): number;
  /** Calls back once, at `instant` or as soon after as it can, without keeping the process alive. Returns a cancel. */
  at(instant: number, callback: () => void): () => void;
}

const LONGEST_TIMEOUT = 2 ** 31 - 1;
const SHORTEST_SLEEP_MS = 1000;

const awake = () => performance.timeOrigin + performance.now();
const bootedAt = awake() - uptime() * 1000;
let wallAhead = 0;
let slept = 0;

/** Node's monotonic clock stands still while the machine sleeps. The machine's uptime does not, but is slower to read. */
function now(): number {
  const time = awake();
  const ahead = Date.now() - time;
  if (Math.abs(ahead - wallAhead) > SHORTEST_SLEEP_MS) {
    wallAhead = ahead;
    slept = Math.max(slept, bootedAt + uptime() * 1000 - time);
  }
  return Math.floor(time + slept);
}

/** Counts the time that really passes, sleep included, whatever the machine's clock is set to. */
export const monotonicClock: Clock = {
  now,
  at(instant, callback) {
    const arm = (): NodeJS.Timeout =>
      setTimeout(
        () => {
          if (now() >= instant) callback();
          else timer = arm();
        },
        Math.max(0, Math.min(instant - now(), LONGEST_TIMEOUT)),
      ).unref();
    let timer = arm();
    return () => clearTimeout(timer);
  },
};
