import { AsyncLocalStorage } from 'node:async_hooks';

let inFlight = 0;

/**
 * Wraps a call into better-auth. It follows its requests with AsyncLocalStorage, which before Node 24 slows every promise
 * of the process for as long as it is enabled. Each storage enables itself again when it is next used.
 */
export async function withAsyncStorage<T>(call: () => Promise<T>): Promise<T> {
  inFlight++;
  try {
    return await call();
  } finally {
    if (--inFlight === 0) {
      const storages = Reflect.get(globalThis, Symbol.for('better-auth:global'))?.context ?? {};
      for (const storage of Object.values(storages)) if (storage instanceof AsyncLocalStorage) storage.disable();
    }
  }
}
