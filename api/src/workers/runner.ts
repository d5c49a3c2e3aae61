import { formatDuration } from '../definition/duration';
import type { Work } from '../definition/kinds/table';
import type { AttemptResult } from '../engine/types';
import type { Clock } from '../runtime/clock';
import { messageOf } from '../runtime/errors';
import type { Executor, Stop, Surroundings } from './executors/executor';
import { createExecutors } from './executors/table';
import { failure, type Order, shallow } from './orders';
import { createSpawner } from './processes/spawner';

/** Between asking work to stop and killing it. */
const GRACE = 10_000;
const LAST_GRACE = 2000;

interface Execution {
  retriesLeft: boolean;
  stop?: Stop;
  /** What to report in place of the work's own result, once it was stopped. */
  verdict?: AttemptResult;
  cancelTimer?: () => void;
}

/** The core of every worker, built in or outside: it carries out orders, and stops them when asked or overdue. */
export function createRunner(clock: Clock) {
  const spawner = createSpawner();
  const executors = createExecutors(spawner);
  const running = new Map<string, Execution>();

  function stop(execution: Execution, verdict: AttemptResult, grace = GRACE) {
    if (execution.verdict && grace === GRACE) return;
    execution.verdict ??= verdict;
    execution.cancelTimer?.();
    execution.cancelTimer = clock.at(clock.now() + grace, () => execution.stop?.(true));
    execution.stop?.(false);
  }

  return {
    start({ key, work, timeout, retriesLeft }: Order, { network, log, finish }: Surroundings) {
      const execution: Execution = { retriesLeft };
      running.set(key, execution);
      const end = (result: AttemptResult) => {
        running.delete(key);
        execution.cancelTimer?.();
        finish(execution.verdict ?? shallow(result));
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

    /** For a worker that is out of touch past its lease: these attempts may be about to start elsewhere. */
    stopThoseWithRetries() {
      for (const execution of running.values()) {
        if (execution.retriesLeft) stop(execution, failure('Its worker was cut off for longer than its lease.'));
      }
    },

    /** For a worker that has waited long enough to shut down. */
    stopAll() {
      const verdict = failure('Its worker shut down before it ended.');
      for (const execution of running.values()) stop(execution, verdict, LAST_GRACE);
    },

    close: spawner.close,
  };
}
