import { notificationType } from '@belfry/db';
import fc from 'fast-check';
import { HOUR, MINUTE } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import type { RunFacts } from './cause';
import { overlong } from './deadline';
import { hasIncidents } from './rule';
import { ENDED, FAILED, member, type timeline, to } from './timeline.fixture';
import type { Rule } from './types';

export type Timeline = ReturnType<typeof timeline>;

const minutes = (most: number) => fc.integer({ min: 1, max: most }).map((count) => count * MINUTE);
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { freq: 2 });

const actions = (incidents: boolean) =>
  fc
    .uniqueArray(
      fc.record({
        name: fc.constantFrom('chat', 'alias', 'team', 'pager', 'cheers', 'empty'),
        throttle: maybe(minutes(40)),
        everyFailure: fc.constantFrom(null, false, true),
        escalateAfter: incidents ? maybe(minutes(30)) : fc.constant(null),
      }),
      { minLength: 1, maxLength: 3, selector: ({ name }) => name },
    )
    .map((all) => all.map((action) => to(action.name, action)));

/** Only rules that the API would accept. */
function ruleOfType(type: Rule['type']): fc.Arbitrary<Partial<Rule>> {
  const incidents = hasIncidents(type);
  return fc
    .record({
      jobId: fc.constantFrom(null, null, 'load'),
      maxNotifications: fc.integer({ min: 1, max: incidents ? 4 : 1 }),
      minIntervalMinutes: fc.integer({ min: 5, max: 30 }),
      repeatAfter: incidents ? maybe(minutes(120)) : fc.constant(null),
      throttle: maybe(minutes(40)),
      afterFailures: fc.constantFrom(null, null, type === 'ABNORMAL' ? 2 : null),
      sendResolved: incidents ? fc.boolean() : fc.constant(false),
      actions: actions(incidents),
    })
    .map((rule) => ({ ...rule, type, minIntervalMinutes: rule.maxNotifications > 1 ? rule.minIntervalMinutes : null }));
}

const seeRun = (t: Timeline, job: string, more: Partial<RunFacts>, notices: Notice[], passedOver = false) =>
  t.see({ type: 'run', run: t.run(more), notices, passedOver }, job);

/** For each rule type, something that happens to a job and makes such a rule fire. */
const TRIGGERS: Record<Rule['type'], (t: Timeline, job: string) => ReturnType<Timeline['see']>> = {
  ABNORMAL: (t, job) => seeRun(t, job, { state: 'FAILED' }, [FAILED, ENDED]),
  BLOCKED: (t, job) =>
    seeRun(t, job, { state: 'BLOCKED' }, [{ type: 'held', task: 'gate', message: 'Go?', approvers: [] }]),
  UNCOMPLETED(t, job) {
    const ruleIds = t.rules.map(({ id }) => id);
    return t.see({ ...overlong([t.rules[0] as Rule], t.run(), t.now()), ruleIds }, job);
  },
  BUSY: (t, job) =>
    t.see({ type: 'waiting', wait: { since: t.now() - HOUR, run: t.run({ state: 'QUEUED' }), task: null } }, job),
  SUCCESS: (t, job) => seeRun(t, job, { state: 'SUCCESS' }, [ENDED]),
  RERUN: (t, job) => seeRun(t, job, { state: 'SUCCESS' }, [{ type: 'ended', repaired: true }]),
  CANCEL: (t, job) => seeRun(t, job, { state: 'CANCELLING' }, [{ type: 'cancelled', by: member('bo') }]),
  MODIFIED: (t, job) =>
    t.see({ type: 'job', change: 'updated', script: undefined, owner: 'ana', by: member('bo') }, job),
};

/** Ends every kind of trouble that the job has. */
export function recoverFully(t: Timeline, job: string) {
  for (const { cause } of t.open(job))
    if (cause.run?.state === 'BLOCKED')
      t.see({ type: 'run', run: cause.run, notices: [{ type: 'released', task: 'gate' }] }, job);
  t.see({ type: 'waiting', wait: null }, job);
  t.succeed({}, job);
}

const acknowledge = (duration: number | null) => (t: Timeline, job: string) =>
  t.see({ type: 'acknowledged', ruleId: 'rule-0', subject: null, actions: null, duration, by: 'bo' }, job);

const OTHER_MOVES = {
  recover: recoverFully,
  skipSlot: (t: Timeline, job: string) => seeRun(t, job, { state: 'SKIPPED', trigger: 'SCHEDULE' }, [ENDED], true),
  acknowledge: acknowledge(null),
  snooze: acknowledge(20 * MINUTE),
  close: (t: Timeline, job: string) =>
    t.see({ type: 'closed', ruleId: 'rule-0', subject: '', by: 'bo', reason: null }, job),
  deliver: (t: Timeline) => t.deliver('SENT'),
  lose: (t: Timeline) => t.deliver('FAILED'),
  silence(t: Timeline) {
    t.silence('00:00', { endsAt: t.now() + HOUR / 2 });
    t.reconsider();
  },
  switchRule(t: Timeline) {
    for (const rule of t.rules.slice(0, 1)) rule.enabled = !rule.enabled;
    t.reconsider();
  },
};

export type Move = keyof typeof TRIGGERS | keyof typeof OTHER_MOVES;

export const isTrigger = (move: Move): move is Rule['type'] => move in TRIGGERS;

export function play(t: Timeline, move: Move, job: string) {
  const before = t.records.length;
  (isTrigger(move) ? TRIGGERS[move] : OTHER_MOVES[move])(t, job);
  return t.records.slice(before);
}

/** A rule of this type with up to two others, and up to 40 things that happen to `load` and to `report`, which waits for it. */
export function scenarios(type: Rule['type']) {
  const otherType = fc.constantFrom(type, 'ABNORMAL', ...notificationType.enumValues);
  const move = fc.oneof(
    fc.constantFrom<Move>(type, type, 'ABNORMAL'),
    fc.constantFrom(...(Object.keys({ ...TRIGGERS, ...OTHER_MOVES }) as Move[])),
  );
  return fc.record({
    rules: fc
      .tuple(ruleOfType(type), fc.array(otherType.chain(ruleOfType), { maxLength: 2 }))
      .map(([first, others]) => [first, ...others]),
    moves: fc.array(
      fc.record({
        move,
        job: fc.constantFrom('load', 'load', 'report'),
        after: fc.oneof(fc.constant(0), minutes(12), minutes(300)),
      }),
      { maxLength: 40, size: 'max' },
    ),
    deliversAtOnce: fc.boolean(),
  });
}
