import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pictureOf } from '../harness/controls';
import { belfryProcess, scratchFolder, spawnBelfry } from '../harness/process';
import { logOf, saveQueue, setSecret, startTasks } from '../harness/tasks';
import { until } from '../harness/until';
import { buildRelease, isInHistory, RELEASES } from './releases';

test.for(RELEASES)(
  'the data folder of commit $commit opens in place, and its worker carries a task across the upgrade',
  { timeout: 600_000 },
  async ({ commit }, { skip }) => {
    skip(!isInHistory(commit), 'This checkout lacks the commit. Run: git fetch --unshallow');
    const bin = await buildRelease(commit);
    const dataDir = scratchFolder();
    const released = await belfryProcess({ bin, dataDir });
    const ws = await released.workspace();
    await saveQueue(ws, { name: 'outside', servedBy: 'OUTSIDE' });
    await setSecret(ws, 'KEY', 'a-stored-secret');
    const env = { BELFRY_URL: released.url, BELFRY_TOKEN: (await ws.as('WORKER')).token };
    const cwd = scratchFolder();
    spawnBelfry(['worker', '--queue', 'outside', '--lease', '5m'], { bin, env, cwd });
    const queue = 'outside';
    const run = await startTasks(ws, {
      only: { queue, cwd, shell: `echo before; until [ -e upgraded ]; do sleep 0.1; done; echo after` },
      secret: { queue, needs: 'only', shell: 'echo "$KEY ${#KEY}"', env: { KEY: '${{ secrets.KEY }}' } },
      request: { queue, needs: 'only', http: { url: `${released.url}/healthz` }, expect: 'output.status == 200' },
    });
    await until(() => logOf(ws, run));

    await released.kill('SIGTERM');
    await belfryProcess({ dataDir, args: ['--port', new URL(released.url).port] });
    writeFileSync(join(cwd, 'upgraded'), '');

    const ended = await ws.waitForRun(run, 'SUCCESS', 'FAILED');
    expect(pictureOf(ended)).toBe('SUCCESS only:SUCCESS:1 secret:SUCCESS:1 request:SUCCESS:1');
    expect([await logOf(ws, run), await logOf(ws, run, 'secret')]).toEqual(['before\nafter\n', '*** 15\n']);
  },
);
