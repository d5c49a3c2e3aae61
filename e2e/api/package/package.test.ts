import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { ADMIN_TOKEN, inWorkspace } from '../../harness/client';
import { belfryProcess, scratchFolder } from '../../harness/process';
import { until } from '../../harness/until';

const checkout = packagePath('');
// A user's shell has none of the variables that `npm test` and vitest set.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|NODE_ENV)$/.test(name)),
);
const npm = async (cwd: string, ...args: string[]) =>
  (await promisify(execFile)('npm', args, { cwd, env })).stdout.trim();

const sources = {
  // The build is already there, and other tests are using it.
  'npm pack': async (folder: string) => [
    join(folder, await npm(checkout, 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder)),
  ],
  'a git URL': async () => ['--install-links', '--prefer-offline', `git+${pathToFileURL(checkout)}`],
};

test.each(Object.entries(sources))(
  'installed from %s, it serves the dashboard and runs jobs',
  { timeout: 900_000 },
  async (_source, argumentsFor) => {
    const prefix = scratchFolder();
    await npm(prefix, 'install', '--global', '--prefix', prefix, ...(await argumentsFor(prefix)));
    const bin = join(prefix, 'bin/belfry');
    expect(realpathSync(bin)).toContain(realpathSync(prefix));
    expect(existsSync(join(dirname(realpathSync(bin)), 'THIRD-PARTY-NOTICES.txt'))).toBe(true);

    const belfry = await belfryProcess({ bin, cwd: prefix, dataDir: join(prefix, 'data'), args: ['--examples'] });
    const page = await (await fetch(belfry.setupLink)).text();
    for (const path of [/\/_next\/[^"]+\.js/.exec(page)[0], '/graphiql/main.js']) {
      expect((await fetch(belfry.url + path)).status).toBe(200);
    }
    const main = inWorkspace(belfry, { id: '', slug: 'main' }, ADMIN_TOKEN);
    await until(async () => (await main.read('runs(states: [SUCCESS]) { nodes { id } }')).runs.nodes.length);
    await main.saveJob({ name: 'hello', tasks: { greet: { shell: 'echo hello' } } });
    await main.waitForRun(await main.startRun('hello'), 'SUCCESS');
    expect((await belfry.kill('SIGTERM')).code).toBe(0);
  },
);
