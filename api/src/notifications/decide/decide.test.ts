import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../definition/duration';
import type { Notice } from '../../engine/types';
import type { RunFacts } from './cause';
import { overlong } from './deadline';
import { ENDED, FAILED, member, ruleWith, time, timeline, to } from './timeline.fixture';
import type { Rule } from './types';

const held = (task: string, approvers: string[] = []): Notice => ({ type: 'held', task, message: 'Go on?', approvers });
const BACKFILL = { trigger: 'BACKFILL', backfillId: 'june' } as const;
const reasons = (t: ReturnType<typeof timeline>) => t.records.map(({ reason }) => reason);

describe('what closes an incident', () => {
  test('that run or a later one, but not a late run for an earlier slot', () => {
    const t = timeline({});
    const early = t.run({ scheduledFor: time('00:00') });
    const earlyByHand = t.run();
    const failed = t.at('02:01').fail({ scheduledFor: time('02:00') });
    t.at('02:02').succeed({ scheduledFor: early.scheduledFor });
    t.succeed(earlyByHand);
    expect(t.open()).toHaveLength(1);
    t.repair(failed);
    expect(t.open()).toEqual([]);
    t.fail({ scheduledFor: time('02:00') });
    t.at('02:03').succeed({ scheduledFor: time('02:00') });
    expect(t.open()).toEqual([]);
  });

  test('not the repair of an earlier failure while a later one stands', () => {
    const t = timeline({});
    const [first] = [t.fail(), t.fail()];
    t.repair(first);
    expect(t.open()).toHaveLength(1);
  });

  test('not a test run or a backfill, which has an incident and a throttle of its own', () => {
    const t = timeline({ throttle: HOUR });
    t.fail();
    t.fail(BACKFILL);
    t.succeed({ trigger: 'TEST' });
    expect([t.sent().length, t.open().length]).toEqual([2, 2]);
    t.succeed(BACKFILL);
    expect(t.open()).toMatchObject([{ cause: { run: { trigger: 'MANUAL' } } }]);
  });

  test('for a backfill, only a success for the slot that failed', () => {
    const t = timeline({});
    const failed = t.fail({ ...BACKFILL, scheduledFor: time('00:00') });
    t.succeed({ ...BACKFILL, scheduledFor: time('01:00') });
    expect(t.open()).toHaveLength(1);
    t.repair(failed);
    expect(t.open()).toEqual([]);
  });

  test('the failure of a run for a past date is told, but the incident stays about the run that can close it', () => {
    const t = timeline({ actions: [to('index')] });
    const today = t.fail();
    const past = t.at('02:05').fail({ countsUntil: time('00:00') });
    expect(t.records.map(({ cause }) => cause.run?.id)).toEqual([today.id, past.id]);
    expect(t.open()).toMatchObject([{ failureCount: 2, cause: { run: { id: today.id } } }]);
  });

  test.each([false, true])("today's failure is news after one for a past date (acknowledged: %s)", (acknowledged) => {
    const t = timeline({});
    t.fail({ countsUntil: time('00:00') });
    if (acknowledged) t.acknowledge();
    t.at('02:05').fail({ countsUntil: time('01:00') });
    const today = t.at('02:10').fail();
    t.at('02:15').fail();
    expect(t.sent()).toHaveLength(2);
    expect(t.records.findLast(({ status }) => status === 'SENT')?.cause.run?.id).toBe(today.id);
  });

  test('a continuous job raises only ABNORMAL when it stops, and recovers by staying up', () => {
    const t = timeline({}, { type: 'SUCCESS' });
    t.job.continuous = true;
    t.succeed();
    expect(t.records).toMatchObject([
      { status: 'SENT', cause: { happened: 'stopped unasked' } },
      { status: 'SUPPRESSED', reason: 'A continuous job raises only ABNORMAL.' },
    ]);
    t.see({ type: 'stayedUp', run: t.run() });
    expect(t.open()).toEqual([]);
  });

  test('each hold has an incident of its own, until it is released or its run is cancelled', () => {
    const t = timeline({ type: 'BLOCKED', throttle: HOUR });
    const run = t.run({ state: 'BLOCKED' });
    t.see({ type: 'run', run, notices: [held('a'), held('b')] });
    expect(t.sent()).toHaveLength(2);
    t.see({ type: 'run', run, notices: [{ type: 'released', task: 'a' }] });
    expect(t.open()).toMatchObject([{ cause: { happened: 'waits for a person at b' } }]);
    t.see({ type: 'run', run: { ...run, state: 'CANCELLED' }, notices: [ENDED] });
    expect(t.open()).toEqual([]);
    expect(t.snapshot.alertStates.get('load')).toHaveLength(1);
    expect(t.state('chat').lastSuccessfulExecution).not.toBeNull();
  });
});

describe('events that are left out, with the reason', () => {
  test("a backfill's success, and a repair of a job that no ABNORMAL rule covers", () => {
    const t = timeline({ type: 'SUCCESS' }, { type: 'RERUN', actions: [to('mail')] }, { enabled: false });
    t.succeed(BACKFILL);
    t.repair();
    expect(reasons(t)).toEqual([
      "A backfill's successes notify nobody.",
      'No enabled ABNORMAL rule covers the job.',
      null,
    ]);
  });

  test("a child's failure that fails its parent, but only under a rule for all jobs", () => {
    const t = timeline({}, { jobId: 'load', actions: [to('mail')] });
    t.see({ type: 'run', run: t.run(), notices: [FAILED], failsParent: true });
    expect(t.story()).toEqual(['02:00 SENT mail', '02:00 SUPPRESSED chat']);
  });

  test('a change to a job without an owner or by its owner, where a token is a person of its own', () => {
    const t = timeline({ type: 'MODIFIED' });
    const token = { kind: 'token', id: 'deploy', name: 'ana' } as const;
    for (const [owner, by] of [
      [null, token],
      ['ana', member('ana')],
      ['ana', token],
    ] as const)
      t.see({ type: 'job', change: 'script', script: 'clean.py', owner, by });
    expect(reasons(t)).toEqual(['The job has no owner.', 'Its owner made the change.', null]);
  });

  test('no CANCEL comes of a replaced run, or of pausing a job that has no schedule', () => {
    const t = timeline({ type: 'CANCEL' });
    t.job.schedule = null;
    t.see({ type: 'run', run: t.run({ state: 'CANCELLED' }), notices: [ENDED], passedOver: true });
    t.see({ type: 'job', change: 'paused', owner: 'ana', by: member('bo') });
    expect(t.records).toEqual([]);
  });
});

describe('destinations', () => {
  const byOwner = (more = {}) => ({ actions: [to('owner', { owner: { protocols: ['INBOX'], cc: [], ...more } })] });

  test('by owner falls back to the last editor, the admins, and the administrator', () => {
    const t = timeline({ type: 'SUCCESS', ...byOwner() });
    t.succeed();
    t.job.owner = 'someone who left';
    t.succeed();
    t.job.updatedBy = { kind: 'token', id: 'deploy', name: 'bo' };
    t.succeed();
    t.snapshot.destinations.members.delete('cy');
    t.succeed();
    const told = t.records.filter(({ status }) => status === 'SENT');
    expect(told.map(({ target }) => target.name)).toEqual(['ana/INBOX', 'bo/INBOX', 'cy/INBOX', 'root/INBOX']);
  });

  test('copies and approvers are told once each, and whoever cannot be reached gets a record that says why', () => {
    const t = timeline({ type: 'BLOCKED', ...byOwner({ protocols: ['EMAIL', 'SMS'], cc: ['ana', 'gone'] }) });
    t.see({ type: 'run', run: t.run(), notices: [held('gate', ['Bo', 'ana'])] });
    expect(t.records.map(({ target, reason }) => reason ?? target.name)).toEqual([
      ...['ana/EMAIL', 'ana has no confirmed number.', 'gone is not a member of the workspace.'],
      ...['bo/EMAIL', 'bo has no confirmed number.'],
    ]);
  });

  test('an empty topic leaves a record, and a channel for one outcome takes no CANCEL', () => {
    const t = timeline({ type: 'CANCEL', actions: [to('empty'), to('cheers'), to('pager')] });
    t.see({ type: 'run', run: t.run(), notices: [{ type: 'cancelled', by: member('bo') }] });
    expect(t.story()).toEqual(['02:00 SUPPRESSED empty', '02:00 FILTERED cheers', '02:00 FILTERED pager']);
  });

  test.each<[string, Partial<Rule>[], string]>([
    ['the older rule', [{}, { actions: [to('alias')] }], 'rule-0'],
    ['ABNORMAL over BLOCKED', [{ type: 'BLOCKED' }, {}], 'rule-1'],
    ['one job over all jobs, whatever the type', [{}, { type: 'BLOCKED', jobId: 'load' }], 'rule-1'],
  ])('one event reaches one address once: %s', (_, rules, winner) => {
    const t = timeline(...rules);
    t.see({ type: 'run', run: t.run({ state: 'BLOCKED' }), notices: [FAILED, held('work')] });
    expect(t.records).toMatchObject([{ status: 'SENT', rule: { id: winner } }, { status: 'GROUPED' }]);
  });

  test('a grouped message counts as sent for its own action, and a throttled one does not win', () => {
    const t = timeline({ throttle: HOUR }, { throttle: 10 * MINUTE });
    t.fail();
    expect(t.ackState('chat', 'rule-1')).toBe('ACKABLE');
    t.succeed();
    t.at('02:05').fail();
    expect(t.at('02:30').story().slice(2)).toEqual(['02:05 THROTTLED chat', '02:05 THROTTLED chat', '02:10 SENT chat']);
  });

  test('a recovery ignores the throttle, and reaches only those who heard of the incident', () => {
    const t = timeline({
      sendResolved: true,
      throttle: HOUR,
      actions: [to('chat'), to('cheers'), to('mail', { escalateAfter: HOUR })],
    });
    t.fail();
    t.at('02:05').succeed();
    expect(t.story().slice(3)).toEqual(['02:05 SENT chat RECOVERY']);
    const undelivered = timeline({ sendResolved: true });
    undelivered.options.deliversAtOnce = false;
    undelivered.fail();
    undelivered.deliver('FAILED');
    undelivered.succeed();
    expect(undelivered.story()).toEqual(['02:00 FAILED chat']);
  });

  test('PagerDuty gets its resolve from a rule that is off, and only for an alert that the incident raised', () => {
    const t = timeline({ sendResolved: true, actions: [to('pager'), to('chat')] }, { actions: [to('pager')] });
    t.fail();
    Object.assign(t.rules[0] ?? {}, { enabled: false });
    t.at('02:30').succeed();
    expect(t.records.slice(3)).toMatchObject([
      { kind: 'RECOVERY', target: { name: 'pager' }, incident: { id: t.records[0]?.incident?.id } },
    ]);
  });

  test('acknowledging a page that was grouped acknowledges the alert that carried it, while that is open', () => {
    const t = timeline({ actions: [to('pager')] }, { actions: [to('pager')] }, { actions: [to('pager')] });
    t.fail();
    const page = { target: { name: 'pager' }, incident: { id: t.records[0]?.incident?.id } };
    expect(t.acknowledge({ ruleId: 'rule-1' })).toMatchObject([{ kind: 'ACKNOWLEDGEMENT', ...page }]);
    t.see({ type: 'closed', ruleId: 'rule-0', subject: '', by: 'bo', reason: null });
    expect(t.acknowledge({ ruleId: 'rule-2' })).toEqual([]);
  });

  test('a test page is resolved right after it', () => {
    const t = timeline({ actions: [to('pager')] });
    t.see({
      type: 'manual',
      ruleId: 'rule-0',
      modes: new Map([['pager', 'EXECUTE']]),
      run: null,
      fault: null,
      by: 'bo',
    });
    expect(t.story()).toEqual(['02:00 SENT pager', '02:00 SENT pager RECOVERY']);
    expect(t.records[1]?.incident?.id).toBe(t.records[0]?.incident?.id);
    expect(t.snapshot.alertStates.get('load')).toEqual([]);
  });
});

describe('waiting and lateness', () => {
  const waitSince = (t: ReturnType<typeof timeline>, since: string | null, job?: string) =>
    t.see({ type: 'waiting', wait: since === null ? null : { since: time(since), run: t.run(), task: null } }, job);

  test('BUSY opens once something has waited too long, and closes when nothing has', () => {
    const t = timeline({ type: 'BUSY' });
    for (const at of ['02:09', '02:10', '02:11']) waitSince(t.at(at), '02:00');
    waitSince(t.at('02:12'), '02:01');
    waitSince(t.at('02:13'), '02:08');
    expect([t.story(), t.history()]).toEqual([['02:10 SENT chat'], ['02:10 OPENED', '02:13 CLOSED']]);
  });

  test('a BUSY incident that was closed by hand stays closed for the same wait', () => {
    const t = timeline({ type: 'BUSY' });
    waitSince(t.at('02:10'), '02:00');
    t.see({ type: 'closed', ruleId: 'rule-0', subject: '', by: 'bo', reason: null });
    waitSince(t.at('02:11'), '02:00');
    expect(t.open()).toEqual([]);
  });

  test('time in a maintenance window is no wait', () => {
    const t = timeline({ type: 'BUSY' });
    t.silence('04:00', { hold: true });
    for (const at of ['04:00', '04:09', '04:10']) waitSince(t.at(at), '02:00');
    expect(t.story()).toEqual(['04:10 SENT chat']);
  });

  test('slots that are skipped for that long are BUSY, until a run gets to its end', () => {
    const t = timeline({ type: 'BUSY' });
    const skip = () =>
      t.see({ type: 'run', run: t.run({ trigger: 'SCHEDULE', state: 'SKIPPED' }), notices: [ENDED], passedOver: true });
    skip();
    t.at('02:05').succeed();
    for (const at of ['03:00', '03:07', '03:14']) [t.at(at), skip()];
    t.at('03:20').fail();
    expect(t.story()).toEqual(['03:10 SENT chat', '03:14 GROUPED chat']);
    expect(t.open()).toEqual([]);
  });

  const long = (run: RunFacts, index = 0) => overlong([ruleWith({}, index)], run, run.createdAt);

  test('a run that is too long is reported once, however often it is seen', () => {
    const t = timeline({ type: 'UNCOMPLETED', longerThan: HOUR });
    const run = t.run();
    for (const at of ['03:00', '03:01']) t.at(at).see(long(run));
    t.succeed(run);
    expect([t.story(), t.history()]).toEqual([['03:00 SENT chat'], ['03:00 OPENED', '03:01 CLOSED']]);
    expect(t.snapshot.alertStates.get('load')).toMatchObject([{ reported: [] }]);
  });

  test('what waits for a job with an open incident is grouped under it, wherever that was told', () => {
    const t = timeline(
      {},
      { type: 'BUSY', sendResolved: true, actions: [to('team')] },
      { type: 'UNCOMPLETED', longerThan: HOUR },
    );
    t.fail();
    waitSince(t.at('02:10'), '02:00', 'report');
    t.at('03:00').see(long(t.run(), 2), 'report');
    t.succeed();
    waitSince(t, null, 'report');
    t.fail({}, 'report');
    expect(t.story().slice(1)).toEqual([
      '02:10 GROUPED chat',
      '02:10 SENT mail',
      '03:00 GROUPED chat',
      '03:00 SENT mail RECOVERY',
      '03:00 SENT chat',
    ]);
    expect(t.records[1]?.reason).toContain('It waits for load');
  });

  describe('a message that was grouped under a root cause', () => {
    function heldUp(busy: Partial<Rule> = {}, deliversAtOnce = true) {
      const t = timeline({}, { type: 'BUSY', ...busy });
      t.options.deliversAtOnce = deliversAtOnce;
      t.fail();
      waitSince(t.at('02:10'), '02:00', 'report');
      return t;
    }

    test('goes with all its reminders if its incident outlasts that cause', () => {
      const t = heldUp({ maxNotifications: 2, minIntervalMinutes: 10 });
      t.at('05:01').succeed();
      expect(t.at('09:00').story().slice(1)).toEqual([
        ...['02:10 GROUPED chat', '02:20 GROUPED chat REMINDER'],
        ...['05:10 SENT chat', '05:20 SENT chat REMINDER'],
      ]);
    });

    test('stays unsent if the job catches up soon after, or somebody has acknowledged it', () => {
      const [caughtUp, answered] = [heldUp(), heldUp()];
      answered.see(
        { type: 'acknowledged', ruleId: 'rule-1', subject: null, actions: null, duration: null, by: 'bo' },
        'report',
      );
      for (const t of [caughtUp, answered]) t.at('02:59').succeed();
      waitSince(caughtUp.at('03:03'), null, 'report');
      expect([caughtUp, answered].map((t) => t.at('09:00').sent())).toEqual([['02:00'], ['02:00']]);
    });

    test('goes only to those of a topic who lack it, and waits out a silence', () => {
      const t = heldUp({ actions: [to('team')] });
      t.at('03:01').succeed();
      t.silence('04:00');
      expect(t.at('09:00').story().slice(1)).toEqual(['02:10 GROUPED chat', '02:10 SENT mail', '04:00 SENT chat']);
    });

    test('goes to a channel that has been given another address meanwhile', () => {
      const t = heldUp();
      Object.assign(t.snapshot.destinations.channels.get('chat') ?? {}, { address: 'elsewhere' });
      t.at('02:11').succeed();
      expect(t.at('03:00').sent()).toEqual(['02:00', '02:20']);
    });

    test("goes if the cause's own message never arrives", () => {
      const t = heldUp({}, false);
      t.deliver('FAILED');
      Object.assign(t.rules[0] ?? {}, { enabled: false });
      expect(t.at('03:00').story()).toEqual(['02:00 FAILED chat', '02:10 GROUPED chat', '02:20 PENDING chat']);
    });
  });
});
