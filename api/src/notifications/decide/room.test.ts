import { expect, test } from 'vitest';
import { NO_ROOM } from './room';
import { MOST_DESTINATIONS } from './rule';
import { contextOf, decideNext } from './snapshot';
import { finish, timeline, to } from './timeline.fixture';

test('holds open incidents while the job has room, and one record of each route says that the others did not', () => {
  const t = timeline({ type: 'BLOCKED', actions: [to('team')] });
  const team = t.snapshot.destinations.topics.get('team') ?? [];
  t.snapshot.destinations.topics.set('team', Array(MOST_DESTINATIONS / 20).fill(team[0]));
  const context = contextOf(t.snapshot, { ...t.job, id: 'load', name: 'load' }, t.now());
  function hold(count: number) {
    const notices = Array.from({ length: count }, (_, n) => ({
      type: 'held' as const,
      task: `gate-${n}`,
      message: '',
      approvers: [],
    }));
    const { entries, decisions } = finish(
      decideNext(t.snapshot, context, { type: 'run', run: t.run({ state: 'BLOCKED' }), notices }),
    );
    return { opened: entries.length, refused: decisions.filter(({ reason }) => reason === NO_ROOM).length };
  }
  expect(hold(15)).toEqual({ opened: 15, refused: 0 });
  expect(hold(10_000)).toEqual({ opened: 5, refused: MOST_DESTINATIONS / 20 });
});
