/** What an account has spent on this server since it started. */
export interface Spent {
  processorMs: number;
  rowsWritten: number;
}

interface Account extends Spent {
  load: number;
  /** How long it has waited for slices, which fades as the load does. */
  waited: number;
  loadAt: number;
}

/** What a written row costs PostgreSQL, which every workspace shares too. */
const MS_PER_ROW = 0.02;
/** Spending counts for half as much after this time. */
const HALF_LIFE_MS = 1000;
/** The load of steady work that takes about a tenth of a core. */
const HEAVY_LOAD = 150;
/** That of waiting half of the time. Among many busy accounts, none may get as much as a tenth. */
const HEAVY_WAITING = 720;
/** The part of a core that makes an account heavy after a restart. It is under a tenth, since waiting is not stored. */
const HEAVY_AFTER_RESTART = 0.05;

const costOf = (processorMs: number, rowsWritten: number) => processorMs + rowsWritten * MS_PER_ROW;

/** What each workspace has spent, in all and of late. `elapsedMs` is real time, which no test's clock moves. */
export function createAccounts(elapsedMs: () => number) {
  const accounts = new Map<string, Account>();

  const fading = ({ loadAt }: Account, now: number) => 2 ** ((loadAt - now) / HALF_LIFE_MS);

  function loadOf(name: string, now = elapsedMs()): number {
    const account = accounts.get(name);
    return account ? account.load * fading(account, now) : 0;
  }

  function fadeAccount(name: string, now: number): Account {
    const account = accounts.get(name) ?? { processorMs: 0, rowsWritten: 0, load: 0, waited: 0, loadAt: now };
    const left = fading(account, now);
    account.load *= left;
    account.waited *= left;
    account.loadAt = now;
    accounts.set(name, account);
    return account;
  }

  function isHeavy(name: string, now = elapsedMs()): boolean {
    const account = accounts.get(name);
    return !!account && Math.max(account.load / HEAVY_LOAD, account.waited / HEAVY_WAITING) * fading(account, now) > 1;
  }

  return {
    /** Its recent spending, in milliseconds. Of two accounts that want the same thing, the lower load goes first. */
    loadOf,
    isHeavy,
    charge(name: string, { processorMs = 0, rowsWritten = 0, waitedMs = 0 }: Partial<Spent> & { waitedMs?: number }) {
      const account = fadeAccount(name, elapsedMs());
      account.load += costOf(processorMs, rowsWritten);
      account.waited += waitedMs;
      account.processorMs += processorMs;
      account.rowsWritten += rowsWritten;
    },
    /** Takes what an account spent within `ms`, before this server started. If that was much, it is heavy for a few seconds. */
    recall(name: string, { processorMs, rowsWritten }: Spent, ms: number) {
      const cost = costOf(processorMs, rowsWritten);
      if (cost / ms < HEAVY_AFTER_RESTART) return;
      const account = fadeAccount(name, elapsedMs());
      account.load = Math.max(account.load, cost);
    },
    spent: (): ReadonlyMap<string, Spent> => accounts,
    forget: (name: string) => void accounts.delete(name),
  };
}

export type Accounts = ReturnType<typeof createAccounts>;
