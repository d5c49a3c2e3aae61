import type { Accounts } from './accounts';

/** Once slices have taken this long in one pass of the event loop, sockets and timers are served before the next. */
const PASS_MS = 5;
/** A request takes many passes of the event loop, with waits about this long between them. */
const GRACE_MS = 10;

/** Shares the main thread between accounts in time slices, and charges each for its own. */
export function createSlices(accounts: Accounts, elapsedMs: () => number) {
  const waiting = new Map<string, (() => void)[]>();
  let running: { began: number; chargedElsewhere: number } | undefined;
  /** By the slices of this pass of the event loop. */
  let passMs = 0;
  let isPassEnding = false;
  let lightWorkAt = -Infinity;
  /** A slice that overran earns the light accounts as much time again, if they have use for it. */
  let overrunUntil = -Infinity;
  let resuming: NodeJS.Timeout | undefined;

  function charge(account: string, processorMs: number) {
    accounts.charge(account, { processorMs });
    const now = elapsedMs();
    if (!accounts.isHeavy(account)) lightWorkAt = now;
    else if (processorMs > 2 * PASS_MS) overrunUntil = now + processorMs;
  }

  function begin(account: string) {
    const slice = { began: elapsedMs(), chargedElsewhere: 0 };
    running = slice;
    // A tick that a microtask asks for runs once no microtask is left, which is when the work next waits for I/O.
    queueMicrotask(() =>
      process.nextTick(() => {
        const tookMs = elapsedMs() - slice.began;
        running = undefined;
        passMs += tookMs;
        charge(account, tookMs - slice.chargedElsewhere);
        beginNext();
      }),
    );
    if (isPassEnding) return;
    isPassEnding = true;
    setImmediate(() => {
      isPassEnding = false;
      passMs = 0;
      beginNext();
    });
  }

  function lightestWaiting() {
    const now = elapsedMs();
    let lightest: { account: string; load: number; starts: (() => void)[] } | undefined;
    for (const [account, starts] of waiting) {
      const load = accounts.loadOf(account, now);
      if (!lightest || load < lightest.load) lightest = { account, load, starts };
    }
    return lightest;
  }

  function beginNext() {
    const next = running || passMs >= PASS_MS ? undefined : lightestWaiting();
    if (!next) return;
    const { account, starts } = next;
    const holdMs = accounts.isHeavy(account) ? Math.min(lightWorkAt + GRACE_MS, overrunUntil) - elapsedMs() : 0;
    clearTimeout(resuming);
    if (holdMs > 0) {
      resuming = setTimeout(beginNext, holdMs);
      return;
    }
    starts.shift()?.();
    if (starts.length === 0) waiting.delete(account);
    begin(account);
  }

  return {
    /**
     * Resolves when the account may use the main thread. All that then runs, until it waits for I/O, is charged to it.
     * Await it before each piece of work, and in every loop whose length a workspace decides: it costs a few microseconds.
     * Work that holds a lock or a connection goes `first`, ahead of the account's own other work.
     */
    slice(account: string, place: 'first' | 'last' = 'last'): Promise<void> {
      return new Promise((start) => {
        const starts = waiting.get(account) ?? [];
        waiting.set(account, starts);
        if (place === 'first') starts.unshift(start);
        else starts.push(start);
        beginNext();
      });
    },
    /** Charges the account for work that cannot wait for a slice, such as its part of a commit that others share. */
    measure<T>(account: string, work: () => T): T {
      const began = elapsedMs();
      try {
        return work();
      } finally {
        const tookMs = elapsedMs() - began;
        if (running) running.chargedElsewhere += tookMs;
        charge(account, tookMs);
      }
    },
  };
}
