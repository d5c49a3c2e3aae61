import { describe, expect, test } from 'vitest';
import { endpoint } from '../../doubles/sites';
import { switchboard } from '../../doubles/switchboard';
import { testBelfry } from '../../harness/belfry';
import { pictureOf, preview, use } from '../../harness/controls';
import { addMember } from '../../harness/people';
import { until } from '../../harness/until';

const belfry = await testBelfry({ frozenAt: '2027-06-01T12:00Z' });

async function started(tasks: object, job: object = {}) {
  const ws = await belfry.workspace();
  await ws.saveJob({ name: 'job', ...job, tasks });
  const id = await ws.startRun('job');
  return { ws, id, reaches: async (state: string) => pictureOf(await ws.waitForRun(id, state)) };
}

describe('forced success', () => {
  test('reopens the tasks behind it also for a server that remembers them as given up', async () => {
    const { task, calls } = await switchboard('a');
    const { ws, id, reaches } = await started({
      a: task('a'),
      gate: { needs: 'a', gate: {} },
      b: task('b', { needs: 'gate' }),
      c: task('c', { needs: 'b' }),
    });
    await reaches('FAILED');
    const other = await belfry.another();
    await use(ws.at(other), 'forceSuccess', id, { task: 'a', resume: true });
    await other.stop();
    expect(await reaches('BLOCKED')).toBe('BLOCKED a:FORCED_SUCCESS:1 gate:BLOCKED:0 b:PENDING:0 c:PENDING:0');
    await use(ws, 'approveTask', id, { task: 'gate' });
    await reaches('SUCCESS');
    expect(calls()).toEqual(['a', 'b', 'c']);
  });

  test('in a finished run waits for the resume, hands on its output, and is kept with who and why', async () => {
    const { task } = await switchboard('b');
    const { ws, id, reaches } = await started({
      a: task('a'),
      b: task('b', { needs: 'a' }),
      c: task('c', { needs: 'b' }, { rows: '${{ tasks.b.output.rows }}' }),
    });
    await reaches('FAILED');
    const ana = await addMember(belfry, ws, 'OPERATOR');
    const force = { task: 'b', output: { rows: 7 }, reason: 'Loaded by hand' };
    expect(await preview(ana, 'FORCE_SUCCESS', id, { ...force, resume: true })).toEqual({
      runState: 'RUNNING',
      tasks: [
        { name: 'b', from: 'FAILED', to: 'FORCED_SUCCESS', starts: false },
        { name: 'c', from: 'UPSTREAM_FAILED', to: 'QUEUED', starts: true },
      ],
    });
    await use(ana, 'forceSuccess', id, force);
    expect(pictureOf(await ws.run(id))).toBe('FAILED a:SUCCESS:1 b:FORCED_SUCCESS:1 c:UPSTREAM_FAILED:0');
    expect((await ws.run(id, 'controls')).controls).toContain('RESUME_FROM_FORCED_SUCCESS');

    await use(ana, 'resumeFromForcedSuccess', id);
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:1 b:FORCED_SUCCESS:1 c:SUCCESS:1');
    const fields = `interventions { action } c: task(name: "c") { output }
      b: task(name: "b") { attempts { state } interventions { at actor reason } }`;
    expect(await ws.run(id, fields)).toMatchObject({
      interventions: [{ action: 'forceSuccess' }, { action: 'resumeFromForcedSuccess' }],
      b: {
        attempts: [{ state: 'FAILED' }],
        interventions: [{ at: new Date(belfry.clock.now()).toISOString(), actor: ana.email, reason: 'Loaded by hand' }],
      },
      c: { output: { body: { rows: 7 } } },
    });
    const { taskStateCounts } = await ws.read('taskStateCounts { state count }');
    expect(taskStateCounts.filter(({ count }: { count: number }) => count > 0)).toEqual([
      { state: 'SUCCESS', count: 2 },
      { state: 'FORCED_SUCCESS', count: 1 },
    ]);
  });

  test('of one of two failures runs only its own branch', async () => {
    const { task, broken } = await switchboard('b', 'd');
    const { ws, id, reaches } = await started({
      a: task('a'),
      b: task('b', { needs: 'a' }),
      c: task('c', { needs: 'b' }),
      d: task('d', { needs: 'a' }),
      e: task('e', { needs: 'd' }),
    });
    await reaches('FAILED');
    await use(ws, 'forceSuccess', id, { task: 'b', resume: true });
    expect(await reaches('FAILED')).toBe(
      'FAILED a:SUCCESS:1 b:FORCED_SUCCESS:1 c:SUCCESS:1 d:FAILED:1 e:UPSTREAM_FAILED:0',
    );
    await expect(use(ws, 'resumeFromForcedSuccess', id)).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('retryFailed or rerun'),
    });
    broken.clear();
    await use(ws, 'retryFailed', id);
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:1 b:FORCED_SUCCESS:1 c:SUCCESS:1 d:SUCCESS:2 e:SUCCESS:1');
  });

  test('beside a long task starts the dependent at once, once', async () => {
    const [{ task, calls }, slow] = await Promise.all([switchboard('b'), endpoint()]);
    const { ws, id, reaches } = await started({
      b: task('b'),
      c: task('c', { needs: 'b' }),
      d: { http: { url: `${slow.url}/held/d` } },
    });
    await ws.waitForTask(id, 'b', 'FAILED');
    await use(ws, 'forceSuccess', id, { task: 'b' });
    expect(pictureOf(await ws.waitForTask(id, 'c', 'SUCCESS'))).toBe(
      'RUNNING b:FORCED_SUCCESS:1 c:SUCCESS:1 d:RUNNING:1',
    );
    await until(() => slow.isHolding('/held/d'));
    slow.release('/held/d');
    await reaches('SUCCESS');
    expect([calls(), slow.calls]).toEqual([['b', 'c'], ['/held/d']]);
  });

  test('of the last task, here in a wait for its retry, is the only step to SUCCESS', async () => {
    const { task, calls } = await switchboard('a');
    const { ws, id } = await started({ a: task('a', { retry: 1 }) });
    await ws.waitForTask(id, 'a', 'RETRY_WAIT');
    expect(Date.parse((await ws.run(id, 'tasks { retryAt }')).tasks[0].retryAt)).toBe(belfry.clock.now() + 10_000);
    expect((await use(ws, 'forceSuccess', id, { task: 'a' })).state).toBe('SUCCESS');
    await belfry.advance('1m');
    expect(calls()).toEqual(['a']);
  });

  test('of the cause of a stop runs the cancelled sibling again', async () => {
    const [{ task }, slow] = await Promise.all([switchboard('b'), endpoint()]);
    const { ws, id, reaches } = await started(
      { b: task('b'), sibling: { http: { url: `${slow.url}/held/sibling` } } },
      { onFailure: 'stop' },
    );
    expect(await reaches('FAILED')).toBe('FAILED b:FAILED:1 sibling:CANCELLED:1');
    await use(ws, 'forceSuccess', id, { task: 'b', resume: true });
    await until(async () => {
      slow.release('/held/sibling');
      return (await ws.run(id)).state === 'SUCCESS';
    });
    expect(pictureOf(await ws.run(id))).toBe('SUCCESS b:FORCED_SUCCESS:1 sibling:SUCCESS:2');
  });
});

describe('a retry', () => {
  test('gives three more attempts to a task with two retries, and its handler runs both times', async () => {
    const { task } = await switchboard('a');
    const { ws, id, reaches } = await started({
      a: task('a', { retry: { times: 2, delay: '0s' } }),
      tell: task('tell', { needs: 'a', when: 'failure' }),
    });
    expect(await reaches('FAILED')).toBe('FAILED a:FAILED:3 tell:SUCCESS:1');
    await use(ws, 'retryTask', id, { task: 'a' });
    expect(await reaches('FAILED')).toBe('FAILED a:FAILED:6 tell:SUCCESS:2');
  });

  test('keeps the version that the run began with, unless it asks for the latest', async () => {
    const { task } = await switchboard('b');
    const { ws, id, reaches } = await started({ a: { gate: {} }, b: task('b', { needs: 'a' }) });
    await ws.saveJob({
      name: 'job',
      tasks: { a: { gate: {} }, b: task('fixed', { needs: 'a' }), c: task('c', { needs: 'b' }) },
    });
    await use(ws, 'approveTask', id, { task: 'a' });
    await reaches('FAILED');
    await use(ws, 'retryFailed', id);
    expect(await reaches('FAILED')).toBe('FAILED a:SUCCESS:0 b:FAILED:2');
    const { tasks } = await preview(ws, 'RETRY_FAILED', id, { useLatestVersion: true });
    expect(tasks).toMatchObject([
      { name: 'b', starts: true },
      { name: 'c', from: null, to: 'PENDING' },
    ]);
    expect((await use(ws, 'retryFailed', id, { useLatestVersion: true })).jobVersion).toBe(2);
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:0 b:SUCCESS:3 c:SUCCESS:1');
    await belfry.restart();
    await use(ws, 'rerun', id, { fromTask: 'c' });
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:0 b:SUCCESS:3 c:SUCCESS:2');
  });

  test('on the latest version reaches a server that remembers the old one, with the tasks that it dropped', async () => {
    const { task, calls } = await switchboard('a');
    const common = { gate: { needs: 'a', gate: {} }, b: task('b', { needs: 'gate' }) };
    const dropped = task('dropped', { needs: 'b' });
    const { ws, id, reaches } = await started({ a: task('a'), ...common, dropped });
    await reaches('FAILED');
    const other = await belfry.another();
    await ws.at(other).saveJob({ name: 'job', tasks: { a: { wait: '0s' }, ...common } });
    await use(ws.at(other), 'retryFailed', id, { useLatestVersion: true });
    await reaches('BLOCKED');
    await other.stop();
    await use(ws, 'approveTask', id, { task: 'gate' });
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:2 gate:SUCCESS:0 b:SUCCESS:1');
    await ws.saveJob({ name: 'job', tasks: { a: { wait: '0s' }, ...common, dropped } });
    await use(ws, 'rerun', id, { fromTask: 'b', useLatestVersion: true });
    expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:2 gate:SUCCESS:0 b:SUCCESS:2 dropped:SUCCESS:1');
    expect(calls()).toEqual(['a', 'b', 'b', 'dropped']);
  });
});

describe('a gate', () => {
  async function gated(gate: object, more?: object) {
    const { task, calls } = await switchboard();
    return { calls, ...(await started({ gate: { gate, ...more }, publish: task('publish', { needs: 'gate' }) })) };
  }

  test('survives a restart, and once approved is not rejected by its timeout', async () => {
    const { ws, id, reaches } = await gated({ message: 'Publish ${{ run.date }}?', timeout: '60s' });
    const expiresAt = new Date(belfry.clock.now() + 60_000).toISOString();
    await belfry.restart();
    await belfry.advance('10s');
    expect((await ws.run(id, 'tasks { hold { after message expiresAt } }')).tasks).toEqual([
      { hold: { after: 'GATE', message: 'Publish 2027-06-01?', expiresAt } },
      { hold: null },
    ]);
    await use(ws, 'approveTask', id, { task: 'gate' });
    await reaches('SUCCESS');
    await belfry.advance('110s');
    expect(pictureOf(await ws.run(id))).toBe('SUCCESS gate:SUCCESS:0 publish:SUCCESS:1');
  });

  test('that nobody answers is rejected by its timeout', async () => {
    const { reaches } = await gated({ timeout: '60s' });
    await belfry.advance('60s');
    expect(await reaches('FAILED')).toBe('FAILED gate:FAILED:0 publish:UPSTREAM_FAILED:0');
  });

  test('whose if is false lets publishing run', async () => {
    expect(await (await gated({}, { if: 'false' })).reaches('SUCCESS')).toBe(
      'SUCCESS gate:SKIPPED:0 publish:SUCCESS:1',
    );
  });

  test('of a cancelled run can no longer be approved', async () => {
    const { ws, id, calls } = await gated({});
    expect((await use(ws, 'cancelRun', id, { reason: 'Wrong day' })).state).toBe('CANCELLED');
    await expect(use(ws, 'approveTask', id, { task: 'gate' })).rejects.toMatchObject({ code: 'CONFLICT' });
    expect(calls()).toEqual([]);
  });

  test('is decided by only one of two people at two servers', async () => {
    const { ws, id } = await gated({});
    const other = await belfry.another();
    const decision = { task: 'gate', expectedState: 'BLOCKED' };
    const answers = await Promise.allSettled([
      use(ws, 'approveTask', id, decision),
      use(ws.at(other), 'rejectTask', id, decision),
    ]);
    expect(answers.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'CONFLICT' } }]);
    expect((await ws.run(id, 'interventions { action }')).interventions).toHaveLength(1);
    await ws.waitForRun(id, 'SUCCESS', 'FAILED');
    await other.stop();
  });

  test('is approved by a viewer whom it names, who can do nothing else, and not by an admin whom it does not', async () => {
    const ws = await belfry.workspace();
    const [named, other] = [await addMember(belfry, ws, 'VIEWER'), await addMember(belfry, ws, 'VIEWER')];
    await ws.saveJob({ name: 'job', tasks: { named: { gate: { approvers: [named.email] } }, open: { gate: {} } } });
    const id = await ws.startRun('job');
    const seen = await named.gql(
      `query ($workspace: String!) { workspace(slug: $workspace) { run(id: "${id}") { allowedControls tasks { allowedControls } } } }`,
    );
    expect(seen.workspace.run).toEqual({
      allowedControls: [],
      tasks: [{ allowedControls: ['APPROVE_TASK', 'REJECT_TASK'] }, { allowedControls: [] }],
    });
    for (const refused of [
      () => use(ws, 'approveTask', id, { task: 'named' }),
      () => use(other, 'approveTask', id, { task: 'named' }),
      () => use(named, 'approveTask', id, { task: 'open' }),
      () => use(named, 'cancelRun', id),
    ]) {
      await expect(refused()).rejects.toMatchObject({ code: 'FORBIDDEN' });
    }
    await use(named, 'approveTask', id, { task: 'named', reason: 'Checked' });
    expect((await ws.run(id)).tasks[0].output).toEqual({ by: named.email, reason: 'Checked' });
  });
});

test('a paused run starts nothing, its timeout stands still, and a cancel ends its wait', async () => {
  const { ws, id, reaches } = await started({ a: { wait: '1m' }, b: { needs: 'a', wait: '1h' } }, { timeout: '5m' });
  await use(ws, 'pauseRun', id);
  await belfry.advance('10m');
  expect(pictureOf(await ws.run(id))).toBe('PAUSED a:SUCCESS:1 b:QUEUED:0');
  await use(ws, 'resumeRun', id);
  await belfry.advance('4m');
  await use(ws, 'cancelRun', id);
  expect(await reaches('CANCELLED')).toBe('CANCELLED a:SUCCESS:1 b:CANCELLED:1');
  await use(ws, 'retryFailed', id);
  await belfry.advance('5m');
  expect(await ws.waitForRun(id, 'FAILED')).toMatchObject({ reason: 'The run timed out after 5m.' });
  await use(ws, 'skipTask', id, { task: 'b' });
  expect(await reaches('SUCCESS')).toBe('SUCCESS a:SUCCESS:1 b:SKIPPED:2');
});

test('a control that is wrong is refused by name, and leaves no trace', async () => {
  const { task } = await switchboard('a');
  const { ws, id, reaches } = await started({ a: task('a') });
  const before = await reaches('FAILED');
  const stranger = await belfry.workspace();
  const refusals: [string, () => Promise<unknown>][] = [
    ['NOT_FOUND', () => use(ws, 'retryFailed', 'not-an-id')],
    ['NOT_FOUND', () => use(stranger, 'retryFailed', id)],
    ['NOT_FOUND', () => preview(stranger, 'RETRY_FAILED', id)],
    ['NOT_FOUND', () => use(ws, 'retryTask', id, { task: 'z' })],
    ['BAD_USER_INPUT', () => preview(ws, 'RETRY_TASK', id)],
    ['BAD_USER_INPUT', () => use(ws, 'retryFailed', id, { reason: 'x'.repeat(2001) })],
    ['LIMIT_EXCEEDED', () => use(ws, 'forceSuccess', id, { task: 'a', output: 'x'.repeat(2 ** 20) })],
    ['CONFLICT', () => use(ws, 'pauseRun', id)],
  ];
  for (const [code, act] of refusals) await expect(act()).rejects.toMatchObject({ code });
  await ws.gql('mutation ($workspace: String!) { deleteJob(workspace: $workspace, job: "job") }');
  await expect(use(ws, 'retryFailed', id)).rejects.toThrow('has been deleted');
  expect(await ws.run(id, 'controls tasks { controls } interventions { action }')).toEqual({
    controls: [],
    tasks: [{ controls: [] }],
    interventions: [],
  });
  expect(pictureOf(await ws.run(id))).toBe(before);
});
