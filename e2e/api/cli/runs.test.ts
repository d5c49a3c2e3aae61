import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addressOf, relay } from '../../doubles/relay';
import { serve } from '../../doubles/sites';
import { testBelfry } from '../../harness/belfry';
import { cliFor } from '../../harness/cli';
import { until } from '../../harness/until';

const belfry = await testBelfry();
const ws = await belfry.workspace();
const cli = cliFor(belfry.url, ws);

test('login keeps a token privately, and sends it to no other server', async () => {
  const fresh = cliFor(belfry.url);
  const login = (token: string) => {
    const { child, ended } = fresh.start('login', `${belfry.url}/jobs?w=main`);
    child.stdin.end(`${token}\r\n`);
    return ended;
  };
  expect(await login('not-a-token')).toMatchObject({ code: 1, stdout: '' });
  expect((await fresh.run('runs')).stderr).toContain('belfry login');
  const { stdout } = await login(ws.token);
  expect(stdout).toContain(`"${ws.slug}" at ${belfry.url} as ADMIN`);
  expect(statSync(/is in (.*)\.\n/.exec(stdout)[1]).mode & 0o077).toBe(0);
  expect(await fresh.json('runs')).toEqual([]);

  const other = await serve((_, response) => response.end('<html>'));
  expect((await fresh.run('runs', '--url', other)).stderr).toContain(`belfry login ${other}`);
  expect((await fresh.run('runs', '--url', other, '--token', 'x')).stderr).toContain('does not answer as Belfry does');
});

test("run --wait shows progress and gives the run's result, and params keep the types of their defaults", async () => {
  const shell = 'echo "code is $CODE"; exit $CODE';
  await ws.saveJob({
    name: 'exits',
    params: { code: 0, id: 'none' },
    tasks: { only: { shell, env: { CODE: '${{ params.code }}' } } },
  });
  const good = await cli.json('run', 'exits', '--wait', '-p', 'id=007');
  expect(good).toMatchObject({ state: 'SUCCESS', tasks: [{ name: 'only', state: 'SUCCESS' }] });
  const bad = await cli.run('run', 'exits', '--wait', '-p', 'code=5');
  expect(bad).toMatchObject({ code: 2, stdout: expect.stringMatching(/^\S{36} FAILED\n$/) });
  expect(bad.stderr).toMatch(/FAILED +only .*exited with code 5.*code is 5/s);
  expect((await ws.run(good.id)).params).toEqual({ code: 0, id: '007' });
  expect((await cli.run('run', 'exits', '-p', 'code=five')).stderr).toContain('like its default, 0');

  const table = (await cli.run('runs', 'exits', '--state', 'failed')).stdout.trimEnd().split('\n');
  expect(table.map((line) => line.split(/ +/).slice(0, 3))).toEqual([
    ['RUN', 'STATE', 'JOB'],
    [bad.stdout.slice(0, 36), 'FAILED', 'exits'],
  ]);
  expect((await cli.run('runs', '--state', 'failed,broken')).stderr).toMatch(/^--state: .*"BROKEN".* queued, running/);
});

test('a long id keeps its digits in a param and in a forced output', async () => {
  await ws.saveJob({ name: 'ids', params: { id: 0 }, tasks: { only: { shell: 'false' } } });
  const { id } = await cli.json('run', 'ids', '--wait', '-p', 'id=9007199254740993');
  expect((await ws.run(id)).params).toEqual({ id: '9007199254740993' });
  const { tasks } = await cli.json('force', id, 'only', '--wait', '--output', '{"id": 9007199254740993}');
  expect(tasks[0].output).toEqual({ id: '9007199254740993' });
});

test('run --wait and logs -f go on through a broken connection, and repeat nothing', async () => {
  const path = await relay(addressOf(belfry.url));
  const remote = cliFor(`http://127.0.0.1:${path.port}`, ws);
  const step = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done; echo ${name}`;
  await ws.saveJob({
    name: 'slow',
    tasks: { only: { cwd: remote.cwd, shell: `echo first; ${step('second')}; ${step('last')}` } },
  });
  const waiting = remote.start('run', 'slow', '--wait');
  await until(() => waiting.output.stderr.includes('RUNNING'));
  const following = remote.start('logs', 'slow', '-f');
  await following.printed(/first/);
  remote.write({ second: '' });
  await following.printed(/second/);
  path.cut();
  remote.write({ last: '' });
  await until(() => following.output.stderr.includes('trying again'));
  path.mend();
  expect(await following.ended).toMatchObject({ code: 0, stdout: 'first\nsecond\nlast\n' });
  const { code, stderr } = await waiting.ended;
  expect([code, stderr.match(/^\w+(?= +only)/gm)]).toEqual([0, ['RUNNING', 'SUCCESS']]);
});

test('a run is retried, forced on and approved, and another is cancelled', async () => {
  await ws.saveJob(`name: repair
tasks:
  load: { shell: "echo try $BELFRY_ATTEMPT; false" }
  check: { needs: load, gate: {} }
  use: { needs: check, shell: 'echo $ROWS', env: { ROWS: "\${{ tasks.load.output.rows }}" } }`);
  const { id } = await cli.json('run', 'repair', '--wait');
  expect((await cli.run('retry', id, '--wait')).code).toBe(2);
  expect((await cli.run('logs', id)).stdout).toBe('try 2\n');
  expect((await cli.json('force', id, 'load', '--output', '{"rows": 12}', '--reason', 'by hand')).state).toBe(
    'BLOCKED',
  );
  expect((await cli.run('approve', id, '--wait')).code).toBe(0);
  expect((await cli.run('logs', id, 'use')).stdout).toBe('12\n');
  expect(await cli.run('cancel', id)).toMatchObject({ code: 1, stdout: '' });

  await ws.saveJob({ name: 'held', tasks: { hold: { gate: {} } } });
  expect((await cli.run('cancel', await ws.startRun('held'), '--wait')).code).toBe(3);
});

test('backfill creates a run for each day', async () => {
  await ws.saveJob({ name: 'daily', tasks: { only: { wait: '1ms' } } });
  expect(await cli.json('backfill', 'daily', '--from', '2020-02-27', '--to', '2020-03-01')).toMatchObject({ runs: 4 });
});

test('ack and silence reach the incidents and silences of a job', async () => {
  await ws.saveJob({ name: 'noisy', tasks: { only: { shell: 'false' } } });
  const url = await serve((_, response) => response.end());
  cli.write({
    'page.yaml': `channels: { name: hook, type: webhook, config: { url: "${url}" } }
rules: { name: Page, type: abnormal, job: noisy, actions: { name: pager, channel: hook } }`,
  });
  await cli.json('apply', 'page.yaml');
  await ws.startRun('noisy');
  const state = async () =>
    (await ws.read('notificationRule(name: "Page") { actionStatuses(job: "noisy") { ackState } }')).notificationRule
      .actionStatuses[0].ackState;
  await until(async () => (await state()) === 'ACKABLE');
  expect((await cli.run('ack', 'noisy', '--for', '2h')).stdout).toMatch(/^Acknowledged "Page" \(pager\): [^\n]*\n$/);
  expect(await state()).toBe('ACKED');

  const berlin = cliFor(belfry.url, ws, { TZ: 'Europe/Berlin' });
  expect(
    await berlin.json('silence', 'noisy', '--from', '2099-01-10 02:00', '--for', '90m', '--comment', 'move'),
  ).toMatchObject({
    jobs: ['noisy'],
    from: '2099-01-10T01:00:00.000Z',
    until: '2099-01-10T02:30:00.000Z',
  });
});

test.each([
  [['run', 'nowhere'], 'no job "nowhere"'],
  [['silence', '--for', '1h', '--comment', 'x'], 'or else give --all'],
  [['silence', '--all', '--until', '2099-02-30', '--comment', 'x'], 'Write a time'],
  [['logs', '00000000-0000-7000-8000-000000000000'], 'There is no run'],
])('%j is refused on standard error', async (args, message) => {
  expect(await cli.run(...args)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
});
