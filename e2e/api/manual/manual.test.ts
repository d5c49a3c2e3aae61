import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parse, validate } from 'graphql';
import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../api/src/definition/parse';
import { packagePath } from '../../../api/src/package';
import { testBelfry } from '../../harness/belfry';
import { cliFor } from '../../harness/cli';
import { codeOf, PAGES, proseOf, read, spansOf } from '../../harness/manual';
import { runBelfry } from '../../harness/process';

const belfry = await testBelfry();

/** Cases for `test.each`, from every page. Finding none means that the search is broken. */
function everyBlock(language: string, pattern = /./) {
  const found = PAGES.flatMap((page) => codeOf(page, language).map((code, at) => [`${page}, block ${at + 1}`, code]));
  const cases = found.filter(([, code]) => pattern.test(code));
  expect(cases).not.toEqual([]);
  return cases;
}

describe('definitions', () => {
  test.each(everyBlock('yaml', /^(?!#|channels:)/))('%s is a valid job', (_, source) => {
    expect(parseDefinition(source).tasks).not.toHaveLength(0);
  });

  test.each(everyBlock('yaml', /^(#|channels:)/))('%s passes belfry validate', async (_, source) => {
    const cli = cliFor(belfry.url);
    cli.write({ 'file.yaml': source });
    expect(await cli.run('validate', 'file.yaml')).toMatchObject({ code: 0, stderr: '' });
  });

  test("the README's job waits for its review, and then publishes", async () => {
    const ws = await belfry.workspace();
    const { name } = await ws.saveJob(codeOf('README.md', 'yaml')[0], { paused: true });
    const run = await ws.startRun(name);
    await ws.waitForRun(run, 'BLOCKED');
    await ws.gql(
      `mutation ($workspace: String!) { approveTask(workspace: $workspace, run: "${run}", task: "review") { state } }`,
    );
    await ws.waitForRun(run, 'SUCCESS');
  });
});

describe('the API', () => {
  async function runExample(language: string, program: string, ...args: string[]) {
    const { token, slug } = await (await belfry.workspace({ trusted: false })).as('EDITOR');
    const env = { PATH: process.env.PATH, BELFRY_URL: belfry.url, BELFRY_TOKEN: token };
    const [code] = codeOf('docs/api.md', language);
    return { slug, ...(await promisify(execFile)(program, [...args, code], { env, cwd: packagePath('e2e') })) };
  }

  test.each(everyBlock('graphql'))('%s is a valid operation', (_, source) => {
    expect(validate(belfry.schema, parse(source))).toEqual([]);
  });

  test('the client saves a job, starts it and follows it to its end', async () => {
    const { stdout } = await runExample('js', process.execPath, '--input-type=module', '--eval');
    expect(stdout).toMatch(/^(\w+\n)+SUCCESS\n$/);
  });

  test("the first request lists the token's workspace", async () => {
    const { slug, stdout } = await runExample('sh', 'sh', '-c');
    expect(JSON.parse(stdout)).toMatchObject({ data: { workspaces: [{ slug }] } });
  });
});

describe('command lines', () => {
  const lines = PAGES.flatMap((page) => [...spansOf(page), ...codeOf(page, 'sh').join('').split('\n')]);
  const uses = lines.flatMap((line) => [...line.matchAll(/^(?:\w+=\S+ )*belfry (import [a-z]+|[a-z][a-z-]*)([^#]*)/g)]);
  const commands = [...new Set(uses.map(([, command]) => command))];
  const flagsIn = (text: string): string[] => text.match(/(?<![\w-])--?[a-z][a-z-]*/g) ?? [];

  test.each(commands)('belfry %s exists, with the flags that it is given', async (command) => {
    const { stdout } = await runBelfry([...command.split(' '), '--help']);
    expect(stdout).toContain(`Usage: belfry ${command}`);
    const given = uses.flatMap(([, used, rest]) => (used === command ? flagsIn(rest) : []));
    expect(given.filter((flag) => !flagsIn(stdout).includes(flag))).toEqual([]);
  });

  test('no command is left out', async () => {
    const { stdout } = await runBelfry(['--help']);
    const listed = stdout.match(/(?<=^ {2})[a-z][a-z-]+/gm);
    expect(listed.filter((command) => !commands.includes(command))).toEqual(['help']);
  });

  test('every setting is listed, and no other', () => {
    const settingsIn = (path: string) => new Set(read(path).match(/\bBELFRY_[A-Z_]+/g));
    expect(settingsIn('docs/operating.md')).toEqual(settingsIn('api/src/cli/config.ts'));
  });
});

describe('links', () => {
  const anchorsOf = (page: string) =>
    proseOf(page)
      .match(/(?<=^#+ ).+/gm)
      .map((heading) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );

  const besideCode = readdirSync(packagePath('api/src'), { recursive: true, encoding: 'utf8' }).flatMap((path) =>
    path.endsWith('README.md') ? `api/src/${path}` : [],
  );

  test.each([...PAGES, ...besideCode, 'web/README.md'])('every link and path in %s leads somewhere', (page) => {
    const links: string[] = proseOf(page).match(/(?<=\]\()(?!https:)[^)]+/g) ?? [];
    const broken = links.filter((link) => {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(packagePath(target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    const paths = spansOf(page).filter((span) => /^(api|db|docs|e2e|web)\/[\w./-]+$/.test(span));
    expect([...broken, ...paths.filter((path) => !existsSync(packagePath(path)))]).toEqual([]);
  });

  test('the README lists every page', () => {
    const unlisted = PAGES.filter((page) => page.startsWith('docs/') && !read('README.md').includes(`](${page})`));
    expect(unlisted).toEqual([]);
  });

  test.each(['api/src', 'db/src', 'e2e', 'web/src'])('the architecture names every folder of %s', (parent) => {
    const folders = readdirSync(packagePath(parent), { withFileTypes: true }).filter((entry) => entry.isDirectory());
    const known = [...spansOf('docs/architecture.md'), 'node_modules', 'test-results', '.turbo'];
    expect(folders.map(({ name }) => name).filter((name) => !known.includes(name))).toEqual([]);
  });
});
