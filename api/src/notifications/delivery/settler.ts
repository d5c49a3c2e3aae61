import { isTransient } from '../../runtime/errors';
import { paced } from '../../runtime/pace';
import type { DeliveryApp } from './feature';
import { type FinishedTry, settle } from './settle';

const REST_MS = 5;
const RETRY_MS = 1000;
/** A batch ends with the try that takes it past so many records. */
const LARGEST_BATCH = 500;

/** The loop that stores how one workspace's tries ended. */
export function createSettler(
  app: DeliveryApp,
  workspaceId: string,
  onStored: (batch: FinishedTry[]) => void,
  isStopped: () => boolean,
) {
  const watch = app.supervisor.watch('storing the results of messages', workspaceId);
  const waiting: FinishedTry[] = [];
  let size = LARGEST_BATCH;

  function nextBatch() {
    let records = 0;
    let count = 0;
    while (count < waiting.length && records < size) records += waiting[count++]?.all.length ?? 0;
    return waiting.splice(0, count);
  }

  /** Returns the tries that could not be stored. If they fail together, each is tried alone. */
  async function store(batch: FinishedTry[]): Promise<{ tried: FinishedTry; error: unknown }[]> {
    try {
      await app.meter.connections.hold(workspaceId, 1, () => settle(app, workspaceId, batch));
    } catch (error) {
      if (batch.length === 1 || isTransient(error)) return batch.map((tried) => ({ tried, error }));
      const failures = [];
      for (const tried of batch) failures.push(...(await store([tried])));
      return failures;
    }
    onStored(batch);
    return [];
  }

  const loop = paced(REST_MS, async () => {
    if (waiting.length === 0) return;
    const batch = nextBatch();
    const isBehind = waiting.length > 0;
    const failures = await store(batch);
    const [failure] = failures;
    size = failure && isTransient(failure.error) ? Math.ceil(batch.length / 2) : Math.min(2 * size, LARGEST_BATCH);
    if (isBehind && !failure) loop.poke(true);
    if (!failure) return watch.succeeded();
    watch.failed(failure.error);
    waiting.push(...failures.map(({ tried }) => tried));
    if (!isStopped()) setTimeout(loop.poke, RETRY_MS).unref();
  });

  return {
    ...loop,
    add(tried: FinishedTry) {
      waiting.push(tried);
      loop.poke();
    },
  };
}
