import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Clock } from './clock';
import { isRefusal, messageOf } from './errors';

/** Something that a person must know of. */
export interface Trouble {
  /** Completes "Belfry has trouble with …". Use a fixed phrase: each is reported at most once an hour. */
  about: string;
  /** What happened and what to do about it. Every viewer of the workspace can read it. */
  message: string;
  /** Tells this workspace's admins. Without it, the instance's administrator is told. */
  workspaceId?: string;
  /** For the log alone. */
  error?: unknown;
  /** In the log. Trouble that is no fault of Belfry's or its machine's is a warning. */
  level?: 'warn';
}

/** The health of one loop, poll or timer. */
export interface Watch {
  /** Runs one pass and records how it ends. It never rejects, and gives undefined if the pass failed. */
  run<T>(pass: () => Promise<T> | T): Promise<T | undefined>;
  failed(error: unknown): void;
  succeeded(): void;
}

export interface Supervisor {
  /**
   * `name` completes "Belfry has trouble with …". Failures are logged, at most once a minute. If they go on, the admins
   * are told, and the server stops being ready until a pass succeeds, so the work must be tried again by itself.
   * Work for one workspace gives its `workspaceId`: its admins are then the ones told, and the server stays ready, since
   * it still serves the others.
   */
  watch(name: string, workspaceId?: string): Watch;
  /** Logs the trouble and reports it by inbox and e-mail. It returns at once, and works while the database is away. */
  tellAdmins(trouble: Trouble): void;
  /** Registers the part that delivers what `tellAdmins` is given. */
  onTrouble(deliver: (trouble: Trouble) => void): void;
  /** A sentence for each piece of this server's own work that keeps failing or is stuck. */
  problems(): string[];
}

/**
 * The name under which the database itself is watched. The administrator reads the message of its error.
 * An outage breaks all other work too, in any number of ways, so that time does not count against the other work.
 */
export const DATABASE = 'its database';

/** How long failing work is tried before it counts as broken. */
export const BROKEN_AFTER_MS = 30_000;

export const hasFailedForLong = ({ failures, since }: { failures: number; since: number }, now: number) =>
  failures >= 3 && Math.abs(now - since) >= BROKEN_AFTER_MS;

/** Longer than the timeouts of several statements in a row. */
const STUCK_AFTER_MS = 120_000;
const LOG_EVERY_MS = 60_000;

/** An unbroken series of failures. */
interface Streak {
  name: string;
  workspaceId?: string;
  since: number;
  failures: number;
  broken: boolean;
}

const keyOf = (name: string, workspaceId = '') => `${workspaceId} ${name}`;

const describe = ({ name, since, failures }: Streak, error: unknown, now: number) =>
  name === DATABASE
    ? `${messageOf(error)} That has lasted ${Math.round((now - since) / 1000)} s. Work resumes by itself once the database is back, which it may be by the time you read this.`
    : `It failed ${failures} times in a row. Belfry keeps trying, and the server's log has the cause.`;

export function createSupervisor({ clock, log }: { clock: Pick<Clock, 'now'>; log: Logger }): Supervisor {
  const streaks = new Map<string, Streak>();
  /** The passes under way. `began` is in real time. */
  const passes = new Set<{ name: string; began: number }>();
  let deliver: (trouble: Trouble) => void = () => {};

  const loggedAt = new LRUCache<string, number>({ max: 10_000 });

  /** Calls `write` unless it was called for the same key within the last minute. */
  function rarely(key: string, write: () => void) {
    const now = clock.now();
    if (Math.abs(now - (loggedAt.get(key) ?? Infinity)) < LOG_EVERY_MS) return;
    loggedAt.set(key, now);
    write();
  }

  function tellAdmins(trouble: Trouble) {
    const { about, message, workspaceId, error, level = 'error' } = trouble;
    rarely(keyOf(about, workspaceId) + message, () => {
      log[level]({ err: error, about, workspaceId }, message);
      deliver(trouble);
    });
  }

  function watch(name: string, workspaceId?: string): Watch {
    const key = keyOf(name, workspaceId);

    function failed(error: unknown) {
      if (isRefusal(error, 'SUSPENDED')) return;
      const now = clock.now();
      const streak = streaks.get(key) ?? { name, workspaceId, since: now, failures: 0, broken: false };
      const failures = streak.failures + 1;
      rarely(key, () =>
        log.warn({ err: error, work: name, workspaceId, failures }, 'Background work failed, and will be tried again'),
      );
      if (name !== DATABASE && streaks.has(keyOf(DATABASE))) return;
      streak.failures = failures;
      streaks.set(key, streak);
      if (streak.broken || !hasFailedForLong(streak, now)) return;
      streak.broken = true;
      tellAdmins({ about: name, message: describe(streak, error, now), workspaceId, error });
    }

    function succeeded() {
      const streak = streaks.get(key);
      if (!streak) return;
      streaks.delete(key);
      if (name === DATABASE) for (const other of streaks.values()) other.since += clock.now() - streak.since;
      if (streak.broken) log.info({ work: name, workspaceId, failures: streak.failures }, 'Background work recovered');
    }

    async function run<T>(work: () => Promise<T> | T) {
      const pass = { name, began: performance.now() };
      if (workspaceId === undefined) passes.add(pass);
      try {
        const result = await work();
        succeeded();
        return result;
      } catch (error) {
        failed(error);
        return undefined;
      } finally {
        passes.delete(pass);
      }
    }

    return { run, failed, succeeded };
  }

  function problems() {
    const failing = [...streaks.values()].filter(({ broken, workspaceId }) => broken && workspaceId === undefined);
    const stuck = [...passes].filter(({ began }) => performance.now() - began >= STUCK_AFTER_MS);
    return [
      ...failing.map(({ name }) => `This keeps failing: ${name}.`),
      ...new Set(stuck.map(({ name }) => `This is stuck: ${name}.`)),
    ];
  }

  return {
    watch,
    tellAdmins,
    problems,
    onTrouble(listener) {
      deliver = listener;
    },
  };
}
