import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const HEADROOM_BYTES = 128 * 1024 * 1024;
const LEAST_PERCENT = 25;
/** The factor applies to the next collection, which may find far more in use, and to every thread's heap. */
const MOST_PERCENT = 100;

const isFullCollection = (entry: PerformanceEntry) =>
  (entry as { detail?: NodeGCPerformanceDetail }).detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR;

export const growthPercent = (usedBytes: number) =>
  Math.min(Math.max(Math.round((100 * HEADROOM_BYTES) / usedBytes), LEAST_PERCENT), MOST_PERCENT);

/**
 * Lets the heap grow by about the same amount between full collections, whatever is in use. V8 goes by a factor, which is up
 * to four on a machine with much memory: too much for a large heap, while a smaller one would collect a small heap too often.
 */
export function boundHeapGrowth() {
  function setFactor() {
    setFlagsFromString(`--heap-growing-percent=${growthPercent(getHeapStatistics().used_heap_size)}`);
  }
  setFactor();
  new PerformanceObserver((list) => list.getEntries().some(isFullCollection) && setFactor()).observe({ type: 'gc' });
}
