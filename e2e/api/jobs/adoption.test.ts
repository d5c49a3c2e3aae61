import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { testBelfry } from '../../harness/belfry';
import { runBelfry, scratchFolder } from '../../harness/process';
import { INSTANT, runsOf } from '../../harness/schedules';

const belfry = await testBelfry();
const CRONTAB = '# Says hello\n*/5 * * * * echo hello\n@reboot agent\n';

describe('importing a crontab', () => {
  test('by command writes a file that validates, makes no copy the second time, and keeps an edit', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'mine.cron'), CRONTAB);
    const run = (...more) =>
      runBelfry(['import', 'crontab', 'mine.cron', '--queue', 'default', '--out', 'jobs', ...more], { cwd });
    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/^mine.cron:2:1: .*--timezone/) });
    expect((await run('--timezone', 'UTC', '--queue', '')).stderr).toMatch(/^--queue: A name/);
    expect((await run('--timezone', 'UTC')).stdout).toMatch(
      /^mine.cron:2: imported: .*\nmine.cron:3: refused: .*continuous/,
    );
    expect(await runBelfry(['validate', 'jobs'], { cwd })).toMatchObject({ code: 0 });

    const file = join(cwd, 'jobs', readdirSync(join(cwd, 'jobs'))[0]);
    writeFileSync(file, readFileSync(file, 'utf8').replaceAll('\n', '\r\n'));
    expect((await run('--timezone', 'UTC')).stdout).not.toContain('--force');
    writeFileSync(file, readFileSync(file, 'utf8').replace('missed:', 'mised:'));
    expect((await run('--timezone', 'UTC')).stdout).toContain('--force');
    expect(readdirSync(join(cwd, 'jobs'))).toHaveLength(1);
    expect(await runBelfry(['validate', 'jobs'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/\.yaml:5:1: .*"missed"/),
    });
  });

  test.each([
    ['missing.cron', 'missing.cron: There is no such file or folder.'],
    ['.', '.: It is a folder. Name a file.'],
  ])('from %s says what is wrong with the path', async (path, message) => {
    const args = ['import', 'crontab', path, '--queue', 'default', '--out', 'jobs'];
    expect(await runBelfry(args, { cwd: scratchFolder() })).toMatchObject({ code: 1, stderr: `${message}\n` });
  });

  test('by query gives jobs that arrive paused, and run', async () => {
    const ws = await belfry.workspace();
    const { importCrontab } = await ws.gql(
      `query ($workspace: String!, $source: String!) {
        importCrontab(workspace: $workspace, source: $source, queue: "default", timezone: "UTC") { jobs { definition } verdicts { line status } } }`,
      { source: CRONTAB },
    );
    expect(importCrontab.verdicts).toEqual([
      { line: 2, status: 'imported' },
      { line: 3, status: 'refused' },
    ]);
    const { name } = await ws.saveJob(importCrontab.jobs[0].definition);
    expect((await ws.read('jobs { nodes { paused description } }')).jobs.nodes).toEqual([
      { paused: true, description: 'Says hello' },
    ]);
    const { id } = await ws.waitForRun(await ws.startRun(name), 'SUCCESS');
    expect((await ws.run(id, 'tasks { log { text } }')).tasks[0].log.text).toBe('hello\n');
  });
});

test('validate finds a cycle between files, and lets them name what only a workspace has', async () => {
  const cwd = scratchFolder();
  const write = (name, after) =>
    writeFileSync(join(cwd, `${name}.json`), JSON.stringify({ name, after, tasks: { t: { script: 'x' } } }));
  write('a', 'b');
  expect(await runBelfry(['validate', '.'], { cwd })).toMatchObject({ code: 0, stdout: '0 problems in 1 job.\n' });
  write('b', 'a');
  expect(await runBelfry(['validate', '.'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^a.json:1:\d+: .*a → b → a/),
  });
});

describe('a start URL', () => {
  async function withUrl() {
    const ws = await belfry.workspace();
    await ws.saveJob({ name: 'deploy', params: { version: 'none' }, tasks: INSTANT });
    const change = async (mutation) =>
      (
        await ws.gql(
          `mutation ($workspace: String!) { ${mutation}(workspace: $workspace, job: "deploy") { startUrl } }`,
        )
      )[mutation].startUrl;
    return { ws, change, url: await change('createStartUrl') };
  }
  const post = (url, body, headers) => fetch(url, { method: 'POST', body, headers });
  const FORM = { 'content-type': 'application/x-www-form-urlencoded' };

  test('starts a run with the body as its params, once for each Idempotency-Key', async () => {
    const { ws, url } = await withUrl();
    await ws.saveJob({ name: 'deploy', description: 'Saved again', params: { version: 'none' }, tasks: INSTANT });
    const keyed = () => post(url, '{"version": 2}', { ...FORM, 'idempotency-key': 'k' });
    const answers = [await post(url), await post(url, 'version=1.0', FORM), await keyed(), await keyed()];
    expect(answers.map((answer) => answer.status)).toEqual([201, 201, 201, 200]);
    const runs = await runsOf(ws, 'deploy', 'id params startedBy');
    expect(runs.map((run) => run.params.version)).toEqual(['none', '1.0', 2]);
    expect(await answers[3].json()).toMatchObject({ id: runs[2].id, state: 'SUCCESS' });
    expect(runs[0].startedBy).toBe('Start URL');
  });

  test('starts nothing for a GET, a bad body, or a URL that was altered, replaced or revoked', async () => {
    const { ws, url, change } = await withUrl();
    const answers = [await fetch(url), await post(url, '{'), await post(url, '[]'), await post(url, '{"other": 1}')];
    answers.push(await post(url, 'x'.repeat(70_000)), await post(`${url}x`));
    const second = await change('createStartUrl');
    answers.push(await post(url));
    expect(await change('revokeStartUrl')).toBeNull();
    answers.push(await post(second));
    expect(answers.map((answer) => answer.status)).toEqual([405, 400, 400, 400, 413, 404, 404, 404]);
    expect((await answers[3].json()).error).toContain('params.other');
    expect(await runsOf(ws, 'deploy')).toEqual([]);
    await expect((await ws.as('OPERATOR')).read('job(name: "deploy") { startUrl }')).rejects.toMatchObject({
      code: 'FORBIDDEN',
    });
  });
});
