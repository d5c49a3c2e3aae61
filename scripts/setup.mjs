// Installs the npm packages, and those of the named programs that are missing: setup.mjs postgres chromium …
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findPostgres, toolsFolder } from '../db/src/cluster/programs.mjs';
import { findChromium, findProgram } from './programs.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const PROGRAMS = {
  postgres: {
    title: 'PostgreSQL 15 or later',
    find: findPostgres,
    apt: 'postgresql',
    brew: 'postgresql@17',
    conda: 'postgresql',
    hint: 'If that gives an older one, see https://www.postgresql.org/download/, or set DATABASE_URL.',
  },
  faketime: { title: 'faketime', find: () => findProgram('faketime'), apt: 'faketime', brew: 'libfaketime' },
  chromium: { title: 'Chromium', find: findChromium, apt: 'chromium', otherwise: 'npx playwright install chromium' },
  ps: { title: 'ps', find: () => findProgram('ps'), apt: 'procps' },
  // Debian's core packages start no service. What conda-forge calls "mariadb" is a client for Python.
  mariadb: {
    title: 'MariaDB',
    find: () => findProgram('mariadbd'),
    apt: 'mariadb-server-core mariadb-client-core',
    brew: 'mariadb',
  },
};

/** A program whose packages have its own name. */
const namesake = (name) => ({ title: name, find: () => findProgram(name), apt: name, brew: name });

function run(command) {
  console.log(`$ ${command}`);
  return spawnSync(command, { shell: true, stdio: 'inherit' }).status === 0;
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

function packagesAreInstalled() {
  const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});
  const installed = read('node_modules/.package-lock.json');
  return Object.entries(read('package-lock.json')).every(
    ([path, { version, optional }]) =>
      !path.includes('node_modules/') || optional || (path in installed && installed[path].version === version),
  );
}

/** The commands that could install a program on this machine, the least intrusive first. */
function waysToInstall({ apt, brew, conda, otherwise }) {
  const condaProgram = findProgram('micromamba', 'mamba', 'conda');
  const isRoot = process.getuid?.() === 0;
  const sudo = isRoot ? '' : 'sudo ';
  // An update fails if any one source is down, and Debian's own may still serve.
  const byApt =
    findProgram('apt-get') &&
    `${sudo}apt-get update; ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${apt}`;
  return [
    isRoot && byApt,
    brew && findProgram('brew') && `brew install ${brew}`,
    conda &&
      condaProgram &&
      `"${condaProgram}" create -y -p "${join(toolsFolder, conda)}" --override-channels -c conda-forge ${conda}`,
    !isRoot && byApt,
    otherwise,
  ].filter(Boolean);
}

function ensure(program) {
  if (program.find()) return;
  console.log(`Installing ${program.title}.`);
  const ways = waysToInstall(program);
  if (ways.some((command) => run(command) && program.find())) return;
  const advice = ways.length > 0 ? ways : [`sudo apt-get install ${program.apt}`, `brew install ${program.brew}`];
  const hint = program.hint ? `\n${program.hint}` : '';
  fail(`${program.title} could not be installed. Run one of these, then try again:\n  ${advice.join('\n  ')}${hint}`);
}

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19))
  fail(`Belfry needs Node.js 20.19 or later, and this is ${process.version}.`);

if (!packagesAreInstalled()) {
  console.log('Installing the npm packages.');
  // The flags undo what a global or production install, of which this may be a step, would hand down.
  const here = '--include=dev --global=false --location=project --prefix=. --install-links=false';
  if (!run(`npm ci --ignore-scripts --loglevel=error ${here}`)) fail('The npm packages could not be installed.');
}
for (const name of process.argv.slice(2)) ensure(PROGRAMS[name] ?? namesake(name));
