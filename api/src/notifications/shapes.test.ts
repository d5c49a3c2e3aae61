import { expect, test } from 'vitest';
import { MINUTE } from '../definition/duration';
import { timeline, to } from './decide/timeline.fixture';
import { ALERT_STATE } from './shapes';

/** An alert state under the names that versions 1 and 2 have. */
const withOldNames = (state: object) =>
  JSON.parse(
    JSON.stringify(state)
      .replaceAll('"routes":', '"actions":')
      .replaceAll('"announcements":', '"told":')
      .replaceAll('"incidentIds":', '"through":')
      .replaceAll('"inhibition":', '"owed":')
      .replaceAll('"checkAt":', '"lookAt":')
      .replaceAll('"wasClear":', '"uncovered":'),
  );

test.each([{}, { $v: 2 }])(
  'alert states stored as %j still resolve their page and send what was inhibited',
  (version) => {
    const t = timeline({ actions: [to('chat'), to('pager')] }, { type: 'BUSY' });
    t.fail();
    t.see({ type: 'waiting', wait: { since: t.now() - 20 * MINUTE, run: t.run(), task: null } }, 'report');
    for (const [job, states] of t.snapshot.alertStates)
      t.snapshot.alertStates.set(
        job,
        states.map((state) => ALERT_STATE.decode({ ...version, ...withOldNames(state) })),
      );
    expect(t.ackState('chat')).toBe('ACKABLE');
    t.at('02:01').succeed();
    expect(t.at('03:00').story().slice(2)).toEqual([
      '02:00 GROUPED chat',
      '02:01 SENT pager RECOVERY',
      '02:10 SENT chat',
    ]);
  },
);
