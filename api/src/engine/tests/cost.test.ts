import { expect, test, vi } from 'vitest';
import { StepDraft } from '../draft';
import { step } from '../step';
import { begin, create, refusalOf, versionOf } from './world';

const tasks = (count, task) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`t${i}`, task]));
const params = { region: 'eu', list: Array.from({ length: 10_000 }, (_, i) => i) };

test('the conditions of one step share a budget, and the next step has a new one', () => {
  const costly = { if: 'params.list.all(n, n >= 0)' };
  const t = begin({ ...tasks(2000, costly), later: { ...costly, needs: 't0' } }, { params, onFailure: 'continue' });
  expect(t.ready.length).toBeGreaterThan(10);
  expect(t.ready.length).toBeLessThan(40);
  expect(t.run.tasks.get('t1999')).toMatchObject({ state: 'FAILED', reason: expect.stringContaining('same moment') });
  expect(t.succeed('t0').ready).toContain('later');
});

test('10,000 ordinary conditions fit in one step', () => {
  const t = begin(tasks(10_000, { if: 'params.region in ["eu", "us"] && run.trigger != "BACKFILL"' }), { params });
  expect(t.ready).toHaveLength(10_000);
});

test('a job with too much to compile in one step is refused', () => {
  expect(() => versionOf(tasks(200, { if: `"${'a'.repeat(9000)}" != ""` }))).toThrow('1,000,000 characters');
});

test('a step can be paused before each task of a large run and each expression, and changes nothing meanwhile', () => {
  function piecesOf(written: Record<string, object>) {
    const t = create(written);
    const pieces = [...step(t.run, { type: 'begin' }, 0)].length;
    expect(t.state).toBe('QUEUED');
    return pieces;
  }
  expect(piecesOf(tasks(5, {}))).toBe(0);
  expect(piecesOf(tasks(5, { if: 'false' }))).toBeGreaterThanOrEqual(5);
  expect(piecesOf(tasks(500, {}))).toBeGreaterThanOrEqual(500);
});

test.each([{ if: 'params.none.a == 1' }, { job: 'child', forEach: 'params.none.a' }])(
  'a chain of handlers that fail in one step does not walk the graph for each: %j',
  (failing) => {
    const handlers = Array.from({ length: 200 }, (_, i) => [
      `t${i + 1}`,
      { needs: `t${i}`, when: 'always', ...failing },
    ]);
    const t = begin(
      { t0: {}, other: {}, ...Object.fromEntries(handlers) },
      { params: { none: {} }, onFailure: 'stop' },
    );
    const walks = vi.spyOn(StepDraft.prototype, 'where');
    t.succeed('t0');
    expect(walks.mock.calls.length).toBeLessThan(10);
    walks.mockRestore();
    expect([t.state, t.task('other').state, t.task('t200').state]).toEqual(['FAILED', 'CANCELLED', 'FAILED']);
  },
);

test('a run keeps 64 MB of outputs for later tasks, and past that takes only those that nothing reads', () => {
  const output = { text: 'x'.repeat(1024 * 1024 - 11) };
  const reader = { needs: ['read'], if: 'tasks.read.output != null' };
  const t = begin({ ...tasks(64, {}), unread: {}, read: {}, broken: {}, reader }, { onFailure: 'continue' });
  for (let i = 0; i < 64; i++) t.fail(`t${i}`, output);
  expect(t.task('t63').output).toBe(output);
  expect(t.fail('broken', output).task('broken')).toMatchObject({ reason: 'It broke.', output: null });
  expect(t.succeed('read', output).task('read')).toMatchObject({
    state: 'FAILED',
    reason: expect.stringContaining('64 MB'),
  });
  expect(refusalOf(() => t.use('forceSuccess', 'read', { output }))).toMatch(/^LIMIT_EXCEEDED: .*64 MB/);
  expect(t.succeed('unread', output).task('unread').state).toBe('SUCCESS');
});
