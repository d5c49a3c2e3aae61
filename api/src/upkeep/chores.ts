import { isOutage } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';

/** Long work that yields after each small step. */
export type Chore = AsyncGenerator<void, void>;

const WORK_MS = 200;
const REST_MS = 200;

/**
 * Registers an alarm that gives its chores a step each in turn, and rests as long as it works, so that neither live
 * work nor a small workspace waits for a large one. `find` names the chores that should be under way.
 */
export function doChores(
  { alarms, clock, supervisor }: Pick<Runtime, 'alarms' | 'clock' | 'supervisor'>,
  name: string,
  sweepMs: number,
  find: (now: number) => Promise<[key: string, start: () => Chore][]>,
) {
  const underWay = new Map<string, Chore>();
  alarms.register(name, sweepMs, async (now) => {
    for (const [key, start] of await find(now)) if (!underWay.has(key)) underWay.set(key, start());
    const until = performance.now() + WORK_MS;
    // A Map's iterator also visits what is put back at its end.
    for (const [key, chore] of underWay) {
      if (performance.now() > until) return clock.now() + REST_MS;
      underWay.delete(key);
      try {
        if (!(await chore.next()).done) underWay.set(key, chore);
      } catch (error) {
        const message = `A step failed (${key}), and will be tried again later. The server's log has the cause.`;
        if (!isOutage(error)) supervisor.tellAdmins({ about: name, message, error });
      }
    }
    return null;
  });
}
