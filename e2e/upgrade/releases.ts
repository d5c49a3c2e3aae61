import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../api/src/package';
import { scratchFolder } from '../harness/process';

/** Each format of stored data that has been released, and the commit that wrote it. */
export const RELEASES = [{ format: 1, commit: '6f10786' }];

/** The folder that holds a format's `backup.tar` and `scene.json`. */
export const fixtureOf = (format: number) => packagePath(`e2e/upgrade/format-${format}`);

/** False in a shallow clone, or in a copy of the files alone. */
export const isInHistory = (commit: string) =>
  spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: packagePath('') }).status === 0;

/** Builds the `belfry` command of a commit, with that commit's own packages and no dashboard, and returns its path. */
export async function buildRelease(commit: string): Promise<string> {
  const folder = scratchFolder();
  const steps = [
    'git -C "$1" archive "$2" | tar -x',
    'npm ci --prefix=. --include=dev --ignore-scripts --prefer-offline --no-audit -w api -w db --include-workspace-root',
    'npm run build --prefix=. -w api',
  ];
  await promisify(execFile)('sh', ['-ec', steps.join('\n'), 'build', packagePath(''), commit], { cwd: folder });
  return join(folder, 'api/dist/belfry.js');
}
