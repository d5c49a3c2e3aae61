import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { scratchFolder } from '../../harness/process';
import { cancel, endOf, isAlive, logOf, printedPid, runTask, setSecret, startTasks } from '../../harness/tasks';
import { until } from '../../harness/until';

process.env.BELFRY_SETTING_OF_THE_SERVER = 'private';
const belfry = await testBelfry();
const ws = await belfry.workspace();

describe('a shell task', () => {
  test('logs both streams in order, and returns what it wrote to its output file', async () => {
    const shell = 'echo one; echo two >&2; echo three > /dev/stderr; echo four; echo \'{"n": 4}\' > "$BELFRY_OUTPUT"';
    expect(await runTask(ws, { shell })).toMatchObject({
      state: 'SUCCESS',
      output: { n: 4 },
      log: 'one\ntwo\nthree\nfour\n',
    });
  });

  test("gets its env as data, its folder and its run's facts, but none of the server's settings", async () => {
    const cwd = realpathSync(scratchFolder());
    const params = { text: '$(echo no) "x"' };
    const { log, run } = await runTask(ws, { shell: 'env', cwd, env: { TEXT: '${{ params.text }}' } }, { params });
    expect(log.split('\n')).toEqual(
      expect.arrayContaining([
        `TEXT=${params.text}`,
        `PWD=${cwd}`,
        `BELFRY_RUN_ID=${run}`,
        'BELFRY_TASK=only',
        'BELFRY_ATTEMPT=1',
      ]),
    );
    expect(log).toMatch(/^BELFRY_DATE=\d{4}-\d\d-\d\d$/m);
    expect(log).not.toContain('private');
  });

  test.each([
    [{ shell: 'exit 3' }, 'exited with code 3'],
    [{ shell: 'false | true; echo on' }, 'exited with code 1'],
    [{ shell: 'kill -KILL $$' }, 'killed by SIGKILL'],
    [{ shell: 'true', cwd: '/no/such/folder' }, '/no/such/folder does not exist'],
    [{ shell: '#!/no/such/program\n' }, '/no/such/program was not found'],
    [{ shell: 'echo oops > "$BELFRY_OUTPUT"' }, 'is not JSON'],
    [{ shell: 'printf \'"Z\\xfcrich"\' > "$BELFRY_OUTPUT"' }, 'is not UTF-8'],
    [{ shell: 'mkfifo "$BELFRY_OUTPUT"' }, 'not a plain file'],
    [{ shell: 'head -c 2000000 /dev/zero > "$BELFRY_OUTPUT"' }, 'limit of 1 MB'],
    [{ shell: '{ printf "[%.0s" {1..9000}; printf "]%.0s" {1..9000}; } > "$BELFRY_OUTPUT"' }, 'nested more than 100'],
    [{ shell: 'true', env: { KEY: '${{ secrets.NEVER_SET }}' } }, 'NEVER_SET'],
  ])('fails clearly for %j', async (task, reason) => {
    expect(await runTask(ws, task)).toMatchObject({ state: 'FAILED', reason: expect.stringContaining(reason) });
  });

  test('gives back any value that its env is given', async () => {
    const values = fc.sample(fc.oneof(fc.string({ unit: 'grapheme' }), fc.double({ min: 0, max: 1, noNaN: true })), {
      seed: 1,
      numRuns: 200,
    });
    const task = { shell: 'printf %s "$V" > "$BELFRY_OUTPUT"', env: { V: '${{ params.values }}' } };
    expect((await runTask(ws, task, { params: { values } })).output).toEqual(values);
  });

  test('may leave a daemon that has a session of its own', async () => {
    const shell = `setsid sh -c 'echo $$ > "$BELFRY_OUTPUT"; exec sleep 60' &> /dev/null & until [ -s "$BELFRY_OUTPUT" ]; do :; done`;
    const { output: pid } = await runTask(ws, { shell });
    expect(isAlive(pid)).toBe(true);
    process.kill(pid);
  });

  test('is given the latest value of a secret', async () => {
    const task = { shell: 'echo "${#KEY} $KEY"', env: { KEY: '${{ secrets.KEY }}' } };
    await setSecret(ws, 'KEY', 'first-value');
    expect((await runTask(ws, task)).log).toBe('11 ***\n');
    await setSecret(ws, 'KEY', 'the-second-value');
    expect((await runTask(ws, task)).log).toBe('16 ***\n');
  });

  test.each(['sleep 600', 'sleep 600 > /dev/null 2>&1', 'yes > /dev/stderr', 'set -m; sleep 600'])(
    'ends although it leaves "%s" behind, which is killed',
    async (leftover) => {
      const { state, output } = await runTask(ws, { shell: `${leftover} & echo $! > "$BELFRY_OUTPUT"` });
      expect(state).toBe('SUCCESS');
      await until(() => !isAlive(output));
    },
  );

  test('fails if the helper process is killed, and the next task gets a new one', async () => {
    const run = await startTasks(ws, { only: { shell: 'echo "pid $PPID"; sleep 600' } });
    process.kill(await printedPid(ws, run), 'SIGKILL');
    expect((await endOf(ws, run)).reason).toContain('helper process');
    expect((await runTask(ws, { shell: 'true' })).state).toBe('SUCCESS');
  });

  test('still runs after the temporary folder was cleared out', async () => {
    const shell = 'folder=$(dirname "$BELFRY_OUTPUT"); [[ $folder = */belfry-tasks-* ]]; rm -r "$folder"';
    expect((await runTask(ws, { shell })).state).toBe('SUCCESS');
    expect((await runTask(ws, { shell: 'echo on' })).log).toBe('on\n');
  });
});

test('a script runs by its first line, also when it was saved with a BOM and CRLF', async () => {
  const source = `\uFEFF#!/usr/bin/env node\r\nrequire('fs').writeFileSync(process.env.BELFRY_OUTPUT, '[' + process.env.N + ']')\r\n`;
  await ws.gql(
    'mutation ($workspace: String!, $source: String!) { saveScript(workspace: $workspace, name: "list", source: $source) { name } }',
    { source },
  );
  expect(await runTask(ws, { script: 'list', env: { N: '7' } })).toMatchObject({ state: 'SUCCESS', output: [7] });
});

describe('stopping', () => {
  test("a cancel reaches the shell's children, and is not retried", async () => {
    const cwd = scratchFolder();
    const shell = '(until [ -e go ]; do sleep 0.05; done; touch late) & echo "pid $!"; wait';
    const run = await startTasks(ws, { only: { shell, cwd, retry: 3 } });
    const child = await printedPid(ws, run);
    await cancel(ws, run);
    expect(await endOf(ws, run)).toMatchObject({ state: 'CANCELLED', attemptCount: 1 });
    writeFileSync(`${cwd}/go`, '');
    await until(() => !isAlive(child));
    expect(existsSync(`${cwd}/late`)).toBe(false);
  });

  const sleeper = `sh -c 'sleep 0.1; echo "pid $$"; exec sleep 600 > /dev/null 2>&1'`;
  test.each([
    `setsid ${sleeper}; sleep 600`,
    `(setsid ${sleeper} &); sleep 600`,
    `env -i setsid ${sleeper} & wait`,
    `trap '' TERM; env -i setsid ${sleeper} & trap - TERM; wait`,
  ])('a cancel reaches a process that left the session: %s', async (shell) => {
    const run = await startTasks(ws, { only: { shell } });
    const pid = await printedPid(ws, run);
    await cancel(ws, run);
    expect((await endOf(ws, run)).state).toBe('CANCELLED');
    await until(() => !isAlive(pid));
  });

  test('a task that tidies up and exits with 0 is still cancelled', async () => {
    const run = await startTasks(ws, {
      only: { shell: 'trap "echo tidied; exit 0" TERM; sleep 600 & echo "pid $$"; wait' },
    });
    await printedPid(ws, run);
    await cancel(ws, run);
    expect(await endOf(ws, run)).toMatchObject({ state: 'CANCELLED', log: expect.stringContaining('tidied') });
  });

  test('a task that ignores TERM is CANCELLING until it is killed, 10 s later', async () => {
    const shell = 'trap "echo ignored" TERM; echo "pid $$"; while true; do sleep 1 || true; done';
    const run = await startTasks(ws, { only: { shell } });
    const pid = await printedPid(ws, run);
    await cancel(ws, run);
    await until(async () => (await logOf(ws, run)).includes('ignored'));
    expect((await ws.run(run)).state).toBe('CANCELLING');
    await belfry.advance('10s');
    await ws.waitForRun(run, 'CANCELLED');
    expect(isAlive(pid)).toBe(false);
  });

  test('an attempt that times out is stopped and then retried', async () => {
    const shell = 'echo "pid $$"; [ $BELFRY_ATTEMPT = 2 ] || sleep 6000';
    const run = await startTasks(ws, { only: { shell, timeout: '20m', retry: { times: 1, delay: '1m' } } });
    const pid = await printedPid(ws, run);
    await belfry.advance('20m');
    expect((await ws.waitForTask(run, 'only', 'RETRY_WAIT')).tasks[0].reason).toContain('timed out after 20m');
    expect(isAlive(pid)).toBe(false);
    await belfry.advance('1m');
    expect(await endOf(ws, run)).toMatchObject({ state: 'SUCCESS', attemptCount: 2 });
  });
});
