import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { belfryProcess, scratchFolder } from '../../harness/process';
import { INSTANT, runsOf } from '../../harness/schedules';
import { until } from '../../harness/until';

/** What makes a process, and those that it starts, read the time of day with the offset that `set` is given. */
function fakeTime() {
  const file = join(scratchFolder(), 'offset');
  function set(offset: string) {
    writeFileSync(`${file}.new`, `${offset}\n`);
    renameSync(`${file}.new`, file);
  }
  set('+0');
  const LD_PRELOAD = execFileSync('faketime', ['-m', 'now', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim();
  const env = { LD_PRELOAD, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1', FAKETIME_DONT_FAKE_MONOTONIC: '1' };
  return { env, set };
}

test.runIf(process.platform === 'linux')(
  'a real server keeps its slots and timers while its clock jumps, and after a start a year ahead',
  async () => {
    const clock = fakeTime();
    const belfry = await belfryProcess({ env: clock.env });
    const ws = await belfry.workspace();
    await ws.saveJob({ name: 'often', schedule: '* * * * * *', missed: 'all', tasks: INSTANT });
    await ws.saveJob({ name: 'slow', tasks: { only: { shell: 'sleep 600', timeout: '10m' } } });
    const slow = await ws.startRun('slow');
    const slots = async () => (await runsOf(ws, 'often')).map((run) => Date.parse(run.scheduledFor));
    async function twoMoreSlots() {
      const from = Date.now();
      await until(async () => Number((await slots()).at(-1)) > from + 1000);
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

    clock.set('+365d');
    await belfry.restart();
    await twoMoreSlots();
    clock.set('+0');
    await belfry.restart();
    await twoMoreSlots();

    const all = await slots();
    expect(all).toEqual(all.map((_, index) => Number(all[0]) + index * 1000));
    expect(all.at(-1)).toBeLessThanOrEqual(Date.now());
  },
);
