import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../api/src/package';
import { scratchFolder } from '../../harness/process';

const ADVICE = 'Run: npm run generate';

test.each([
  ['api/schema.graphql', 'scripts/schema.ts'],
  ['api/stored-shapes.json', 'scripts/shapes/main.ts'],
])('%s is what %s makes of the code', (committed, script) => {
  const file = join(scratchFolder(), 'generated');
  execFileSync('npx', ['tsx', script, file], { cwd: packagePath('api') });
  expect(readFileSync(packagePath(committed), 'utf8'), ADVICE).toBe(readFileSync(file, 'utf8'));
});

test('the migrations lead to the tables that the code declares', () => {
  const [db, copy] = [packagePath('db'), scratchFolder()];
  cpSync(join(db, 'migrations'), copy, { recursive: true });
  const flags = [
    '--dialect=postgresql',
    '--casing=snake_case',
    '--schema=src/schema/index.ts',
    `--out=${relative(db, copy)}`,
  ];
  const said = execFileSync('npx', ['drizzle-kit', 'generate', ...flags], { cwd: db, encoding: 'utf8' });
  expect(readdirSync(copy), ADVICE).toEqual(readdirSync(join(db, 'migrations')));
  expect(said).toContain('No schema changes');
});
