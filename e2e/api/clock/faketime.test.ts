import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findPostgres } from '../../../db/src/cluster/programs.mjs';
import { belfryProcess, scratchFolder } from '../../harness/process';
import { INSTANT, runsOf } from '../../harness/schedules';
import { until } from '../../harness/until';

/** With `env`, a server and its private PostgreSQL read the time of day with the offset that `set` is given. */
function fakeTime() {
  const folder = scratchFolder();
  chmodSync(folder, 0o755);
  const file = join(folder, 'offset');
  function set(offset: string) {
    writeFileSync(`${file}.new`, `${offset}\n`);
    renameSync(`${file}.new`, file);
  }
  set('+0');
  const LD_PRELOAD = execFileSync('faketime', ['-m', 'now', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim();
  const env = { LD_PRELOAD, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1', FAKETIME_DONT_FAKE_MONOTONIC: '1' };
  // PostgreSQL inherits only the PATH, so the one that is found there sets the rest.
  const programs = String(findPostgres());
  for (const name of readdirSync(programs))
    if (name !== 'postgres') symlinkSync(join(programs, name), join(folder, name));
  const settings = Object.entries(env).map(([name, value]) => `${name}='${value}'`);
  writeFileSync(join(folder, 'postgres'), `#!/bin/sh\n${settings.join(' ')} exec '${programs}/postgres' "$@"\n`, {
    mode: 0o755,
  });
  return { env: { ...env, PATH: `${folder}:${process.env.PATH}` }, set };
}

test.runIf(process.platform === 'linux')(
  'a real server and database keep their slots, timers and history through jumps, and a start a year ahead',
  async () => {
    const clock = fakeTime();
    const belfry = await belfryProcess({ env: clock.env, dataDir: scratchFolder() });
    const ws = await belfry.workspace();
    const often = { name: 'often', schedule: '* * * * * *', tasks: INSTANT };
    await ws.saveJob({ ...often, missed: 'all' });
    await ws.saveJob({ name: 'slow', tasks: { only: { shell: 'sleep 600', timeout: '10m' } } });
    const slow = await ws.startRun('slow');
    const slots = async () => (await runsOf(ws, 'often')).map((run) => Date.parse(run.scheduledFor));
    async function twoMoreSlots() {
      const from = Date.now();
      await until(async () => {
        const newest = Number((await slots()).at(-1));
        return newest > from + 1000 && newest <= Date.now();
      });
    }

    for (const [offset, told] of [
      ['+8h', '8h forward'],
      ['-1h', '1h back'],
    ] as const) {
      clock.set(offset);
      await until(() => belfry.output.stderr.includes(told));
      await twoMoreSlots();
    }
    expect((await ws.run(slow)).state).toBe('RUNNING');

    const before = await slots();
    expect(before).toEqual(before.map((_, index) => Number(before[0]) + index * 1000));

    // Only the newest of the year's slots is wanted.
    await ws.saveJob({ ...often, missed: 'latest' });
    await belfry.kill();
    clock.set('+365d');
    await belfry.restart();
    await until(async () => Number((await slots()).at(-1)) > Date.now() + 300 * 86_400_000);
    await belfry.kill();
    clock.set('+0');
    await belfry.restart();
    await twoMoreSlots();

    const all = await slots();
    expect(all.slice(0, before.length)).toEqual(before);
    expect(new Set(all).size).toBe(all.length);
  },
);
