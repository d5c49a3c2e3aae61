import { formatDuration } from '../definition/duration';
import type { Work } from '../definition/kinds/table';
import type { AttemptResult } from '../engine/types';
import type { Clock } from '../runtime/clock';
import { messageOf } from '../runtime/errors';
import type { ExecutionContext, Executor, Stop } from './executors/executor';
import { createExecutors } from './executors/table';
import { failure, limitDepth, type Order } from './orders';
import { createSpawner } from './processes/spawner';

/** The time between asking work to stop and killing it. */
const GRACE = 10_000;
const SHUTDOWN_GRACE = 2000;

interface Execution {
  retriesLeft: boolean;
  stop?: Stop;
  /** Set once it is asked to stop. This is then reported in place of the executor's result. */
  stopResult?: AttemptResult;
  cancelTimer?: () => void;
}

/**
 * Runs orders, and stops them on request or when they time out. The built-in worker and outside workers both use it.
 */
export function createRunner(clock: Clock) {
  const spawner = createSpawner();
  const executors = createExecutors(spawner);
  const running = new Map<string, Execution>();

  function stop(execution: Execution, stopResult: AttemptResult, grace = GRACE) {
    if (execution.stopResult && grace === GRACE) return;
    execution.stopResult ??= stopResult;
    execution.cancelTimer?.();
    execution.cancelTimer = clock.at(clock.now() + grace, () => execution.stop?.(true));
    execution.stop?.(false);
  }

  return {
    /** What a worker with this runner can run. */
    capabilities: Object.keys(executors),

    start({ key, work, timeout, retriesLeft }: Order, { network, log, finish }: ExecutionContext) {
      const execution: Execution = { retriesLeft };
      running.set(key, execution);
      const end = (result: AttemptResult) => {
        running.delete(key);
        execution.cancelTimer?.();
        finish(execution.stopResult ?? limitDepth(result));
      };
      if (timeout !== undefined) {
        execution.cancelTimer = clock.at(clock.now() + timeout, () =>
          stop(execution, { ok: false, reason: `It timed out after ${formatDuration(timeout)}.`, timedOut: true }),
        );
      }
      try {
        const execute = executors[work.kind] as Executor<Work>;
        execution.stop = execute(work, { network, log, finish: end });
      } catch (error) {
        end(failure(messageOf(error)));
      }
    },

    stop(key: string) {
      const execution = running.get(key);
      if (execution) stop(execution, failure('It was stopped.'));
    },

    /**
     * For a worker that has had no contact for a whole lease, since the server may be retrying these attempts
     * elsewhere.
     */
    stopThoseWithRetries() {
      for (const execution of running.values()) {
        if (execution.retriesLeft) stop(execution, failure('Its worker was cut off for longer than its lease.'));
      }
    },

    /** For a worker that is shutting down, once its time to drain is over. */
    stopAll() {
      const stopResult = failure('Its worker shut down before it ended.');
      for (const execution of running.values()) stop(execution, stopResult, SHUTDOWN_GRACE);
    },

    close: spawner.close,
  };
}
