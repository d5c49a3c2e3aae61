import { isOutage } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';

/** A long deletion. After each small step it yields the number of rows that the step deleted. */
export type Cleanup = AsyncGenerator<number, void>;

export interface WantedCleanup {
  /** The meter's account for it. */
  account: string;
  /** Tells it from the account's other cleanups. */
  part: string;
  /** No step may take more than `rows` rows. */
  start(rows: number): Cleanup;
}

const WORK_MS = 200;
const REST_MS = 200;
const ROWS_A_STEP = 500;

/**
 * Registers an alarm that runs cleanups a step at a time, the lightest account's first, and pauses for as long as it has
 * worked. One whose step fails starts again with smaller steps. `find` lists the cleanups that should be under way.
 */
export function scheduleCleanups(
  { alarms, clock, meter, supervisor }: Pick<Runtime, 'alarms' | 'clock' | 'meter' | 'supervisor'>,
  name: string,
  sweepMs: number,
  find: (now: number) => Promise<WantedCleanup[]>,
) {
  type UnderWay = WantedCleanup & { key: string; rows: number; steps: Cleanup };
  const underWay = new Map<string, UnderWay>();

  async function step(cleanup: UnderWay) {
    const { account, key } = cleanup;
    await meter.slice(account);
    const began = performance.now();
    try {
      const { done, value } = await cleanup.steps.next();
      if (done) underWay.delete(key);
      else meter.charge(account, { rowsWritten: value });
    } catch (error) {
      if (isOutage(error) || cleanup.rows === 1) {
        underWay.delete(key);
        const message = `A step failed (${key}), and will be tried again later. The server's log has the cause.`;
        if (!isOutage(error)) supervisor.tellAdmins({ about: name, message, error });
      } else {
        cleanup.rows = Math.ceil(cleanup.rows / 10);
        cleanup.steps = cleanup.start(cleanup.rows);
      }
    } finally {
      // Nearly all of it is the database's time.
      meter.charge(account, { processorMs: performance.now() - began });
    }
  }

  alarms.register(name, sweepMs, async (now) => {
    for (const wanted of await find(now)) {
      const key = `${wanted.account} ${wanted.part}`;
      if (!underWay.has(key))
        underWay.set(key, { ...wanted, key, rows: ROWS_A_STEP, steps: wanted.start(ROWS_A_STEP) });
    }
    const until = performance.now() + WORK_MS;
    while (underWay.size > 0) {
      const loaded = [...underWay.values()].map((cleanup) => ({ cleanup, load: meter.loadOf(cleanup.account) }));
      for (const { cleanup } of loaded.sort((a, b) => a.load - b.load)) {
        if (performance.now() > until) return clock.now() + REST_MS;
        await step(cleanup);
      }
    }
    return null;
  });
}
