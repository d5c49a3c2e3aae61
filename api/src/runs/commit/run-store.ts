import { LRUCache } from 'lru-cache';
import type { JobDefinition, Json } from '../../definition/types';
import { sizeOf } from '../../engine/outputs';
import { type StoredRun, weightOf } from './stored-run';

const MOST_BYTES = 64 * 2 ** 20;
/** A run that outweighs the store stays in it all the same, or each of its steps would read it again. */
const HEAVIEST = MOST_BYTES * 0.75;
/** As JSON. Runs keep their definitions alive, and many runs share one, so these are counted apart. */
const MOST_DEFINITION_BYTES = 24 * 2 ** 20;

/** The runs that are in memory between rounds, by id. Those used longest ago make room. */
export function createRunStore() {
  const runsOn = new Map<JobDefinition, number>();
  let definitionBytes = 0;

  function count(definition: JobDefinition, change: 1 | -1) {
    const before = runsOn.get(definition) ?? 0;
    if (before + change === 0) runsOn.delete(definition);
    else runsOn.set(definition, before + change);
    if (before === 0 || before + change === 0) definitionBytes += change * sizeOf(definition as object as Json);
  }

  const entries = new LRUCache<string, { stored: StoredRun; definition: JobDefinition }>({
    maxSize: MOST_BYTES,
    sizeCalculation: ({ stored }) => Math.min(weightOf(stored.run), HEAVIEST),
    dispose: ({ definition }) => count(definition, -1),
  });

  return {
    get: (runId: string) => entries.get(runId)?.stored,
    delete: (runId: string) => void entries.delete(runId),
    add(stored: StoredRun) {
      const { definition } = stored.run.job;
      count(definition, 1);
      entries.set(stored.run.head.id, { stored, definition });
      while (definitionBytes > MOST_DEFINITION_BYTES && entries.size > 1) entries.pop();
    },
  };
}
