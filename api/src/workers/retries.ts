import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient, Refusal } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { hasFailedForLong } from '../runtime/supervisor';

/** With `mayGiveUp`, it throws once the work has kept failing for a reason other than a database outage. */
export type WithRetries = <T>(work: () => Promise<T>, options?: { mayGiveUp: boolean }) => Promise<T>;

/** Retries a task's database work until it succeeds. It throws on a Refusal, and once the server has stopped. */
export function createRetries({ lifecycle, clock, log, supervisor }: Runtime): WithRetries {
  let stopped = false;
  lifecycle.onStop(() => {
    stopped = true;
  });

  async function retry<T>(work: () => Promise<T>, firstError: unknown, mayGiveUp?: boolean): Promise<T> {
    let error = firstError;
    let faults: { since: number; failures: number } | undefined;
    for (let pause = 50; ; pause = Math.min(pause * 2, 1000)) {
      if (stopped || error instanceof Refusal) throw error;
      if (pause === 50) log.warn({ err: error }, "A worker's write failed, and will be repeated");
      if (isTransient(error)) faults = undefined;
      else faults = { since: faults?.since ?? clock.now(), failures: (faults?.failures ?? 0) + 1 };
      if (faults && hasFailedForLong(faults, clock.now())) {
        if (mayGiveUp) throw error;
        const message =
          "A task cannot be prepared, or its result stored. Belfry keeps trying, and the server's log has the cause.";
        supervisor.tellAdmins({ about: 'running a task', message, error });
      }
      await sleep(pause);
      try {
        return await work();
      } catch (next) {
        error = next;
      }
    }
  }

  return (work, options) => work().catch((error) => retry(work, error, options?.mayGiveUp));
}
