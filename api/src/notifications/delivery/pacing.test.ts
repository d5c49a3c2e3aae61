import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../definition/duration';
import { CHANNELS } from '../channels/catalogue';
import { type LaneLimits, type LaneState, plan } from './pacing';
import { GIVE_UP_AFTER, nextTry } from './retry';

const START = Date.parse('2027-03-01T02:00:00Z');

/** Sends records that arrive at these offsets, waking whenever the plan asks to. Returns each message's offset and size. */
function play(limits: LaneLimits, offsets: number[]) {
  const coming = offsets.toSorted((a, b) => a - b).map((offset) => ({ createdAt: START + offset }));
  let pace: LaneState = { tried: [], told: [], heldUntil: null, digestAt: null };
  const sent: [at: number, size: number][] = [];
  for (let now = START; coming.length > 0; ) {
    const result = plan(
      pace,
      limits,
      coming.filter(({ createdAt }) => createdAt <= now),
      Infinity,
      now,
    );
    pace = result.pace;
    for (const message of result.messages) sent.push([now - START, coming.splice(0, message.length).length]);
    now = Math.min(result.next ?? Infinity, coming.find(({ createdAt }) => createdAt > now)?.createdAt ?? Infinity);
  }
  return sent;
}

const every = (ms: number, count: number) => Array.from({ length: count }, (_, n) => n * ms);

test('ten a minute are never digested', () => {
  expect(play({}, every(6000, 30))).toEqual(every(6000, 30).map((at) => [at, 1]));
});

test('a lasting storm gives one digest a minute, and the next message after it goes at once', () => {
  expect(play({}, [...every(1000, 150), 10 * MINUTE]).slice(10)).toEqual([
    [70_000, 61],
    [130_000, 60],
    [190_000, 19],
    [10 * MINUTE, 1],
  ]);
});

test('every record goes once, within the rate, and a burst within a minute makes at most 12 messages for people', () => {
  const offsets = (span: number) => fc.array(fc.nat(span), { maxLength: 300, size: 'max' });
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.values(CHANNELS)),
      fc.oneof(offsets(MINUTE - 1), offsets(10 * MINUTE)),
      (limits, arrivals) => {
        const sent = play(limits, arrivals);
        expect(sent.reduce((sum, [, size]) => sum + size, 0)).toBe(arrivals.length);
        for (const { count, perMs } of limits.rates ?? [])
          expect(sent.filter(([at], n) => at - (sent[n - count]?.[0] ?? -Infinity) < perMs)).toEqual([]);
        if (limits.takesEveryMessage) expect(sent).toHaveLength(arrivals.length);
        else if (arrivals.every((at) => at < MINUTE)) expect(sent.length).toBeLessThanOrEqual(12);
      },
    ),
    { seed: 7, numRuns: 150 },
  );
});

test('a record that is sent again after many tries backs off from a second again', () => {
  const record = { deliveryAttempts: 1100, giveUpAt: START + GIVE_UP_AFTER };
  expect(nextTry(record, START, 0)).toBe(START + 1000);
  expect(nextTry(record, START + 60 * MINUTE, 0)).toBe(START + 75 * MINUTE);
});
