import { describe, expect, test } from 'vitest';
import { begin, chain, create, versionOf } from './world';

const JOBS = { child: versionOf(chain('x', 'y')), gated: versionOf({ gate: { gate: {} }, y: { needs: 'gate' } }) };
const parent = (task?: object, job?: object) =>
  begin({ p: { job: 'child', ...task }, next: { needs: 'p' } }, job, JOBS);

describe('a child run', () => {
  test("ends its parent's task in the same step, with its tasks' outputs", () => {
    const t = parent();
    t.child('p').succeed('x', { batch: 42 }).start('y');
    t.world.send(t.child('p').id, { type: 'report', task: 'y', attempt: 1, result: { ok: true, output: null } });
    expect(t.task('p')).toMatchObject({ state: 'SUCCESS', output: { x: { batch: 42 } } });
  });

  test("is resumed by a retry of its parent's task, and replaced by a rerun", () => {
    const t = parent({ retry: 1 });
    const child = t.child('p').succeed('x').fail('y');
    t.pass('10s');
    child.fail('y');
    t.use('retryTask', 'p');
    expect([child.succeed('y').attempts('x'), child.attempts('y'), t.ready]).toEqual([1, 3, ['next']]);
    expect(t.succeed('next').use('rerun').child('p').ready).toEqual(['x']);
    expect(t.world.runs.size).toBe(3);
  });

  test('that is repaired repairs its parent, unless that was cancelled', () => {
    const t = parent();
    t.child('p').succeed('x').fail('y');
    expect(t.task('p').reason).toBe('The child run of "child" did not succeed. "y" failed: It broke.');
    t.child('p').use('forceSuccess', 'y', { output: 1 });
    expect([t.picture, t.task('p').output]).toEqual(['RUNNING p:FORCED_SUCCESS next:QUEUED', { y: 1 }]);

    const cancelled = parent().use('cancel');
    cancelled.child('p').use('retryFailed').succeed('x').succeed('y');
    expect(cancelled.picture).toBe('CANCELLED p:CANCELLED next:CANCELLED');
    expect(cancelled.use('retryFailed').picture).toBe('RUNNING p:SUCCESS next:QUEUED');
  });

  test("that succeeds by force marks its parent's task, unless it is rerun before its siblings end", () => {
    const each = () => {
      const t = parent({ forEach: [1, 2] });
      t.child('p', 0).succeed('x').fail('y').use('forceSuccess', 'y');
      return t;
    };
    const [forced, redone] = [each(), each()];
    redone.child('p', 0).use('rerun').succeed('x').succeed('y');
    for (const t of [forced, redone]) t.child('p', 1).succeed('x').succeed('y');
    expect([forced.task('p').state, redone.task('p').state]).toEqual(['FORCED_SUCCESS', 'SUCCESS']);
  });

  test('is made for each item of a plain list of 10,000', () => {
    const t = parent({ forEach: Array.from({ length: 10_000 }, (_, n) => n), parallelism: 2 });
    expect(t.task('p').memory.children).toMatchObject({ total: 10_000, going: 2 });
  });

  test("is left as it is when its parent's task is forced", () => {
    const t = parent();
    t.child('p').fail('x');
    t.use('forceSuccess', 'p', { resume: true });
    expect(t.child('p').state).toBe('FAILED');
    t.child('p').use('retryFailed').succeed('x').succeed('y');
    expect(t.task('p').state).toBe('FORCED_SUCCESS');
  });

  test('is paused, resumed and cancelled with its parent, which waits for it to be gone', () => {
    const t = parent();
    expect(t.use('pause').child('p').state).toBe('PAUSED');
    const child = t.use('resume').child('p').start('x');
    expect([t.use('cancel').state, child.state]).toEqual(['CANCELLING', 'CANCELLING']);
    expect([child.fail('x').state, t.state]).toEqual(['CANCELLED', 'CANCELLED']);
    expect(child.notices.map(({ type }) => type)).toEqual(['ended']);
  });

  test('that is held stops the timeouts of every run above it, and they say so', () => {
    const jobs = { ...JOBS, middle: versionOf({ m: { job: 'gated' } }, { timeout: '1m' }) };
    const t = begin({ p: { job: 'middle', timeout: '1m' } }, { timeout: '2m' }, jobs).pass('1h');
    expect(t.run.head).toMatchObject({ state: 'RUNNING', reason: 'A child run of "p" is held for a person.' });
    t.child('p').child('m').use('approveTask', 'gate').pass('59s').succeed('y');
    expect(t.state).toBe('SUCCESS');
  });

  test("is cancelled by the timeout of its parent's task, which then fails", () => {
    const t = parent({ timeout: '1m' }).pass('1m');
    expect([t.child('p').state, t.task('p').state]).toEqual(['CANCELLED', 'FAILED']);
    expect(t.notices[0]).toMatchObject({ type: 'failed', timedOut: true });
  });

  describe('that fails while the rest of it goes on', () => {
    const jobs = { wide: versionOf({ x: {}, long: {} }), middle: versionOf({ m: { job: 'wide' } }) };
    const above = (task?: object) => begin({ p: { job: 'wide', ...task } }, {}, jobs);

    test('is told of by every run above it at once, and not again when they end', () => {
      const t = above({ job: 'middle' });
      const child = t.child('p').child('m').fail('x');
      const origin = { runId: child.id, task: 'x', attempt: 1 };
      expect([t.state, t.notices]).toMatchObject(['RUNNING', [{ type: 'failed', task: 'p', origin }]]);
      child.succeed('long');
      expect(t.notices.map(({ type }) => type)).toEqual(['failed', 'ended']);
    });

    test("is not its parent's failure while that has a retry left, or if it may fail", () => {
      const [patient, lenient] = [above({ retry: 1 }), above({ allowFailure: true })];
      for (const t of [patient, lenient]) t.child('p').fail('x');
      expect([patient.notices, lenient.notices]).toEqual([[], []]);
    });

    test('is told of again if it fails after a repair, and counts as repaired if it then succeeds', () => {
      const t = above({ job: 'middle' });
      const child = t.child('p').child('m').fail('x').use('retryTask', 'x').fail('x');
      child.use('retryTask', 'x').succeed('x').succeed('long');
      expect(t.notices).toMatchObject([{ type: 'failed' }, { type: 'failed' }, { type: 'ended', repaired: true }]);
    });
  });

  test('that times out is a timeout of its parent, unless another fails in another way', () => {
    const jobs = { slow: versionOf({ x: {} }, { timeout: '1m' }) };
    const each = () => begin({ p: { job: 'slow', forEach: '[1, 2]', parallelism: 1 } }, {}, jobs).pass('1m');
    const failures = (t: ReturnType<typeof each>) =>
      t.notices.flatMap((one) => (one.type === 'failed' ? one.timedOut : []));
    const [slow, broken] = [each().pass('1m'), each()];
    broken.child('p', 1).fail('x');
    expect([slow.state, failures(slow), failures(broken)]).toEqual(['FAILED', [true], [true, false]]);
  });

  test('is asked for again after a crash, and made only once', () => {
    const t = create({ p: { job: 'child' } }, {}, JOBS);
    t.world.send('main', { type: 'begin' });
    t.world.actions = [];
    expect(t.pass('4s').world.runs.size).toBe(1);
    expect(t.pass('1h').world.runs.size).toBe(2);
  });

  test('is retried only once for each attempt, however often it is asked', () => {
    const t = parent();
    t.child('p').fail('x');
    const child = t.use('retryTask', 'p').child('p').fail('x');
    expect(child.send({ type: 'startChild', attempt: 2 }).state).toBe('FAILED');
  });

  test('goes at most 10 deep', () => {
    const t = begin({ p: { job: 'itself' } });
    expect([t.state, t.world.runs.size]).toEqual(['FAILED', 11]);
    expect(t.world.notices[0]).toMatchObject({ reason: 'Child runs go at most 10 deep.' });
  });
});

describe('forEach', () => {
  const each = (items: unknown, parallelism = 2) =>
    begin(
      { list: {}, p: { needs: 'list', job: 'one', forEach: 'tasks.list.output', parallelism } },
      {},
      { one: versionOf({ x: {} }) },
    ).succeed('list', items as never);

  test('keeps to its parallelism, carries on past a failure, and retries only that', () => {
    const t = each(['a', 'b', 'c']);
    expect(t.world.runs.size).toBe(3);
    t.child('p', 1).fail('x');
    t.child('p', 2).succeed('x', 'C');
    t.child('p', 0).succeed('x', 'A');
    expect(t.task('p').reason).toBe('1 of 3 child runs of "one" did not succeed.');
    t.use('retryTask', 'p').child('p', 1).succeed('x', 'B');
    expect(t.task('p').output).toEqual([{ x: 'A' }, { x: 'B' }, { x: 'C' }]);
    expect([0, 1, 2].map((index) => t.child('p', index).attempts('x'))).toEqual([1, 2, 1]);
  });

  test('starts no child while the run is paused', () => {
    const t = each([1, 2], 1);
    t.child('p').start('x');
    t.use('pause').child('p').succeed('x');
    expect([t.world.runs.size, t.use('resume').world.runs.size]).toEqual([2, 3]);
  });

  test('succeeds on an empty list, and fails on anything but a list of at most 10,000', () => {
    expect(each([]).task('p')).toMatchObject({ state: 'SUCCESS', output: [] });
    expect(each('abc').task('p').reason).toContain('needs a list');
    expect(each(Array(10_001).fill(0)).task('p').reason).toContain('at most 10,000');
  });

  test('over 10,000 items stores only counts', () => {
    const t = each(Array(10_000).fill('an item'), 1);
    expect(JSON.stringify(t.task('p')).length).toBeLessThan(600);
    for (let index = 0; index < 10_000; index++) t.child('p', index).succeed('x');
    expect(t.state).toBe('SUCCESS');
  });
});
