import type { Accounts } from './accounts';

interface Share {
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
    let next: { account: string; share: Share } | undefined;
    for (const [account, share] of shares) {
      const [first] = share.waiting;
      if (!first || share.held + first.amount > free) continue;
      if (!next || (share.held - next.share.held || loadOf(account) - loadOf(next.account)) < 0)
        next = { account, share };
    }
    return next?.share;
  }

  function handOut() {
    for (let share = nextToServe(); share; share = nextToServe()) {
      const { amount = 0, grant } = share.waiting.shift() ?? {};
      free -= amount;
      share.held += amount;
      grant?.();
    }
  }

  return {
    heldBy: (account: string) => shares.get(account)?.held ?? 0,
    /**
     * Runs `work` once the account can have `amount`, and holds that until it ends. More than half of the whole counts as
     * half. `work` must not ask for more of the same, or all holders could come to wait for each other.
     */
    async hold<T>(account: string, amount: number, work: () => Promise<T>): Promise<T> {
      const taken = Math.min(amount, capacity / 2);
      const share = shares.get(account) ?? { held: 0, waiting: [] };
      shares.set(account, share);
      await new Promise<void>((grant) => {
        share.waiting.push({ amount: taken, grant });
        handOut();
      });
      try {
        return await work();
      } finally {
        free += taken;
        share.held -= taken;
        if (share.held === 0 && share.waiting.length === 0) shares.delete(account);
        handOut();
      }
    },
  };
}
