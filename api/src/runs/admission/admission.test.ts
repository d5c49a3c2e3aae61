import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admit } from './admission';

const run = (id, more = {}) => ({
  id,
  state: 'QUEUED',
  trigger: 'SCHEDULE',
  reason: null,
  backfillId: null,
  parallelism: null,
  ...more,
});
const backfilled = (id, more = {}) => run(id, { trigger: 'BACKFILL', backfillId: 'b', parallelism: 2, ...more });
const going = { state: 'RUNNING' };
const commandsFor = (job, runs) =>
  Object.fromEntries([...admit({ missed: 'all', ...job }, runs)].map(([id, { type }]) => [id, type]));

test('a slot whose run has not begun by the next is dropped, unless every missed slot is wanted', () => {
  const runs = [run('a', going), run('b'), run('manual', { trigger: 'MANUAL' }), run('c')];
  expect(commandsFor({ overlap: 'queue', missed: 'latest' }, runs)).toEqual({ b: 'drop', manual: 'wait', c: 'wait' });
  expect(commandsFor({ overlap: 'queue' }, runs)).toEqual({ b: 'wait', manual: 'wait', c: 'wait' });
});

test('a test never has a real run skipped or replaced', () => {
  const trial = (id, more) => run(id, { trigger: 'TEST', ...more });
  expect(commandsFor({ overlap: 'replace' }, [run('a', going), trial('t')])).toEqual({ t: 'wait' });
  expect(commandsFor({ overlap: 'replace' }, [trial('t', going), run('a')])).toEqual({ t: 'cancel', a: 'wait' });
  expect(commandsFor({ overlap: 'skip' }, [trial('t', going), run('a')])).toEqual({ a: 'wait' });
  expect(commandsFor({ overlap: 'skip' }, [trial('t'), run('a')])).toEqual({ a: 'begin', t: 'wait' });
});

test('only the newest 1,000 waiting slots are kept', () => {
  const waiting = Array.from({ length: 1001 }, (_, i) => run(`r${i}`));
  expect(commandsFor({ overlap: 'queue' }, waiting)).toMatchObject({ r0: 'drop', r1: 'begin', r2: 'wait' });
});

test('regular runs go before a backfill, and not beside it, unless overlap is allowed', () => {
  const line = [backfilled('x'), backfilled('y'), backfilled('z'), run('a')];
  expect(commandsFor({ overlap: 'queue' }, line)).toEqual({ a: 'begin', x: 'wait', y: 'wait', z: 'wait' });
  expect(commandsFor({ overlap: 'allow' }, line)).toEqual({ a: 'begin', x: 'begin', y: 'begin', z: 'wait' });
  expect(commandsFor({ overlap: 'skip' }, [backfilled('x', going), backfilled('y'), run('a')])).toEqual({
    a: 'wait',
    y: 'wait',
  });
});

test('a test or a backfill that waits for a person holds up no real run, and a real one that does holds up all', () => {
  const held = { state: 'BLOCKED', held: true };
  for (const overlap of ['queue', 'skip']) {
    expect(commandsFor({ overlap }, [backfilled('x', held), run('a')])).toEqual({ a: 'begin' });
    expect(commandsFor({ overlap }, [run('t', { ...held, trigger: 'TEST' }), run('a')])).toEqual({ a: 'begin' });
  }
  expect(commandsFor({ overlap: 'queue' }, [run('a', { state: 'BLOCKED' }), run('b'), backfilled('x')])).toEqual({
    b: 'wait',
    x: 'wait',
  });
});

test('a waiting run names the run ahead of it, and is not told the same again', () => {
  const line = [
    run('a', going),
    run('b', { reason: 'Waiting for run a to end.' }),
    run('c'),
    backfilled('x'),
    backfilled('y'),
  ];
  expect([...admit({ overlap: 'queue', missed: 'all' }, line)].map(([id, { reason }]) => `${id}: ${reason}`)).toEqual([
    'c: Waiting for run b to end.',
    'x: Waiting for run c to end.',
    'y: Waiting for earlier runs of its backfill.',
  ]);
});

test('no set of runs breaks overlap or parallelism, loses a backfill run, or leaves all waiting', () => {
  const candidate = fc.record({
    state: fc.constantFrom('QUEUED', 'QUEUED', 'RUNNING', 'CANCELLING'),
    backfill: fc.boolean(),
  });
  const job = fc.record({
    overlap: fc.constantFrom('queue', 'skip', 'replace'),
    missed: fc.constantFrom('all', 'latest', 'none'),
  });
  fc.assert(
    fc.property(job, fc.array(candidate, { minLength: 1, maxLength: 6 }), (job, line) => {
      const runs = line.map(({ state, backfill }, i) => (backfill ? backfilled : run)(`r${i}`, { state }));
      const verdict = commandsFor(job, runs);
      const begun = runs.filter(({ id }) => verdict[id] === 'begin');
      const active = [...runs.filter(({ state }) => state !== 'QUEUED'), ...begun];
      expect(active).not.toHaveLength(0);
      if (begun.some((run) => !run.backfillId)) expect(active).toHaveLength(1);
      if (begun.some((run) => run.backfillId))
        expect(active.length <= 2 && active.every((run) => run.backfillId)).toBe(true);
      for (const { id } of runs.filter((run) => run.backfillId))
        expect([undefined, 'begin', 'wait']).toContain(verdict[id]);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
