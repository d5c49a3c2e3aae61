import { expect, test } from 'vitest';
import { versionOf, World } from '../../engine/tests/world';
import type { JobVersion } from '../../engine/types';
import { createRunStore } from './run-store';

const MB = 2 ** 20;
const small = versionOf({ a: {} });
const ofFourMb = (): JobVersion => ({
  ...small,
  definition: { ...small.definition, description: 'x'.repeat(4 * MB - 2000) },
});

/** Adds 20 runs, and returns the ids of those that stay. */
function kept(jobOf: () => JobVersion, outputBytes = 0) {
  const store = createRunStore();
  const ids = Array.from({ length: 20 }, (_, i) => String(i));
  for (const id of ids) {
    const run = Object.assign(new World().create(id, jobOf()), { outputBytes });
    store.add({ workspaceId: 'workspace', jobId: 'job', version: 1, run });
  }
  return ids.filter((id) => store.get(id));
}

test('the oldest runs make room for large outputs, and the newest stays whatever it weighs', () => {
  expect(kept(() => small, 10 * MB)).toEqual(['18', '19']);
  expect(kept(() => small, 100 * MB)).toEqual(['19']);
});

test('a large definition counts once for all its runs', () => {
  const shared = ofFourMb();
  expect(kept(() => shared)).toHaveLength(20);
  expect(kept(ofFourMb)).toEqual(['14', '15', '16', '17', '18', '19']);
});
