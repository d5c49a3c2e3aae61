import { spawnSync } from 'node:child_process';
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from '@belfry/db/cluster';
import { expect, test } from 'vitest';
import { databaseProxy } from '../../doubles/database-proxy';
import { closedAtEnd } from '../../doubles/double';
import { endpoint } from '../../doubles/sites';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { atEnd } from '../../harness/cleanup';
import { setUpAdministrator, troubleToldTo } from '../../harness/people';
import { scratchFolder } from '../../harness/process';
import { saveChannel, saveRuleFor } from '../../harness/records';
import { standbyOf } from '../../harness/standby';
import { until } from '../../harness/until';

// The database lives on a small disk of its own, where this user may mount one.
const dataDir = scratchFolder();
const hasOwnDisk = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=96m', 'tmpfs', dataDir]).status === 0;
if (hasOwnDisk) atEnd(() => spawnSync('umount', ['--lazy', dataDir]));
const primary = await startCluster(dataDir, { durable: false });
atEnd(primary.stop);

const [proxy, monitor, hook] = await Promise.all([
  databaseProxy(primary.url),
  endpoint(),
  closedAtEnd(webhookDouble()),
]);
const belfry = await testBelfry({ databaseUrl: proxy.url, settings: { watchdogUrl: `${monitor.url}/ping` } });
const administrator = (await setUpAdministrator(belfry)).in('main');
const ws = await belfry.workspace();
await saveChannel(ws, 'hook', hook);
await saveRuleFor(ws, { channel: 'hook' });

async function readyz() {
  const response = await fetch(`${belfry.url}/readyz`);
  return `${response.status} ${await response.text()}`;
}

/** That the server is ready, a schedule fires, and its failure is reported. */
async function expectRecovery(name: string) {
  await until(async () => (await readyz()) === '200 ok\n');
  const definition = { name, schedule: '* * * * * *', tasks: { a: { wait: '0s', expect: 'false' } } };
  await until(() => ws.saveJob(definition));
  await until(() => JSON.stringify(hook.messages).includes(name));
  await ws.saveJob({ ...definition, schedule: undefined });
}

test('while its address leads to a standby it is not ready, and afterwards all goes on', async () => {
  proxy.leadTo(await standbyOf(primary, dataDir));
  proxy.cut();
  // This has every pool open connections to the standby.
  const attempts = Array.from({ length: 20 }, (_, i) => ws.saveJob({ name: `job-${i}`, tasks: { a: { wait: '1s' } } }));
  for (const attempt of await Promise.allSettled(attempts))
    expect(attempt).toMatchObject({ reason: { code: 'UNAVAILABLE' } });
  await until(async () => (await readyz()) === '503 The database is read-only.\n');

  // As in a failover, the standby stays up and closes no connection.
  proxy.leadTo(primary.url);
  await expectRecovery('after-the-failover');
});

test.runIf(hasOwnDisk)('while its disk is full it says so and does not ping, and afterwards all goes on', async () => {
  const filler = join(dataDir, 'filler');
  const file = openSync(filler, 'w');
  expect(() => {
    for (;;) writeSync(file, Buffer.alloc(1 << 20));
  }).toThrow('ENOSPC');
  closeSync(file);

  expect(await readyz()).toBe("503 The database's disk is full.\n");
  const large = {
    name: 'large',
    description: crypto.getRandomValues(Buffer.alloc(900)).toString('hex'),
    tasks: { a: { wait: '1s' } },
  };
  const refusal = await until(() =>
    ws.saveJob({ ...large, name: `large-${crypto.randomUUID()}` }).then(
      () => null,
      (error) => error,
    ),
  );
  expect(refusal).toMatchObject({ code: 'UNAVAILABLE' });
  const pings = monitor.calls.length;
  belfry.clock.set(belfry.clock.now() + 60_000);
  await until(() => belfry.logs.some((line) => /disk is full.*was not pinged/.test(line)));
  expect([monitor.calls.length, await readyz()]).toEqual([pings, expect.stringMatching(/^503/)]);

  rmSync(filler);
  await expectRecovery('after-the-full-disk');
  await belfry.jumpTo(belfry.clock.now() + 60_000);
  expect(monitor.calls).toHaveLength(pings + 1);
  expect(await troubleToldTo(administrator)).toEqual([expect.stringContaining('trouble with its database')]);
});
