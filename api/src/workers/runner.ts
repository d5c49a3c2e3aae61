import { formatDuration } from '../definition/duration';
import type { Work } from '../definition/kinds/table';
import type { AttemptResult } from '../engine/types';
import type { Clock } from '../runtime/clock';
import { messageOf } from '../runtime/errors';
import type { Meter } from '../runtime/meter/meter';
import { createShares } from '../runtime/meter/shares';
import type { ExecutionContext, Executor, Stop, UnreadResult } from './executors/executor';
import { Spool } from './executors/spool';
import { createExecutors } from './executors/table';
import { failure, limitDepth, type Order } from './orders';
import { createSpawner } from './processes/spawner';
import { startTimeLimit } from './time-limit';

/** The time between asking work to stop and killing it. */
const GRACE = 10_000;
const SHUTDOWN_GRACE = 2000;
/** A result of up to this many bytes is read at once. */
const SMALL_RESULT = 4096;
/** A byte of a result takes about this many by the time that it has been parsed, masked and sent to the database. */
const GROWTH = 16;
/** For messages that have arrived in part. It is apart from the meter's memory, since the sender decides for how long. */
const BUFFER_BYTES = 64 * 1024 * 1024;

const noSlice = () => undefined;

interface Surroundings extends Pick<ExecutionContext, 'network' | 'log'> {
  /** The meter's account for the work. */
  account: string;
  /** The result's memory counts as held until what this returns has resolved. */
  finish(result: AttemptResult): unknown;
}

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
export function createRunner(clock: Clock, meter: Meter) {
  const buffers = createShares(BUFFER_BYTES, meter);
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

  /** Only work that has ended holds memory for its result, so the far side has no say in how long that is. */
  async function readResult({ bytes, read }: UnreadResult, account: string, finish: Surroundings['finish']) {
    const memory = bytes > SMALL_RESULT ? meter.memory.open(account, 'results') : undefined;
    const slice = memory ? () => meter.slice(account) : noSlice;
    if (memory) await memory.waitFor(bytes * GROWTH);
    try {
      const result = await read(slice).catch((error) => failure(messageOf(error)));
      if (memory) await slice();
      await finish(result);
    } finally {
      memory?.release();
    }
  }

  return {
    /** What a worker with this runner can run. */
    capabilities: Object.keys(executors),

    start({ key, work, timeout, retriesLeft }: Order, { account, network, log, finish }: Surroundings) {
      const limit = startTimeLimit(clock, timeout, (length) =>
        stop(execution, { ok: false, reason: `It timed out after ${formatDuration(length)}.`, timedOut: true }),
      );
      const execution: Execution = { retriesLeft, cancelTimer: limit.cancel };
      running.set(key, execution);
      let spools: Set<Spool> | undefined;

      function report(result: AttemptResult) {
        for (const spool of spools ?? []) spool.close();
        return finish(limitDepth(result));
      }
      function end(ending: AttemptResult | UnreadResult) {
        running.delete(key);
        execution.cancelTimer?.();
        const result = execution.stopResult ?? ending;
        void ('read' in result ? readResult(result, account, report) : report(result));
      }
      const context: ExecutionContext = {
        network,
        log,
        finish: end,
        slice: () => limit.leaveOut(meter.slice(account)),
        async buffer(bytes) {
          const holding = buffers.open(account);
          await limit.leaveOut(holding.waitFor(bytes));
          return holding.release;
        },
        spool() {
          spools ??= new Set();
          return new Spool(spools);
        },
      };
      try {
        const execute = executors[work.kind] as Executor<Work>;
        execution.stop = execute(work, context);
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
