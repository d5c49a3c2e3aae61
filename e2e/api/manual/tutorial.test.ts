import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { ADMIN_TOKEN, inWorkspace } from '../../harness/client';
import { blocksOf } from '../../harness/manual';
import { belfryProcess, scratchFolder, spawnBelfry } from '../../harness/process';
import { until } from '../../harness/until';

/** Runs one block after another as a terminal would, keeping its folder, variables and aliases. */
function terminal(home: string, typed: string) {
  const kept = join(scratchFolder(), 'kept');
  writeFileSync(kept, '');
  return (block: string) => {
    const script = `shopt -s expand_aliases; source '${kept}'; trap 'echo "EXIT $?"' ERR
${block}
{ alias; export -p; printf 'cd %q' "$PWD"; } > '${kept}'`;
    const env = { PATH: process.env.PATH, HOME: home };
    const { stdout, stderr } = spawnSync('bash', ['-c', script], { cwd: packagePath(''), env, input: typed });
    return `${stdout}${stderr}`;
  };
}

test('the tutorial works as it is written, on other ports', async () => {
  const [start, receive, ...steps] = blocksOf('docs/tutorial.md');
  const HOME = scratchFolder();
  writeFileSync(join(HOME, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');

  expect(start.code).toBe('npm start\n');
  const belfry = await belfryProcess({ args: ['--examples'], env: { HOME } });
  const main = inWorkspace(belfry, { id: '', slug: 'main' }, ADMIN_TOKEN);
  const examplesHaveRun = async () =>
    (await main.read('incidents(job: "failing-import") { nodes { id } }')).incidents.nodes.length;
  await until(examplesHaveRun);

  const [, file] = /^node (\S+) 4001\n$/.exec(receive.code);
  const receiver = spawnBelfry(['0'], { bin: packagePath(file) });
  const [receiverUrl] = await receiver.printed(/http:\S+/);

  const type = terminal(HOME, (await main.as('EDITOR')).token);
  let printed = '';
  for (const { language, code } of steps) {
    const text = code.replaceAll('http://127.0.0.1:4000', belfry.url).replaceAll('http://127.0.0.1:4001', receiverUrl);
    if (language === 'sh') printed += type(text);
    else
      for (const line of text.trim().split('\n'))
        await expect.poll(() => printed + receiver.output.stdout).toContain(line);
  }
  // Only the run that is meant to fail.
  expect(printed.match(/^EXIT \d+/gm), printed).toEqual(['EXIT 2']);
  expect(type('git show --stat')).toContain('2 files changed');
});
