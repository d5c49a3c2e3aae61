import type { Work } from '../definition/kinds/table';
import type { Clock } from '../runtime/clock';
import type { Meter } from '../runtime/meter/meter';
import { createShares } from '../runtime/meter/shares';
import { Execution, type Surroundings } from './execution';
import type { Executor } from './executors/executor';
import { createExecutors } from './executors/table';
import { failure, type Order } from './orders';
import { createSpawner } from './processes/spawner';

const SHUTDOWN_GRACE = 2000;
/** For messages that have arrived in part. It is apart from the meter's memory, since the sender decides for how long. */
const BUFFER_BYTES = 64 * 1024 * 1024;

/**
 * Runs orders, and stops them on request or when they time out. The built-in worker and outside workers both use it.
 */
export function createRunner(clock: Clock, meter: Meter) {
  const spawner = createSpawner();
  const executors = createExecutors(spawner);
  const running = new Map<string, Execution>();
  const shared = { clock, meter, running, buffers: createShares(BUFFER_BYTES, meter) };

  return {
    /** What a worker with this runner can run. */
    capabilities: Object.keys(executors),

    start(order: Order, surroundings: Surroundings) {
      new Execution(shared, order, surroundings).start(executors[order.work.kind] as Executor<Work>, order.work);
    },

    stop: (key: string) => running.get(key)?.stop(failure('It was stopped.')),

    /**
     * For a worker that has had no contact for a whole lease, since the server may be retrying these attempts
     * elsewhere.
     */
    stopThoseWithRetries() {
      for (const execution of running.values()) {
        if (execution.retriesLeft) execution.stop(failure('Its worker was cut off for longer than its lease.'));
      }
    },

    /** For a worker that is shutting down, once its time to drain is over. */
    stopAll() {
      const result = failure('Its worker shut down before it ended.');
      for (const execution of running.values()) execution.stop(result, SHUTDOWN_GRACE);
    },

    close: spawner.close,
  };
}
