import { fork } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

/** Makes the helper see what it would on macOS: another platform, and no end of file on a named pipe. */
const LIKE_MACOS = `
  import { Socket } from 'node:net';
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  const { push } = Socket.prototype;
  Socket.prototype.push = function (chunk) { return chunk === null || push.call(this, chunk); };`;

test('on macOS, a stopped task ends as soon as all its processes have', async () => {
  const helper = fork(new URL('./helper.js', import.meta.url), [mkdtempSync(join(tmpdir(), 'belfry-tasks-'))], {
    execArgv: ['--import', `data:text/javascript,${encodeURIComponent(LIKE_MACOS)}`],
  });
  onTestFinished(() => helper.disconnect());
  const child = 'trap "sleep 0.1; echo tidied; exit" TERM; sleep 20 & sleep 0.1; echo ready; wait';
  const source = `set -m; bash -c '${child}' & wait`;
  helper.send({ id: 1, type: 'spawn', program: { command: ['bash'], source, env: { PATH: process.env.PATH } } });

  let log = '';
  const ending = await new Promise((resolve) =>
    helper.on('message', ({ type, text = '', ending }) => {
      log += text;
      if (text.includes('ready')) helper.send({ id: 1, type: 'stop', force: false });
      if (type === 'ended') resolve(ending);
    }),
  );
  expect([ending, log]).toEqual([{ code: null, signal: 'SIGTERM' }, 'ready\ntidied\n']);
}, 15_000);
