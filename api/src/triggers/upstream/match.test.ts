import { expect, test } from 'vitest';
import { matchSuccesses, periodOf, withoutUsed, withSuccess } from './match';

const HOURS = { hourly: 1, other: 1, nightly: 24, weekly: 168 };

/** Takes successes as `nightly 2`, the job and the hour of its slot, and returns the slots of the runs that they start. */
function started(after, successes) {
  let unused = [];
  return successes.flatMap((text, index) => {
    const [name, hour] = text.split(' ');
    const slot = Number(hour);
    const dates = { date: `day ${Math.floor(slot / 24)}`, previousDate: '' };
    const success = {
      id: `${index}`,
      scheduledFor: slot,
      createdAt: slot,
      countsUntil: slot + HOURS[name] - 0.01,
      ...dates,
      openEnded: false,
    };
    unused = withSuccess(unused, name, success);
    const used = matchSuccesses(after, unused, success, new Map());
    if (!used) return [];
    unused = withoutUsed(unused, used);
    return periodOf(used).scheduledFor;
  });
}

test.each([
  ['a slot that one job missed is left out', ['hourly 1', 'hourly 2', 'other 2', 'other 3', 'hourly 3'], [2, 3]],
  ["a success is not paired with the other's next slot", ['hourly 1', 'other 2', 'hourly 2'], [2]],
  ['a slow job is paired slot by slot', ['other 1', 'other 2', 'hourly 1', 'other 3', 'hourly 2'], [1, 2]],
  [
    'the rarer job sets the pace',
    ['hourly 1', 'hourly 2', 'hourly 3', 'nightly 2', 'hourly 4', 'hourly 26', 'nightly 26'],
    [3, 26],
  ],
  ['a success lasts until its next slot', ['weekly 0', 'nightly 50', 'nightly 74'], [50]],
])('%s', (_, successes, slots) => {
  expect(started([...new Set(successes.map((text) => text.split(' ')[0]))], successes)).toEqual(slots);
});

test('only so many unused successes are kept', () => {
  let unused = [['nightly', {}]];
  for (let slot = 0; slot < 500; slot++) unused = withSuccess(unused, 'hourly', { slot });
  expect([unused.length, unused[0][0], unused.at(-1)[1]]).toEqual([51, 'nightly', { slot: 499 }]);
});
