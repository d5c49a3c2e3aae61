import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/package';
import { missingUpgrades } from './compare';
import { describeShapes } from './describe';

// Records the fields of every stored shape, and refuses a change that would misread what is already stored.

const record = packagePath('api/stored-shapes.json');
const files = ['api/src', 'db/src']
  .map((folder) => packagePath(folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)))
  .filter((file) => /(?<!\.test)\.ts$/.test(file) && readFileSync(file, 'utf8').includes('storedShape'))
  .sort();

const shapes = describeShapes(files);
const missing = missingUpgrades(JSON.parse(readFileSync(record, 'utf8')), shapes);
if (missing.length > 0) {
  console.error(`Add an upgrade to each of these shapes, as CONTRIBUTING.md describes.\n${missing.join('\n')}`);
  process.exit(1);
}
writeFileSync(process.argv[2] ?? record, `${JSON.stringify(shapes, null, 2)}\n`);
