import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { closedAtEnd } from '../../doubles/double';
import { webhookDouble } from '../../doubles/webhook';
import { testBelfry } from '../../harness/belfry';
import { SECRET_KEY, type TestWorkspace } from '../../harness/client';
import { addMember } from '../../harness/people';
import { belfryProcess, runBelfry, scratchFolder } from '../../harness/process';
import { saveChannel, writeRecords } from '../../harness/records';
import { until } from '../../harness/until';

const NEW_KEY = 'a-new-key-that-is-long-enough-0123456789';

/** A run that is held with a secret in an output, which its last task checks against the secret itself. */
async function heldRun(workspace: TestWorkspace) {
  await workspace.gql(`mutation { setSecret(workspace: "${workspace.slug}", name: "KEY", value: "hidden-value") }`);
  const env = { KEY: '${{ secrets.KEY }}' };
  await workspace.saveJob({
    name: 'held',
    tasks: {
      make: { shell: 'echo "\\"$KEY\\"" > $BELFRY_OUTPUT', env, block: 'on-success' },
      check: {
        needs: ['make'],
        shell: 'test "$KEY $MADE" = "$(echo hidden-{value,value})"',
        env: { ...env, MADE: '${{ tasks.make.output }}' },
      },
    },
  });
  const run = await workspace.startRun('held');
  await workspace.waitForRun(run, 'BLOCKED');
  return async () => {
    await workspace.gql(`mutation { approveTask(workspace: "${workspace.slug}", run: "${run}", task: "make") { id } }`);
    return (await workspace.waitForRun(run, 'SUCCESS', 'FAILED')).state;
  };
}

test('after a change of key the old one is refused, and secrets, outputs, channels, sessions and links all still work', async () => {
  const belfry = await testBelfry();
  const workspace = await belfry.workspace();
  const finish = await heldRun(workspace);
  const member = await addMember(belfry, workspace, 'VIEWER');
  await saveChannel(workspace, 'hook', await closedAtEnd(webhookDouble()));
  const link = await belfry.app.setupLink();
  const change = (old: string, next: string) =>
    runBelfry(['change-key'], {
      env: { DATABASE_URL: belfry.databaseUrl, BELFRY_SECRET_KEY: old, BELFRY_NEW_SECRET_KEY: next },
    });

  expect(await change(SECRET_KEY, NEW_KEY)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Stop every Belfry'),
  });
  await belfry.stop();
  expect((await change(SECRET_KEY, 'short')).stderr).toContain('BELFRY_NEW_SECRET_KEY must have 32');
  expect((await change(`${SECRET_KEY}!`, NEW_KEY)).stderr).toContain('BELFRY_SECRET_KEY is not the key');
  expect(await change(SECRET_KEY, NEW_KEY)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Encrypted 4 values'),
  });

  await expect(belfry.restart()).rejects.toThrow('BELFRY_SECRET_KEY is not the key');
  await belfry.restart({ secretKey: NEW_KEY });
  expect(await finish()).toBe('SUCCESS');
  expect(await member.gql('{ me { email } }')).toEqual({ me: { email: member.email } });
  expect(await belfry.app.setupLink()).toBe(link);
  await writeRecords(belfry, workspace, [{ to: 'hook' }]);
  await until(
    async () =>
      (await workspace.read('notifications(rule: "failures", statuses: [SENT]) { nodes { id } }')).notifications.nodes
        .length,
  );
});

test('a key in the data folder is replaced there, also after an interruption', async () => {
  const dataDir = scratchFolder();
  const belfry = await belfryProcess({ dataDir });
  const finish = await heldRun(await belfry.workspace());
  await belfry.kill('SIGTERM');
  const file = join(dataDir, 'secret-key');
  const old = readFileSync(file, 'utf8');
  expect(await runBelfry(['change-key', '--data-dir', dataDir])).toMatchObject({ code: 0 });
  expect(readFileSync(file, 'utf8')).not.toBe(old);

  // As if it had been killed between the commit and the rename.
  copyFileSync(file, `${file}.new`);
  writeFileSync(file, old);
  expect(await runBelfry(['change-key', '--data-dir', dataDir])).toMatchObject({ code: 0 });
  expect(existsSync(`${file}.new`)).toBe(false);
  await belfry.restart();
  expect(await finish()).toBe('SUCCESS');
});
