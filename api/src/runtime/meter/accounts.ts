/** What an account has spent on this server since it started. */
export interface Spent {
  processorMs: number;
  rowsWritten: number;
}

interface Account extends Spent {
  load: number;
  loadAt: number;
}

/** What a written row costs PostgreSQL, which every workspace shares too. */
const MS_PER_ROW = 0.02;
/** Spending counts for half as much after this time. */
const HALF_LIFE_MS = 1000;
/** The load of steady work that takes about a tenth of a core. */
const HEAVY_LOAD = 150;

/** What each workspace has spent, in all and of late. `elapsedMs` is real time, which no test's clock moves. */
export function createAccounts(elapsedMs: () => number) {
  const accounts = new Map<string, Account>();

  function loadOf(name: string, now = elapsedMs()): number {
    const account = accounts.get(name);
    return account ? account.load * 2 ** ((account.loadAt - now) / HALF_LIFE_MS) : 0;
  }

  return {
    /** Its recent spending, in milliseconds. Of two accounts that want the same thing, the lower load goes first. */
    loadOf,
    isHeavy: (name: string) => loadOf(name) > HEAVY_LOAD,
    charge(name: string, { processorMs = 0, rowsWritten = 0 }: Partial<Spent>) {
      const now = elapsedMs();
      const account = accounts.get(name) ?? { processorMs: 0, rowsWritten: 0, load: 0, loadAt: now };
      account.load = loadOf(name, now) + processorMs + rowsWritten * MS_PER_ROW;
      account.loadAt = now;
      account.processorMs += processorMs;
      account.rowsWritten += rowsWritten;
      accounts.set(name, account);
    },
    spent: (): ReadonlyMap<string, Spent> => accounts,
    forget: (name: string) => void accounts.delete(name),
  };
}

export type Accounts = ReturnType<typeof createAccounts>;
