import type { Accounts } from './accounts';

interface Share {
  account: string;
  held: number;
  waiting: { amount: number; grant(): void }[];
}

/**
 * Shares something that is held for a while, such as connections or bytes of memory. An account is given more only while
 * it would hold no more than was free, so one alone takes about half and there is always some left for a newcomer. What
 * comes free goes to the account that holds least, and then to the one with the lower load.
 */
export function createShares(capacity: number, { loadOf }: Pick<Accounts, 'loadOf'>) {
  const shares = new Map<string, Share>();
  let free = capacity;

  function nextToServe() {
    let next: Share | undefined;
    for (const share of shares.values()) {
      const [first] = share.waiting;
      if (!first || share.held + first.amount > free) continue;
      if (!next || (share.held - next.held || loadOf(share.account) - loadOf(next.account)) < 0) next = share;
    }
    return next;
  }

  function handOut() {
    for (let share = nextToServe(); share; share = nextToServe()) share.waiting.shift()?.grant();
  }

  /**
   * A holding whose size can change, and which starts empty. An account has a separate share for each `use`, so work that
   * holds some for one use may wait for another.
   */
  function open(account: string, use = '') {
    const key = `${account} ${use}`;
    const shareNow = () => shares.get(key) ?? { account, held: 0, waiting: [] };
    let size = 0;

    function add(share: Share, amount: number) {
      size += amount;
      share.held += amount;
      free -= amount;
      if (share.held === 0 && share.waiting.length === 0) shares.delete(key);
      else shares.set(key, share);
    }

    /** Says whether there was room. It never waits, and shrinking always works. */
    function resize(amount: number): boolean {
      const more = amount - size;
      if (more === 0) return true;
      const share = shareNow();
      if (more > 0 && share.held + more > free) return false;
      add(share, more);
      if (more < 0) handOut();
      return true;
    }

    return {
      resize,
      release: () => void resize(0),
      /** Gives up what it holds, and resolves once it holds `amount`. More than half of the whole counts as half. */
      waitFor(amount: number): Promise<void> {
        resize(0);
        const taken = Math.min(amount, capacity / 2);
        const share = shareNow();
        shares.set(key, share);
        return new Promise((resolve) => {
          share.waiting.push({ amount: taken, grant: () => resolve(add(share, taken)) });
          handOut();
        });
      },
    };
  }

  return {
    open,
    /** An account is listed once for each use. */
    holders: () => [...shares.values()].map(({ account, held }) => [account, held] as const),
    heldBy: (account: string) =>
      [...shares.values()].reduce((sum, share) => sum + (share.account === account ? share.held : 0), 0),
    /**
     * Runs `work` once the account can have `amount`, and holds that until it ends. `work` must not ask for more of the
     * same, or all holders could come to wait for each other.
     */
    async hold<T>(account: string, amount: number, work: () => Promise<T>): Promise<T> {
      const holding = open(account);
      await holding.waitFor(amount);
      try {
        return await work();
      } finally {
        holding.release();
      }
    },
  };
}

export type Shares = ReturnType<typeof createShares>;
