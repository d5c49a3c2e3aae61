import { notificationType } from '@belfry/db';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { HOUR } from '../../definition/duration';
import { decide } from './decide';
import { hasIncidents, intervalOf, repeatAfterOf, ruleCovers } from './rule';
import { isTrigger, type Move, play, recoverFully, scenarios, type Timeline } from './scenarios.fixture';
import { contextOf } from './snapshot';
import { finish, timeline, to } from './timeline.fixture';
import type { Rule } from './types';

const JOBS = ['load', 'report'];

function checkRecords(t: Timeline, move: Move, job: string, records: Timeline['records']) {
  if (!isTrigger(move)) return;
  const alerts = records.filter(({ kind, rule }) => kind !== 'RECOVERY' && rule.type === move);
  const addresses = alerts.filter(({ reason }) => reason === null).map(({ target }) => target.address);
  expect(new Set(addresses).size, 'one message for one address').toBe(addresses.length);
  // A wait that goes on is not a new event.
  if (move === 'BUSY') return;
  for (const { id, actions } of t.rules.filter((rule) => rule.enabled && rule.type === move && ruleCovers(rule, job)))
    for (const { name } of actions)
      expect(
        alerts.some(({ rule, action }) => rule.id === id && action === name),
        'a record for every action',
      ).toBe(true);
}

/** One action's sends about `load`: a topic's count once, and one that was grouped under another rule's counts too. */
function sendsOf(t: Timeline, ruleId: string, name: string) {
  const own = t.records.filter(
    ({ job, rule, action, kind, reason }) =>
      job === 'load' &&
      rule.id === ruleId &&
      action === name &&
      (kind === 'ALERT' || kind === 'REMINDER') &&
      (reason === null || reason.includes('same address')),
  );
  return own.filter(({ target }) => target.name === own[0]?.target.name);
}

function checkLimits(t: Timeline, rule: Rule, { name, everyFailure, throttle }: Rule['actions'][number]) {
  const sends = sendsOf(t, rule.id, name);
  const delivered = sends.filter(({ status }) => status === 'SENT');
  // Each hold has a throttle of its own.
  const shareThrottle = (one: (typeof sends)[number], other: typeof one) =>
    rule.type !== 'BLOCKED' || one.incident?.id === other.incident?.id;
  for (const [index, send] of delivered.entries()) {
    const before = delivered.slice(0, index).findLast((other) => shareThrottle(send, other));
    expect(send.at - (before?.at ?? -Infinity), 'the throttle').toBeGreaterThanOrEqual(throttle ?? rule.throttle ?? 0);
  }
  if (everyFailure || !hasIncidents(rule.type)) return;

  const failures = t.entries.filter((entry) => entry.rule.id === rule.id && entry.kind === 'FAILED_AGAIN');
  const isLost = ({ id, status, at, target }: (typeof sends)[number]) =>
    (status === 'GROUPED'
      ? t.records.findLast(
          (other) =>
            other.id < id && other.at === at && other.reason === null && other.target.address === target.address,
        )?.status
      : status) === 'FAILED';
  for (const id of new Set(sends.map(({ incident }) => incident?.id))) {
    const own = sends.filter(({ incident }) => incident?.id === id);
    let count = 0;
    for (const [index, send] of own.entries()) {
      const lastAt = own[index - 1]?.at ?? -Infinity;
      expect(send.at - lastAt, 'the interval').toBeGreaterThanOrEqual(intervalOf(rule));
      const newRound = failures.some(({ at }) => at >= lastAt + repeatAfterOf(rule) && at <= send.at);
      if (newRound && index >= rule.maxNotifications) count = 0;
      if (!isLost(send)) count++;
      expect(count, 'the maximum').toBeLessThanOrEqual(rule.maxNotifications);
    }
  }
}

function checkQuietAndPages(t: Timeline) {
  const pages = new Map<string | undefined, string[]>();
  for (const { at, kind, reason, target, incident } of t.records.filter((record) => record.reason === null)) {
    if (target.name === 'pager' && incident) pages.set(incident.id, [...(pages.get(incident.id) ?? []), kind]);
    if (kind === 'ALERT' || kind === 'REMINDER')
      expect(
        t.snapshot.silences.some(({ startsAt, endsAt }) => startsAt < at && at < endsAt),
        `silence: ${reason}`,
      ).toBe(false);
  }
  for (const kinds of pages.values()) expect(kinds.indexOf('RECOVERY'), 'one resolve, last').toBe(kinds.length - 1);
}

const deepFreeze = <T>(value: T): T => {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
};

/** Plays 80 scenarios, calling `afterMove` as it goes and `atEnd` after each. */
function forScenarios(
  type: Rule['type'],
  checks: {
    afterMove?(t: Timeline, move: Move, job: string, records: Timeline['records']): void;
    atEnd?(t: Timeline): void;
  },
) {
  const property = fc.property(scenarios(type), ({ rules, moves, deliversAtOnce }) => {
    const t = timeline(...rules);
    t.options.deliversAtOnce = deliversAtOnce;
    for (const { move, job, after } of moves) {
      t.moveTo(t.now() + after);
      const records = play(t, move, job);
      checks.afterMove?.(t, move, job, records);
      // What is stored is JSON, and the next decision must not change it.
      t.snapshot.alertStates.set(job, deepFreeze(JSON.parse(JSON.stringify(t.snapshot.alertStates.get(job) ?? []))));
    }
    checks.atEnd?.(t);
  });
  fc.assert(property, { seed: 20270104, numRuns: 80 });
}

function deliverForADay(t: Timeline) {
  t.options.deliversAtOnce = true;
  t.deliver('SENT');
  t.moveTo(t.now() + 24 * HOUR);
}

describe.each(notificationType.enumValues)('whatever happens under a rule of type %s', { timeout: 60_000 }, (type) => {
  test('every event is recorded, the limits hold, and recovery closes every incident and page', () => {
    forScenarios(type, {
      afterMove: checkRecords,
      atEnd(t) {
        for (const job of JOBS) recoverFully(t, job);
        deliverForADay(t);
        expect(JOBS.flatMap((job) => t.open(job))).toEqual([]);
        expect([...t.snapshot.alertStates.values()].flat().filter(({ wakeAt }) => wakeAt !== null)).toEqual([]);
        for (const rule of t.rules) for (const action of rule.actions) checkLimits(t, rule, action);
        checkQuietAndPages(t);
      },
    });
  });
});

describe.each(notificationType.enumValues.filter(hasIncidents))(
  'the incidents of a rule of type %s',
  { timeout: 60_000 },
  (type) => {
    test('the timers miss nothing: looking earlier than they ask finds nothing to do', () => {
      forScenarios(type, {
        afterMove(t) {
          t.moveTo(t.now() + HOUR / 20);
          const count = t.records.length;
          t.reconsider();
          expect(t.records.slice(count)).toEqual([]);
        },
      });
    });

    test('an incident that stays open and unacknowledged reaches every action in the end', () => {
      forScenarios(type, {
        atEnd(t) {
          recoverFully(t, 'load');
          deliverForADay(t);
          for (const { ruleId, incident, routes } of t.snapshot.alertStates.get('report') ?? []) {
            const rule = t.rules.find(({ id, enabled }) => id === ruleId && enabled);
            const acknowledged = Object.values(routes).some(({ ack }) => ack?.until === null);
            if (!rule || !incident || incident.recovered || acknowledged) continue;
            const reached = incident.announcements
              .filter(({ status }) => status === 'SENT')
              .map(({ action }) => action);
            for (const { name, everyFailure } of rule.actions)
              if (!everyFailure && name !== 'cheers' && name !== 'empty') expect(reached).toContain(name);
          }
        },
      });
    });
  },
);

test('the same arguments give the same decision', () => {
  const t = timeline({ maxNotifications: 2, minIntervalMinutes: 5, actions: [to('team')] });
  t.fail();
  const context = {
    ...contextOf(t.snapshot, { ...t.job, id: 'load', name: 'load' }, t.now() + HOUR),
    newId: () => 'id',
  };
  const [one, other] = [1, 2].map(
    () => finish(decide(context, t.snapshot.alertStates.get('load') ?? [], { type: 'due' })).decisions,
  );
  expect(one).toHaveLength(2);
  expect(other).toEqual(one);
});
