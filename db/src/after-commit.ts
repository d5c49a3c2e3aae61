import type { PostgresJsDatabase } from 'drizzle-orm/postgres-js';

export type Transaction = Parameters<Parameters<PostgresJsDatabase['transaction']>[0]>[0];
export type Queryable = PostgresJsDatabase | Transaction;

type Action = () => void;
type LastWrite = (tx: Transaction) => Promise<unknown>;

interface Deferred {
  writes: LastWrite[];
  actions: Action[];
}

const deferredOf = new WeakMap<Queryable, Deferred>();

function deferredIn(tx: Transaction): Deferred {
  const deferred = deferredOf.get(tx);
  if (!deferred) throw new Error('This transaction is over, or was not begun through connect().');
  return deferred;
}

/**
 * Has `action` called once the transaction has committed, and not if it is rolled back. It is also called if the
 * connection breaks during the commit, which may have taken effect, so it should only prompt someone to read again.
 */
export const afterCommit = (tx: Transaction, action: Action): void => void deferredIn(tx).actions.push(action);

/** Has `write` done once the rest of the transaction's work has succeeded, so that its locks are held only briefly. */
export const beforeCommit = (tx: Transaction, write: LastWrite): void => void deferredIn(tx).writes.push(write);

/** Makes `afterCommit` and `beforeCommit` work in the transactions that `parent` begins, and in their savepoints. */
export function withAfterCommit<Parent extends Queryable>(parent: Parent): Parent {
  const begin: PostgresJsDatabase['transaction'] = parent.transaction.bind(parent);
  const transaction: PostgresJsDatabase['transaction'] = async (work, config) => {
    const outer = deferredOf.get(parent);
    let toRun: Action[] = [];
    try {
      return await begin(async (tx) => {
        const deferred: Deferred = { writes: [], actions: [] };
        deferredOf.set(tx, deferred);
        try {
          const result = await work(withAfterCommit(tx));
          if (outer) outer.writes.push(...deferred.writes);
          else await Promise.all(deferred.writes.map((write) => write(tx)));
          toRun = deferred.actions;
          return result;
        } finally {
          deferredOf.delete(tx);
        }
      }, config);
    } finally {
      for (const action of toRun) outer ? outer.actions.push(action) : action();
    }
  };
  return Object.assign(parent, { transaction });
}
