import { describe, expect, test } from 'vitest';
import { retryDelay } from '../results';
import { newHead, restoreRun } from '../run';
import { scopeOf } from '../scope';
import { begin, chain, create, refusalOf, step } from './world';

describe('a graph', () => {
  test('runs each task once its needs have ended, and remembers nothing while all goes well', () => {
    const t = begin({ a: {}, b: { needs: 'a' }, c: { needs: 'a' }, d: { needs: ['b', 'c'] } });
    expect(t.ready).toEqual(['a']);
    expect(t.succeed('a').ready).toEqual(['b', 'c']);
    expect(t.succeed('b').ready).toEqual(['c']);
    expect(t.succeed('c').succeed('d').picture).toBe('SUCCESS a:SUCCESS b:SUCCESS c:SUCCESS d:SUCCESS');
    expect(t.notices).toMatchObject([{ type: 'ended', repaired: false }]);
    for (const { memory } of [t.run.head, ...t.run.tasks.values()]) expect(JSON.stringify(memory)).toBe('{}');
  });

  test.each([
    ['SUCCESS', 'QUEUED', 'SKIPPED'],
    ['FAILED', 'UPSTREAM_FAILED', 'QUEUED'],
    ['allowed', 'QUEUED', 'SKIPPED'],
    ['SKIPPED', 'SKIPPED', 'SKIPPED'],
  ])('after a need that is %s, a success task is %s and a failure task %s', (need, onSuccess, onFailure) => {
    const t = begin({
      a: { allowFailure: need === 'allowed', if: String(need !== 'SKIPPED') },
      success: { needs: 'a' },
      failure: { needs: 'a', when: 'failure' },
      always: { needs: 'a', when: 'always' },
    });
    if (need === 'SUCCESS') t.succeed('a');
    else if (need !== 'SKIPPED') t.fail('a');
    expect(['success', 'failure', 'always'].map((name) => t.task(name).state)).toEqual([
      onSuccess,
      onFailure,
      'QUEUED',
    ]);
  });

  test('a join after a branch runs', () => {
    const t = begin({
      a: {},
      big: { needs: 'a', if: 'tasks.a.output.n > 9' },
      small: { needs: 'a', if: 'tasks.a.output.n <= 9' },
      join: { needs: ['big', 'small'] },
    });
    t.succeed('a', { n: 3 }).succeed('small').succeed('join');
    expect(t.picture).toBe('SUCCESS a:SUCCESS big:SKIPPED small:SUCCESS join:SUCCESS');
    expect(t.task('big').reason).toContain('tasks.a.output.n > 9');
  });

  test('a failure lets other branches finish, and a handler does not turn the run green', () => {
    const t = begin({ ...chain('a', 'b', 'c'), other: {}, tell: { needs: 'c', when: 'failure' } }).fail('a');
    expect(t.notices).toMatchObject([{ type: 'failed', task: 'a', attempt: 1, reason: 'It broke.' }]);
    expect(t.task('c').reason).toBe('It comes after "a", which failed.');
    t.succeed('tell').fail('other');
    expect(t.run.head).toMatchObject({ state: 'FAILED', reason: '"a" and 1 more failed: It broke.' });
    expect(t.notices.map(({ type }) => type)).toEqual(['failed', 'ended']);
  });

  test('an allowed failure tells nobody, and expressions still see it', () => {
    const t = begin({ a: { allowFailure: true }, b: { needs: 'a', if: 'tasks.a.failed && !tasks.a.ok' } });
    expect(t.fail('a').succeed('b').picture).toBe('SUCCESS a:FAILED b:SUCCESS');
    expect(t.notices).toMatchObject([{ type: 'ended' }]);
  });

  test('a missing value fails the task by name', () => {
    const t = begin({ a: {}, b: { needs: 'a', if: 'tasks.a.output.rows > 0' } }).succeed('a', {});
    expect(t.task('b')).toMatchObject({ state: 'FAILED', reason: 'There is no value for tasks.a.output.rows.' });
  });

  test('a scope holds only the tasks that are named', () => {
    const t = begin(
      { ...chain('a', 'b'), c: { needs: 'b', env: { X: '${{ tasks.a.output }}' } } },
      { params: { p: 1 } },
    );
    expect(scopeOf(t.succeed('a', 7).succeed('b').run, 'c')).toEqual({
      params: { p: 1 },
      run: { id: 'main', trigger: 'MANUAL', scheduledFor: null, date: '2027-01-02', previousDate: '2027-01-01' },
      tasks: { a: { ok: true, failed: false, skipped: false, output: 7 } },
    });
  });
});

describe('an attempt', () => {
  test('is retried after a delay that backs off, and only the last failure is told', () => {
    const t = begin({ a: { retry: 2 } }).fail('a');
    expect(t.pass('9999ms').picture).toBe('RUNNING a:RETRY_WAIT');
    expect(t.pass('1ms').fail('a').pass('19s').ready).toEqual([]);
    expect(t.notices).toEqual([]);
    expect(t.pass('1s').fail('a').picture).toBe('FAILED a:FAILED');
    expect(t.notices).toMatchObject([{ type: 'failed', attempt: 3 }, { type: 'ended' }]);
  });

  test('never waits longer than maxDelay', () => {
    expect(retryDelay({ times: 2000, delay: 300_000, backoff: 2, maxDelay: 3_600_000 }, 1100)).toBe(3_600_000);
    expect(retryDelay({ times: 2000, delay: 0, backoff: 2, maxDelay: 3_600_000 }, 1100)).toBe(0);
  });

  test('fails on a false expect, keeps its output, and is retried', () => {
    const t = begin({ a: { expect: 'output.n > 0', retry: 1 } }).succeed('a', { n: 0 });
    expect(t.task('a')).toMatchObject({ state: 'RETRY_WAIT', output: { n: 0 }, attempt: { state: 'FAILED' } });
    expect(t.pass('10s').succeed('a', { n: 1 }).state).toBe('SUCCESS');
  });

  test('fails if its output cannot be stored', () => {
    const deep = JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`);
    const t = begin({ big: {}, deep: {}, fits: {} });
    t.succeed('big', 'é'.repeat(600_000))
      .succeed('deep', deep)
      .succeed('fits', 'x'.repeat(1024 * 1024 - 2));
    expect(t.picture).toBe('FAILED big:FAILED deep:FAILED fits:SUCCESS');
    expect(t.task('big')).toMatchObject({ output: null, reason: 'The output is over the limit of 1 MB.' });
    expect(t.task('deep').reason).toContain('nested too deeply');
  });

  test('whose worker misses the timeout is failed 30 s later, and its late report is refused', () => {
    const t = begin({ a: { timeout: '1m', retry: 1 }, b: { needs: 'a' } }).start('a');
    expect(t.pass('89s').task('a').state).toBe('RUNNING');
    expect(t.pass('1s').task('a').attempt).toMatchObject({ state: 'FAILED', reason: 'Timed out after 1m.' });
    expect(t.world.effects.at(-1)).toMatchObject({ type: 'stop', task: 'a', attempt: 1 });
    t.pass('10s').start('a');
    const late = { type: 'report', task: 'a', attempt: 1, result: { ok: true, output: null } } as const;
    expect(step(t.run, late, t.world.now)).toBeNull();
    expect(step(t.succeed('a').run, late, t.world.now)).toBeNull();
  });

  test('starts once', () => {
    const t = begin(chain('a', 'b')).start('a');
    for (const task of ['a', 'b', 'unknown']) expect(step(t.run, { type: 'start', task, workerId: 'w' }, 0)).toBeNull();
  });

  test('of a wait ends by itself, unless its timeout is shorter', () => {
    const t = begin({ a: { wait: '1h' }, b: { wait: '1h', timeout: '1m' } }).pass('59m');
    expect(t.picture).toBe('RUNNING a:RUNNING b:FAILED');
    expect(t.pass('1m').task('a').state).toBe('SUCCESS');
  });

  test('of a heartbeat ends by a ping, or fails when the grace is over', () => {
    const heartbeat = () => begin({}, { schedule: '@hourly', heartbeat: { grace: '5m' } });
    const [name = ''] = heartbeat().run.graph.nodes.keys();
    expect(heartbeat().task(name)).toMatchObject({ state: 'RUNNING', readyAt: null, attempt: { workerId: null } });
    expect(heartbeat().pass('4m').succeed(name).state).toBe('SUCCESS');
    expect(heartbeat().pass('5m').task(name)).toMatchObject({ state: 'FAILED', reason: 'No ping came within 5m.' });
  });
});

describe('a run that has not begun', () => {
  test('says what it waits for, also after a pause, and does not begin while paused', () => {
    const t = create({ a: {} }).send({ type: 'wait', waitsFor: 'upstream', reason: 'Waits for load.' });
    expect(t.use('pause').send({ type: 'begin' }).picture).toBe('PAUSED a:PENDING');
    expect(t.use('resume').run.head).toMatchObject({ state: 'QUEUED', reason: 'Waits for load.', startedAt: null });
    expect(t.send({ type: 'begin' }).run.head).toMatchObject({ state: 'RUNNING', reason: null, waitsFor: null });
  });

  test('can be retried after it was dropped as failed', () => {
    const t = create(chain('a', 'b')).send({ type: 'drop', state: 'FAILED', reason: 'load never succeeded.' });
    expect(t.notices).toMatchObject([{ type: 'failed', task: null }, { type: 'ended' }]);
    expect(t.use('retryFailed').picture).toBe('RUNNING a:QUEUED b:PENDING');
  });

  test('heeds a skip once it begins', () => {
    const t = create({ a: {}, b: { needs: 'a', when: 'always' } }).use('skipTask', 'a');
    expect(t.picture).toBe('QUEUED a:SKIPPED b:PENDING');
    expect(t.send({ type: 'begin' }).ready).toEqual(['b']);
  });

  test('is cancelled at once, and cannot be dropped after that', () => {
    const t = create({ a: {} }).use('cancel').send({ type: 'drop', state: 'SKIPPED', reason: 'Too late.' });
    expect(t.picture).toBe('CANCELLED a:CANCELLED');
    expect(refusalOf(() => t.use('cancel'))).toMatch(/^CONFLICT.*retryFailed or rerun/);
  });
});

describe('a job of 10,000 tasks', () => {
  const names = Array.from({ length: 10_000 }, (_, i) => `t${i}`);

  test('in a chain fails, is forced and finishes, and each step in between reads only a few tasks', () => {
    const t = begin(chain(...names)).fail('t0');
    expect(t.task('t9999').state).toBe('UPSTREAM_FAILED');
    t.use('forceSuccess', 't0', { resume: true });
    let reads = 0;
    const { tasks } = t.run;
    tasks.get = (name) => {
      reads++;
      return Map.prototype.get.call(tasks, name);
    };
    for (const name of names.slice(1)) t.succeed(name);
    expect(t.state).toBe('SUCCESS');
    expect(reads / names.length).toBeLessThan(40);
    const backwards = restoreRun(t.run.job, newHead(t.run.head), [...tasks.values()].reverse());
    expect(backwards.counts).toEqual(t.run.counts);
  });

  test('of handlers in a chain all run again after a retry', () => {
    const handlers = Object.entries(chain(...names)).map(([name, task]) => [name, { ...task, when: 'always' }]);
    const t = begin(Object.fromEntries(handlers)).fail('t0');
    for (const name of names.slice(1)) t.succeed(name);
    t.use('retryTask', 't0');
    for (const name of names) t.succeed(name);
    expect([t.state, t.attempts('t9999')]).toEqual(['SUCCESS', 2]);
  });
});
