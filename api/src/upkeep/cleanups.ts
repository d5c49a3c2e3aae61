import { isOutage } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';

/** A long deletion, which yields after each small step so that others can have theirs. */
export type Cleanup = AsyncGenerator<void, void>;

const WORK_MS = 200;
const REST_MS = 200;

/**
 * Registers an alarm that runs cleanups in rotation, a step at a time, and pauses for as long as it has worked. So a large
 * workspace delays neither live work nor a small workspace. `find` lists the cleanups that should be under way.
 */
export function scheduleCleanups(
  { alarms, clock, supervisor }: Pick<Runtime, 'alarms' | 'clock' | 'supervisor'>,
  name: string,
  sweepMs: number,
  find: (now: number) => Promise<[key: string, start: () => Cleanup][]>,
) {
  const underWay = new Map<string, Cleanup>();
  alarms.register(name, sweepMs, async (now) => {
    for (const [key, start] of await find(now)) if (!underWay.has(key)) underWay.set(key, start());
    const until = performance.now() + WORK_MS;
    // A Map's iterator also visits the entries that are added while it runs, which makes the rotation.
    for (const [key, cleanup] of underWay) {
      if (performance.now() > until) return clock.now() + REST_MS;
      underWay.delete(key);
      try {
        if (!(await cleanup.next()).done) underWay.set(key, cleanup);
      } catch (error) {
        const message = `A step failed (${key}), and will be tried again later. The server's log has the cause.`;
        if (!isOutage(error)) supervisor.tellAdmins({ about: name, message, error });
      }
    }
    return null;
  });
}
