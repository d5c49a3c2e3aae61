import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../definition/duration';
import { time, timeline, to } from './timeline.fixture';

const THREE_BY_TEN = { maxNotifications: 3, minIntervalMinutes: 10 };

describe('limits', () => {
  test('reminders stop at the maximum, and further failures join the incident', () => {
    const t = timeline(THREE_BY_TEN);
    t.fail();
    t.at('02:05').fail();
    t.at('03:00').fail();
    t.at('09:00');
    expect(t.story()).toEqual([
      '02:00 SENT chat',
      '02:05 GROUPED chat',
      '02:10 SENT chat REMINDER',
      '02:20 SENT chat REMINDER',
      '03:00 GROUPED chat',
    ]);
    expect(t.open()).toMatchObject([{ failureCount: 3 }]);
  });

  test('a job that fails every minute is reported every four hours, and one that fails nightly every night', () => {
    const often = timeline({});
    for (let minute = 0; minute < 500; minute++) {
      often.moveTo(time('02:00') + minute * MINUTE);
      often.fail();
    }
    expect(often.sent()).toEqual(['02:00', '06:00', '10:00']);
    expect(often.open()).toMatchObject([{ failureCount: 500 }]);
    const nightly = timeline({});
    for (const night of ['02:00', '26:00', '50:00']) nightly.at(night).fail();
    expect(nightly.sent()).toEqual(['02:00', '26:00', '50:00']);
  });

  test('a short `repeatAfter` never undercuts the interval', () => {
    const t = timeline({ maxNotifications: 2, minIntervalMinutes: 10, repeatAfter: MINUTE });
    t.fail();
    t.at('02:12').fail();
    t.at('04:00');
    expect(t.sent()).toEqual(['02:00', '02:10', '02:20', '02:30']);
  });

  test('a message that had nowhere to go does not count, and goes at the next failure that finds a way', () => {
    const t = timeline({ ...THREE_BY_TEN, actions: [to('empty')] });
    t.fail();
    t.at('02:30').snapshot.destinations.topics.set(
      'empty',
      t.snapshot.destinations.topics.get('team')?.slice(0, 1) ?? [],
    );
    t.fail();
    expect(t.at('04:00').story().slice(0, 2)).toEqual(['02:00 SUPPRESSED empty', '02:30 SENT chat']);
    expect(t.sent()).toHaveLength(3);
  });

  describe('a message that failed for good', () => {
    function refused(...rules: Parameters<typeof timeline>) {
      const t = timeline(...rules);
      t.options.deliversAtOnce = false;
      t.fail();
      t.deliver('FAILED');
      return t;
    }

    test('does not count, and is followed by ever rarer ones until the maximum has arrived', () => {
      const t = refused({ maxNotifications: 2, minIntervalMinutes: 10 });
      for (const at of ['02:10', '02:30']) t.at(at).deliver('FAILED');
      t.options.deliversAtOnce = true;
      expect(t.at('09:00').story()).toEqual([
        ...['02:00 FAILED chat', '02:10 FAILED chat', '02:30 FAILED chat'],
        ...['03:10 SENT chat', '03:20 SENT chat REMINDER'],
      ]);
    });

    test('is made up for at the next failure, also for a rule that was grouped under it', () => {
      const t = refused({}, { actions: [to('alias')] });
      Object.assign(t.rules[0] ?? {}, { enabled: false });
      t.options.deliversAtOnce = true;
      for (const at of ['02:01', '02:02']) t.at(at).fail();
      expect(t.at('03:00').story().slice(2)).toEqual(['02:01 SENT alias', '02:02 GROUPED alias']);
    });

    test('counts once it has been sent again and arrived', () => {
      const t = refused({});
      for (const status of ['FAILED', 'SENT', 'SENT'] as const) {
        Object.assign(t.records[0] ?? {}, { status: 'PENDING' });
        t.deliver(status);
      }
      expect([t.at('09:00').story(), t.open()[0]?.progress['action:chat']?.sent]).toEqual([['02:00 SENT chat'], 1]);
    });

    test('is not repeated for an action that has no maximum', () => {
      expect(
        refused({ actions: [to('index')] })
          .at('09:00')
          .story(),
      ).toEqual(['02:00 FAILED index']);
    });
  });

  test('one send to a topic counts once', () => {
    const t = timeline({ maxNotifications: 2, minIntervalMinutes: 5, actions: [to('team')] });
    t.fail();
    expect(t.at('03:00').story()).toEqual([
      '02:00 SENT chat',
      '02:00 SENT mail',
      '02:05 SENT chat REMINDER',
      '02:05 SENT mail REMINDER',
    ]);
  });

  test.each([
    ['recovery', 'SUPPRESSED', (t: ReturnType<typeof timeline>) => t.succeed()],
    ['an acknowledgement', 'ACKED', (t: ReturnType<typeof timeline>) => t.acknowledge()],
  ])('%s drops the reminder that is still on its way, and ends the rest', (_, status, act) => {
    const t = timeline(THREE_BY_TEN);
    t.fail();
    t.options.deliversAtOnce = false;
    act(t.at('02:11'));
    expect(t.at('05:00').story()).toEqual(['02:00 SENT chat', `02:10 ${status} chat REMINDER`]);
  });

  test('the fourth incident within an hour stays open until the job has not failed for 30 minutes', () => {
    const t = timeline({ sendResolved: true });
    for (const minute of ['0', '1', '2', '3', '4']) {
      t.at(`02:${minute}0`).fail();
      t.at(`02:${minute}5`).succeed();
    }
    expect(t.open()).toMatchObject([{ flapping: true, failureCount: 2 }]);
    expect(t.at('04:00').history().slice(6)).toEqual([
      '02:30 OPENED',
      '02:35 RECOVERED',
      '02:40 FAILED_AGAIN',
      '02:45 RECOVERED',
      '03:10 CLOSED',
    ]);
    expect(t.story().slice(6)).toEqual(['02:30 SENT chat', '02:40 GROUPED chat', '03:10 SENT chat RECOVERY']);
  });

  test('a flapping job whose last run failed has not recovered, however long ago that was', () => {
    const t = timeline({});
    for (let round = 0; round < 3; round++) [t.fail(), t.succeed()];
    t.fail();
    expect(t.at('09:00').open()).toHaveLength(1);
    t.succeed();
    expect(t.open()).toEqual([]);
  });

  test('an index keeps receiving while the e-mail of the same topic is limited and acknowledged', () => {
    const t = timeline({ actions: [to('archive')] });
    t.fail();
    t.at('02:01').fail();
    t.acknowledge();
    t.at('02:02').fail();
    t.acknowledge({ actions: ['archive'] });
    t.at('02:03').fail();
    expect(t.story()).toEqual([
      ...['02:00 SENT mail', '02:00 SENT index', '02:01 GROUPED mail', '02:01 SENT index'],
      ...['02:02 ACKED mail', '02:02 SENT index', '02:03 ACKED mail', '02:03 ACKED index'],
    ]);
  });

  test('`everyFailure` sends no reminders, and is held back only by its throttle', () => {
    const t = timeline({ ...THREE_BY_TEN, actions: [to('chat', { everyFailure: true, throttle: 2 * MINUTE })] });
    for (const at of ['02:00', '02:01', '02:02', '02:05']) t.at(at).fail();
    expect(t.at('03:00').story()).toEqual([
      '02:00 SENT chat',
      '02:01 THROTTLED chat',
      '02:02 SENT chat',
      '02:05 SENT chat',
    ]);
  });
});

describe('throttle', () => {
  test("the period is the action's, else the rule's, else the workspace's", () => {
    const t = timeline(
      { type: 'SUCCESS', throttle: 20 * MINUTE, actions: [to('chat', { throttle: 0 }), to('mail')] },
      { type: 'SUCCESS', actions: [to('cheers')] },
    );
    t.snapshot.destinations.defaultThrottle = 30 * MINUTE;
    for (const at of ['02:00', '02:10', '02:20', '02:30']) t.at(at).succeed();
    const sentTo = (name: string) =>
      t
        .story()
        .filter((line) => line.endsWith(`SENT ${name}`))
        .map((line) => line.slice(0, 5));
    expect([sentTo('chat').length, sentTo('mail'), sentTo('cheers')]).toEqual([
      4,
      ['02:00', '02:20'],
      ['02:00', '02:30'],
    ]);
  });

  test('it is kept for each job', () => {
    const t = timeline({ throttle: HOUR });
    t.fail();
    t.fail({}, 'report');
    expect(t.sent()).toEqual(['02:00', '02:00']);
  });

  test('a throttled reminder waits out the period, and the next counts from there', () => {
    const t = timeline({ ...THREE_BY_TEN, throttle: 15 * MINUTE });
    t.fail();
    expect(t.at('04:00').story()).toEqual([
      ...['02:00 SENT chat', '02:10 THROTTLED chat REMINDER', '02:15 SENT chat REMINDER'],
      ...['02:25 THROTTLED chat REMINDER', '02:30 SENT chat REMINDER'],
    ]);
  });

  test('a message that was put off is not sent once its incident has closed', () => {
    const t = timeline({ throttle: 30 * MINUTE });
    for (const at of ['02:00', '02:10']) [t.at(at).fail(), t.succeed()];
    expect(t.at('04:00').story()).toEqual(['02:00 SENT chat', '02:10 THROTTLED chat']);
  });

  test('a message on its way counts, until it fails for good', () => {
    const t = timeline({ throttle: HOUR });
    t.options.deliversAtOnce = false;
    t.fail();
    t.succeed();
    t.at('02:10').fail();
    t.at('02:20').deliver('FAILED');
    expect(t.at('02:21').story()).toEqual(['02:00 FAILED chat', '02:10 THROTTLED chat', '02:20 PENDING chat']);
    expect(t.state('chat')).toMatchObject({
      lastExecution: { successful: false, reason: 'Refused.' },
      lastSuccessfulExecution: null,
    });
  });
});

describe('acknowledgement', () => {
  test('only a delivered message of the open incident can be acknowledged, and closing resets it', () => {
    const t = timeline({});
    t.options.deliversAtOnce = false;
    const after = (act: () => unknown) => [act(), t.ackState('chat')][1];
    expect(
      [t.fail, t.acknowledge, () => t.deliver('SENT'), t.acknowledge, t.succeed].map((act) => after(() => act())),
    ).toEqual([
      ...['AWAITS_SUCCESSFUL_EXECUTION', 'AWAITS_SUCCESSFUL_EXECUTION'],
      ...['ACKABLE', 'ACKED', 'AWAITS_SUCCESSFUL_EXECUTION'],
    ]);
    t.fail();
    t.succeed();
    t.deliver('SENT');
    expect(t.ackState('chat')).toBe('AWAITS_SUCCESSFUL_EXECUTION');
  });

  test('with a duration, it ends then and the remaining reminders follow', () => {
    const t = timeline(THREE_BY_TEN);
    t.fail();
    t.at('02:01').acknowledge({ duration: 5 * HOUR });
    t.at('06:30').fail();
    expect(t.at('07:00').ackState('chat')).toBe('ACKED');
    expect(t.at('07:01').ackState('chat')).toBe('ACKABLE');
    expect(t.at('09:00').story()).toEqual([
      '02:00 SENT chat',
      '06:30 ACKED chat',
      '07:01 SENT chat REMINDER',
      '07:11 SENT chat REMINDER',
    ]);
  });

  test('without one, it ends at a failure at least `repeatAfter` later', () => {
    const t = timeline({});
    t.fail();
    t.at('03:00').acknowledge();
    t.at('06:59').fail();
    expect(t.at('12:00').ackState('chat')).toBe('ACKED');
    t.fail();
    expect(t.story()).toEqual(['02:00 SENT chat', '06:59 ACKED chat', '12:00 SENT chat']);
    expect(t.ackState('chat')).toBe('ACKABLE');
  });
});

describe('escalation, thresholds and silences', () => {
  const ESCALATING = { actions: [to('chat'), to('pager', { escalateAfter: 15 * MINUTE })] };

  test('an action escalates only if the incident is still open and unacknowledged by then', () => {
    const ignored = timeline(ESCALATING);
    ignored.fail();
    expect(ignored.at('03:00').story()).toEqual(['02:00 SENT chat', '02:00 SUPPRESSED pager', '02:15 SENT pager']);
    const fixed = timeline(ESCALATING);
    fixed.fail();
    fixed.at('02:14').succeed();
    expect(fixed.at('03:00').sent()).toEqual(['02:00']);
    const answered = timeline(ESCALATING);
    answered.fail();
    answered.at('02:14').acknowledge({ actions: ['chat'] });
    expect(answered.at('03:00').story().slice(2)).toEqual(['02:15 ACKED pager']);
  });

  test("the next night's failure gives as long to answer as the first did", () => {
    const t = timeline(ESCALATING);
    t.fail();
    t.acknowledge();
    t.at('26:00').fail();
    expect(t.at('27:00').sent()).toEqual(['02:00', '26:00', '26:15']);
  });

  test('failures that keep restarting the first action do not put the escalation off', () => {
    const t = timeline({ ...ESCALATING, repeatAfter: 10 * MINUTE });
    for (const at of ['02:00', '02:10']) t.at(at).fail();
    expect(t.at('02:16').story()).toContain('02:15 SENT pager');
  });

  test('`afterFailures` counts different runs in a row', () => {
    const t = timeline({ afterFailures: 3 });
    [t.fail(), t.fail(), t.succeed()];
    t.fail(t.fail());
    t.fail();
    expect(t.records.map(({ status }) => status)).toEqual(Array(5).fill('SUPPRESSED'));
    expect(t.records.at(-1)?.reason).toBe('This is failure 2 in a row, and the rule waits for 3.');
    t.fail();
    expect(t.sent()).toHaveLength(1);
    expect(t.open()).toMatchObject([{ failureCount: 3 }]);
  });

  test('an incident that is open at the end of a silence notifies then, and escalates from then', () => {
    const t = timeline(ESCALATING);
    t.silence('04:00', { tags: ['etl'] });
    t.silence('09:00', { jobs: ['report'] });
    t.at('02:30').fail();
    expect(t.at('05:00').story()).toEqual([
      '02:30 SILENCED chat',
      '02:30 SILENCED pager',
      '04:00 SENT chat',
      '04:15 SENT pager',
    ]);
  });

  test('a page is resolved once, under its own key, though the job recovers during a silence', () => {
    const t = timeline({ sendResolved: true, throttle: HOUR, actions: [to('pager'), to('chat')] });
    t.fail();
    t.at('02:05').silence('03:00');
    t.at('02:30').succeed();
    expect(t.at('04:00').story().slice(2)).toEqual(['02:30 SENT pager RECOVERY', '02:30 SILENCED chat RECOVERY']);
    expect(new Set(t.records.map(({ incident }) => incident?.id)).size).toBe(1);
  });
});
