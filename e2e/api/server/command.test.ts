import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { buildClientSchema, getIntrospectionQuery, lexicographicSortSchema, printSchema } from 'graphql';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { SECRET_KEY } from '../../harness/client';
import { PASSWORD, postAuth, tokenOf } from '../../harness/people';
import { belfryProcess, runBelfry, scratchFolder } from '../../harness/process';

const dataDir = join(scratchFolder(), 'not', 'yet there');
const belfry = await belfryProcess({ dataDir });
const refusal = (text: string) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

test('the first start prints the set-up link, and keeps its key to itself', () => {
  expect(belfry.setupLink).toContain(`${belfry.url}/setup?token=`);
  expect(statSync(join(dataDir, 'secret-key')).mode & 0o077).toBe(0);
});

test("reset-password prints a link that sets the administrator's password", async () => {
  const resetPassword = (...args: string[]) =>
    runBelfry(['reset-password', ...args, '--data-dir', dataDir, '--port', new URL(belfry.url).port]);
  expect(await resetPassword()).toEqual(refusal('no administrator yet'));
  const email = 'admin@example.com';
  await postAuth(belfry, 'sign-up/email', {
    name: 'Admin',
    email,
    password: PASSWORD,
    token: tokenOf(belfry.setupLink),
  });
  expect(await resetPassword('Other@example.com')).toEqual(refusal('There is no account "other@example.com"'));
  const [link] = /http\S+/.exec((await resetPassword()).stdout);
  expect(link).toContain(`${belfry.url}/reset-password?token=`);
  await postAuth(belfry, 'reset-password', { token: tokenOf(link), newPassword: 'another long one' });
  expect((await postAuth(belfry, 'sign-in/email', { email, password: 'another long one' })).status).toBe(200);
});

test('the bundle serves the committed schema', async () => {
  const served = printSchema(
    lexicographicSortSchema(buildClientSchema(await belfry.admin.gql(getIntrospectionQuery()))),
  );
  const typeNames = (schema: string) => schema.match(/^(type|input|enum|scalar) \w+/gm);
  expect(typeNames(served)).toEqual(typeNames(readFileSync(packagePath('api/schema.graphql'), 'utf8')));
});

test('pages allow only their own scripts, and only a board may be framed', async () => {
  const page = async (path: string) => {
    const response = await fetch(belfry.url + path, { headers: { accept: 'text/html' } });
    return {
      status: response.status,
      policy: response.headers.get('content-security-policy'),
      html: await response.text(),
    };
  };
  const { policy, html } = await page('/sign-in');
  const hash = createHash('sha256')
    .update(/<script>(.+?)<\/script>/s.exec(html)[1])
    .digest('base64');
  expect(/script-src[^;]*/.exec(policy)[0]).toMatch(/^script-src 'self'( 'sha256-[^']+')+$/);
  expect(policy).toContain(hash);
  for (const [path, status] of Object.entries({
    '/': 200,
    '/run?id=1': 200,
    '/run/': 200,
    '/run.html': 200,
    '/graphql': 200,
    '/nowhere': 404,
  })) {
    expect(await page(path), path).toMatchObject({ status, policy: expect.stringContaining("frame-ancestors 'none'") });
  }
  expect(await page('/board')).toMatchObject({ status: 200, policy: expect.not.stringContaining('frame-ancestors') });
  expect((await page('/%E0%A4%A')).status).toBeLessThan(500);
});

test('a start that cannot work says why', async () => {
  const fresh = join(scratchFolder(), 'data');
  expect(await runBelfry(['start', '--data-dir', fresh, '--port', 'http'])).toEqual(refusal('--port must be'));
  expect(existsSync(fresh)).toBe(false);
  expect(await runBelfry(['start', '--data-dir', dataDir, '--port', '0'])).toEqual(refusal('Another Belfry is using'));

  const env = { DATABASE_URL: `postgres://me:hunter2@localhost/belfry?host=${fresh}`, BELFRY_SECRET_KEY: SECRET_KEY };
  expect(await runBelfry(['start', '--port', new URL(belfry.url).port], { env })).toEqual(
    refusal('Choose another --port'),
  );
  const unreachable = await runBelfry(['start', '--port', '0'], { env });
  expect(unreachable).toEqual(refusal('DATABASE_URL'));
  expect(unreachable.stderr).not.toContain('hunter2');
});

test('a backup of a running Belfry restores whole into an empty folder, and nowhere else', async () => {
  const tenant = await belfry.workspace();
  await tenant.gql(
    'mutation ($workspace: String!) { setSecret(workspace: $workspace, name: "WORD", value: "open sesame") }',
  );
  await tenant.saveJob({
    name: 'check',
    tasks: { a: { shell: 'test "$WORD" = "open sesame"', env: { WORD: '${{ secrets.WORD }}' } } },
  });
  const before = await tenant.waitForRun(await tenant.startRun('check'), 'SUCCESS');
  const file = join(scratchFolder(), 'belfry.tar');
  // Variables that are meant for another database.
  const env = { PGSERVICE: 'warehouse', PGCHANNELBINDING: 'require' };
  expect(await runBelfry(['backup', file, '--data-dir', dataDir], { env })).toMatchObject({ code: 0 });
  expect(statSync(file).mode & 0o077).toBe(0);
  expect(await runBelfry(['backup', file, '--data-dir', dataDir])).toEqual(refusal('exists already'));
  expect(await runBelfry(['restore', file, '--data-dir', dataDir])).toEqual(refusal('already holds'));

  const restored = scratchFolder();
  expect(await runBelfry(['restore', file, '--data-dir', restored], { env })).toMatchObject({ code: 0 });
  const there = tenant.at(await belfryProcess({ dataDir: restored, env }));
  expect(await there.run(before.id)).toEqual(before);
  await there.waitForRun(await there.startRun('check'), 'SUCCESS');

  const untouched = scratchFolder();
  truncateSync(file, 20_000);
  expect(await runBelfry(['restore', file, '--data-dir', untouched])).toEqual(refusal('not a whole Belfry backup'));
  expect(readdirSync(untouched)).toEqual([]);
});

test('a wrong key stops the start, and the right one still works', async () => {
  await belfry.kill('SIGTERM');
  const wrong = await runBelfry(['start', '--port', '0', '--data-dir', dataDir], {
    env: { BELFRY_SECRET_KEY: SECRET_KEY },
  });
  expect(wrong).toEqual(refusal('BELFRY_SECRET_KEY'));
  await belfry.restart();
  expect((await fetch(`${belfry.url}/readyz`)).status).toBe(200);
});
