import { HOUR } from '../../definition/duration';

/** A period is the stretch of time that is going on and those just before it, `stretches` in all. */
export const PERIODS = {
  minute: { stretchMs: 10_000, stretches: 6 },
  day: { stretchMs: HOUR, stretches: 24 },
};

export type Period = keyof typeof PERIODS;

/** The stretch that `now` lies in, with its place in the ring, and when the period that ends with it began. */
export function stretchAt(period: Period, now: number) {
  const { stretchMs, stretches } = PERIODS[period];
  const index = Math.floor(now / stretchMs);
  return { startsAt: index * stretchMs, place: index % stretches, since: (index + 1 - stretches) * stretchMs };
}
