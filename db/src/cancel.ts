import { setTimeout as sleep } from 'node:timers/promises';

const AGAIN_MS = 100;

/**
 * Runs a transaction's `work`, and calls `cancel` from the moment that `signal` aborts until the work ends, since one cancel
 * stops only the statement that is running. It returns only after the last cancel, so none can hit the connection's next user.
 */
export async function untilAborted<T>(signal: AbortSignal, cancel: () => Promise<unknown>, work: () => Promise<T>) {
  signal.throwIfAborted();
  let working = true;
  let cancelling: Promise<void> | undefined;
  async function keepCancelling() {
    // If the cancel cannot be sent, the statement's own timeout still ends it.
    while (working) await Promise.allSettled([cancel(), sleep(AGAIN_MS)]);
  }
  const onAbort = () => {
    cancelling = keepCancelling();
  };
  signal.addEventListener('abort', onAbort);
  try {
    return await work();
  } finally {
    working = false;
    signal.removeEventListener('abort', onAbort);
    await cancelling;
    signal.throwIfAborted();
  }
}
