// Has a released commit write the scene, kills it, and keeps its backup: npm run fixture -w e2e -- FORMAT
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUp } from '../harness/cleanup';
import { belfryProcess, runBelfry, scratchFolder } from '../harness/process';
import { buildRelease, fixtureOf, RELEASES } from './releases';
import { EVERYTHING, writeScene } from './scene';

/** Long enough for the notifier to have stored what it decided. */
const SETTLE_MS = 3000;

const release = RELEASES.find(({ format }) => String(format) === process.argv[2]);
if (!release) throw new Error('Name a format that is listed in releases.ts.');

try {
  const bin = await buildRelease(release.commit);
  const dataDir = scratchFolder();
  const belfry = await belfryProcess({ bin, dataDir });
  const ws = await belfry.workspace({ slug: 'analytics' });
  const scene = await writeScene(belfry, ws);
  await sleep(SETTLE_MS);
  const answers = await ws.read(EVERYTHING);
  const killedAt = new Date().toISOString();
  await belfry.kill();

  const folder = fixtureOf(release.format);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  writeFileSync(join(folder, 'scene.json'), JSON.stringify({ killedAt, ...scene, question: EVERYTHING, answers }));
  // Its PostgreSQL takes a moment to follow it.
  await sleep(SETTLE_MS);
  const { code, stderr } = await runBelfry(['backup', join(folder, 'backup.tar'), '--data-dir', dataDir], { bin });
  if (code !== 0) throw new Error(stderr);
} finally {
  await cleanUp();
}
