import { expect, test } from 'vitest';
import { type DeadlineJob, type DeadlineRuns, deadlinesOf, expectedLate, missedDeadline } from './deadline';
import { ruleWith, time, timeline } from './timeline.fixture';

const RULE = ruleWith({ type: 'UNCOMPLETED', dueBy: '06:00', warnEarly: true });
const NIGHTLY: DeadlineJob = {
  schedule: '0 2 * * *',
  timezone: 'UTC',
  after: [],
  paused: false,
  continuous: false,
  createdAt: 0,
  switchedAt: 0,
};
const NOTHING: DeadlineRuns = { ofSlot: null, latest: null, latestSuccess: null };
const { run } = timeline();
const missed = (job: Partial<DeadlineJob>, runs: Partial<DeadlineRuns>, rule = RULE) =>
  missedDeadline(rule, { ...NIGHTLY, ...job }, time('06:00'), { ...NOTHING, ...runs })?.detail;
const success = (at: string) => ({
  ...run({ state: 'SUCCESS', createdAt: time(at), countsUntil: time(at) }),
  id: at < '02' ? '0' : '9',
  endedAt: time(at),
});

test('06:00 in Berlin is 04:00Z on 2027-03-28 and 05:00Z on 10-31', () => {
  const due = (day: string) => new Date(deadlinesOf('06:00', 'Europe/Berlin').next(Date.parse(day)) ?? 0).toISOString();
  expect([due('2027-03-28'), due('2027-10-31')]).toEqual(['2027-03-28T04:00:00.000Z', '2027-10-31T05:00:00.000Z']);
});

test('the latest slot must have succeeded, itself or through a later run', () => {
  const ofSlot = run({ state: 'FAILED', scheduledFor: time('02:00') });
  expect(missed({}, { ofSlot, latestSuccess: success('01:00') })).toContain('is FAILED');
  expect(missed({}, { ofSlot, latestSuccess: success('03:00') })).toBeUndefined();
  expect(missed({}, { ofSlot: { ...ofSlot, state: 'SUCCESS' } })).toBeUndefined();
  expect(missed({ schedule: '0 * * * *' }, { ofSlot: { ...ofSlot, state: 'SUCCESS' } })).toContain(
    '05:00 UTC was never created',
  );
  expect(missed({ paused: true, switchedAt: time('01:00') }, {})).toContain('the job is paused');
});

test('nothing is due without a slot in the past 24 hours, or for one from before the job or its schedule', () => {
  for (const job of [
    { schedule: '0 2 15 * *' },
    { createdAt: time('03:00') },
    { switchedAt: time('03:00') },
    { continuous: true },
  ])
    expect(missed(job, {})).toBeUndefined();
});

test('a job with only `after` needs a success in that time, and a manual one only under its own rule', () => {
  const driven = { schedule: null, after: ['load'] };
  expect(missed(driven, { latestSuccess: success('-19:00') })).toContain('No run has succeeded');
  expect(missed(driven, { latestSuccess: success('-17:00') })).toBeUndefined();
  expect(missed({ schedule: null }, {})).toBeUndefined();
  expect(missed({ schedule: null }, {}, { ...RULE, jobId: 'load' })).toContain('No run has succeeded');
});

test('an early warning is only for the run that the coming deadline is about', () => {
  const warns = (scheduledFor: string, finishAt: string, now: string) =>
    expectedLate(RULE, NIGHTLY, run({ scheduledFor: time(scheduledFor) }), time(finishAt), time(now)) !== null;
  expect([
    warns('02:00', '06:01', '03:00'),
    warns('02:00', '06:00', '03:00'),
    warns('02:00', '31:00', '07:00'),
  ]).toEqual([true, false, false]);
});
