import type { Accounts } from './accounts';

/** Once slices have taken this long in one pass of the event loop, sockets and timers are served before the next. */
const PASS_MS = 5;
/** A pass that takes longer than this has overrun, whether through a long piece, the collector or results that came together. */
const LONG_PASS_MS = 15;
/** The most time that overruns can earn the light accounts. */
const MOST_OWED_MS = 250;
/** A request takes many passes of the event loop, with waits about this long between them. */
const GRACE_MS = 30;
/** Accounts whose loads differ by less do not give way to each other. */
const MUCH_MORE_LOAD = 30;

type Place = 'first' | 'last';

/** An account's waiting work. The two places take turns, so that neither can starve the other. */
interface Line extends Record<Place, (() => void)[]> {
  served?: Place;
  /** When it began to wait for its next slice. */
  since: number;
}

function nextPlace({ first, last, served }: Line): Place {
  if (first.length === 0) return 'last';
  return served === 'first' && last.length > 0 ? 'last' : 'first';
}

/** Shares the main thread between accounts in time slices, and charges each for its own. */
export function createSlices(accounts: Accounts, elapsedMs: () => number) {
  const waiting = new Map<string, Line>();
  let running: { began: number; chargedElsewhere: number } | undefined;
  /** By the slices of this pass of the event loop. */
  let passMs = 0;
  let isPassEnding = false;
  /** Of the light accounts that have just had the thread, the one with the lowest load. */
  const lightest = { account: '', load: 0, at: -Infinity };
  /** For this long, others may be held back while a lighter account has use for the thread. */
  let owedMs = MOST_OWED_MS;
  let hold: { since: number; timer: NodeJS.Timeout } | undefined;

  function charge(account: string, processorMs: number, waitedMs = 0) {
    accounts.charge(account, { processorMs, waitedMs });
    const now = elapsedMs();
    if (accounts.isHeavy(account, now)) return;
    const load = accounts.loadOf(account, now);
    if (account === lightest.account || load < lightest.load || now > lightest.at + GRACE_MS)
      Object.assign(lightest, { account, load, at: now });
  }

  function begin(account: string, now: number, waitedMs: number) {
    const slice = { began: now, chargedElsewhere: 0 };
    running = slice;
    // A tick that a microtask asks for runs once no microtask is left, which is when the work next waits for I/O.
    queueMicrotask(() =>
      process.nextTick(() => {
        const tookMs = elapsedMs() - slice.began;
        running = undefined;
        passMs += tookMs;
        charge(account, tookMs - slice.chargedElsewhere, waitedMs);
        beginNext();
      }),
    );
    if (isPassEnding) return;
    isPassEnding = true;
    setImmediate(() => {
      const tookMs = elapsedMs() - now;
      if (tookMs > LONG_PASS_MS) owedMs = Math.min(owedMs + tookMs, MOST_OWED_MS);
      isPassEnding = false;
      passMs = 0;
      beginNext();
    });
  }

  /** A light account before any heavy one, and then the lowest load. */
  function firstInLine(now: number) {
    let first: { account: string; line: Line; isHeavy: boolean; load: number } | undefined;
    for (const [account, line] of waiting) {
      const [isHeavy, load] = [accounts.isHeavy(account, now), accounts.loadOf(account, now)];
      if (!first || (Number(isHeavy) - Number(first.isHeavy) || load - first.load) < 0)
        first = { account, line, isHeavy, load };
    }
    return first;
  }

  function beginNext() {
    if (running || passMs >= PASS_MS || waiting.size === 0) return;
    const now = elapsedMs();
    const next = firstInLine(now);
    if (!next) return;
    if (hold) {
      clearTimeout(hold.timer);
      owedMs = Math.max(0, owedMs - (now - hold.since));
      hold = undefined;
    }
    const { account, line, isHeavy, load } = next;
    const givesWay = account !== lightest.account && (isHeavy || load > lightest.load + MUCH_MORE_LOAD);
    const holdMs = givesWay ? Math.min(lightest.at + GRACE_MS - now, owedMs) : 0;
    if (holdMs > 0) {
      hold = { since: now, timer: setTimeout(beginNext, holdMs) };
      return;
    }
    line.served = nextPlace(line);
    line[line.served].shift()?.();
    if (line.first.length + line.last.length === 0) waiting.delete(account);
    begin(account, now, now - line.since);
    line.since = now;
  }

  return {
    /**
     * Resolves when the account may use the main thread. All that then runs, until it waits for I/O, is charged to it.
     * Await it before each piece of work, and in every loop whose length a workspace decides: it costs a few microseconds.
     * Work that holds a lock or a connection goes `first`, and so does not wait behind the account's own backlog.
     */
    slice(account: string, place: Place = 'last'): Promise<void> {
      return new Promise((start) => {
        const line = waiting.get(account) ?? { first: [], last: [], since: elapsedMs() };
        waiting.set(account, line);
        line[place].push(start);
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
