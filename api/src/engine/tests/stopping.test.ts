import { describe, expect, test } from 'vitest';
import { ANA, begin, chain, refusalOf } from './world';

describe('onFailure: stop', () => {
  const stopped = () =>
    begin(
      {
        a: { retry: 1 },
        next: { needs: 'a' },
        sibling: {},
        later: { needs: 'sibling' },
        tidy: { needs: ['next', 'later'], when: 'always' },
      },
      { onFailure: 'stop' },
    )
      .start('sibling')
      .fail('a')
      .pass('10s')
      .fail('a');

  test('acts once retries are spent, and handlers wait for the stopped work to be gone', () => {
    const t = stopped();
    expect(t.picture).toBe('RUNNING a:FAILED next:UPSTREAM_FAILED sibling:RUNNING later:CANCELLED tidy:PENDING');
    expect(t.world.effects.filter(({ type }) => type === 'stop')).toMatchObject([{ task: 'sibling', attempt: 1 }]);
    expect(t.fail('sibling').task('sibling')).toMatchObject({
      state: 'CANCELLED',
      reason: 'Stopped because "a" failed.',
    });
    expect(t.succeed('tidy').state).toBe('FAILED');
  });

  test.each(['forceSuccess', 'retryTask', 'skipTask'] as const)('is undone by %s on the cause', (control) => {
    const t = stopped().fail('sibling').succeed('tidy').use(control, 'a', { resume: true });
    expect(t.ready).toContain('sibling');
    while (t.ready[0]) t.succeed(t.ready[0]);
    expect([t.state, t.attempts('sibling'), t.attempts('tidy')]).toEqual(['SUCCESS', 2, 2]);
  });

  test('reopens a task that was still being stopped when the cause was repaired', () => {
    const t = stopped().use('forceSuccess', 'a');
    expect(t.fail('sibling').ready).toEqual(['next', 'sibling']);
  });

  test('keeps the success of a task that finished before it could be stopped', () => {
    expect(stopped().succeed('sibling').use('forceSuccess', 'a').ready).toEqual(['next', 'later']);
  });

  test('acts again if the cause fails again', () => {
    const t = begin({ a: {}, b: {} }, { onFailure: 'stop' }).fail('a').use('retryTask', 'a');
    expect(t.fail('a').picture).toBe('FAILED a:FAILED b:CANCELLED');
  });

  test('lets a cancelled task be retried by itself', () => {
    const t = begin({ a: {}, b: {} }, { onFailure: 'stop' }).fail('a').use('retryTask', 'b');
    expect(t.succeed('b').picture).toBe('FAILED a:FAILED b:SUCCESS');
  });
});

describe("a run's timeout", () => {
  const timed = (tasks: Record<string, object>) => begin(tasks, { timeout: '10m' });

  test('fails it, acting as stop', () => {
    const t = timed({ ...chain('a', 'b'), tidy: { needs: 'b', when: 'failure' } }).start('a');
    t.pass('10m').fail('a').succeed('tidy');
    expect(t.picture).toBe('FAILED a:CANCELLED b:CANCELLED tidy:SUCCESS');
    expect(t.run.head.reason).toBe('The run timed out after 10m.');
    expect(t.notices).toMatchObject([{ type: 'failed', task: null, timedOut: true }, { type: 'ended' }]);
  });

  test('does not count time spent paused or held', () => {
    const t = timed({ a: { block: 'on-success' }, b: {} });
    t.pass('3m').use('pause').pass('1h').use('resume').pass('3m').succeed('a').pass('1h').use('approveTask', 'a');
    expect(t.pass('3m59s').state).toBe('RUNNING');
    expect(t.pass('1s').state).toBe('FAILED');
  });

  test('starts afresh with a repair', () => {
    const t = timed({ a: {} }).pass('1h').use('retryFailed');
    expect(t.pass('9m').succeed('a').state).toBe('SUCCESS');
  });

  test('spares a run whose last task was due first, however late the wake-up', () => {
    const t = timed({ a: { wait: '1m' } });
    t.world.jumpTo(3_600_000);
    expect(t.state).toBe('SUCCESS');
  });
});

describe('pausing', () => {
  test('lets running tasks finish and starts nothing until the resume', () => {
    const t = begin({ ...chain('a', 'b'), c: {} })
      .start('a')
      .use('pause', undefined, { reason: 'deploy' });
    expect([t.succeed('a').ready, t.run.head.reason]).toEqual([[], 'Paused by ana@example.com: deploy']);
    expect(refusalOf(() => t.use('pause'))).toMatch(/^CONFLICT.*resumeRun or cancelRun/);
    expect(t.use('resume').ready).toEqual(['b', 'c']);
  });

  test('does not keep a run whose last task has finished', () => {
    expect(begin({ a: {} }).start('a').use('pause').succeed('a').state).toBe('SUCCESS');
  });
});

describe('cancelling', () => {
  const cancelled = () =>
    begin({ a: { retry: 3 }, nap: { wait: '1h' }, tidy: { needs: 'a', when: 'failure' } })
      .start('a')
      .use('cancel');

  test('lasts until the work is gone, with no retry and no failure handler', () => {
    const t = cancelled();
    expect(t.picture).toBe('CANCELLING a:RUNNING nap:CANCELLED tidy:CANCELLED');
    expect(t.task('a').attempt).toMatchObject({ state: 'RUNNING', reason: 'Cancelled by ana@example.com.' });
    expect(refusalOf(() => t.use('retryTask', 'nap'))).toMatch(/^CONFLICT: The run is CANCELLING/);
    expect(t.fail('a').picture).toBe('CANCELLED a:CANCELLED nap:CANCELLED tidy:CANCELLED');
    expect(t.notices).toMatchObject([{ type: 'cancelled', by: ANA }, { type: 'ended' }]);
  });

  test("keeps its reason's code until the run is reopened", () => {
    const t = begin({ a: {} }).start('a').send({ type: 'cancel', reason: 'Any words.', reasonCode: 'replaced' });
    expect(t.fail('a').run.head).toMatchObject({ state: 'CANCELLED', reasonCode: 'replaced' });
    expect(t.use('retryFailed').run.head.reasonCode).toBeNull();
  });

  test('takes 60 s at most, and then frees the slot', () => {
    const t = cancelled().pass('59s');
    expect(t.state).toBe('CANCELLING');
    expect([t.pass('1s').state, t.task('a').attempt?.state]).toEqual(['CANCELLED', 'CANCELLED']);
  });

  test('releases a gate, which can then no longer be approved', () => {
    const t = begin({ gate: { gate: {} }, a: { needs: 'gate' } }).send({ type: 'cancel' });
    expect(t.notices.map(({ type }) => type)).toEqual(['held', 'released', 'ended']);
    expect(refusalOf(() => t.use('approveTask', 'gate'))).toMatch(/^CONFLICT/);
  });

  test('leaves forcing open only for what was running', () => {
    const t = cancelled().fail('a');
    expect(refusalOf(() => t.use('forceSuccess', 'tidy'))).toMatch(/^CONFLICT/);
    expect(t.use('forceSuccess', 'nap').picture).toBe('CANCELLED a:CANCELLED nap:FORCED_SUCCESS tidy:CANCELLED');
    expect(t.use('forceSuccess', 'a', { resume: true }).state).toBe('SUCCESS');
  });
});
