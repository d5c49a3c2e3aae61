import type { PostgresJsDatabase } from 'drizzle-orm/postgres-js';

export type Transaction = Parameters<Parameters<PostgresJsDatabase['transaction']>[0]>[0];
export type Queryable = PostgresJsDatabase | Transaction;

type Action = () => void;

const actionsOf = new WeakMap<Queryable, Action[]>();

/**
 * Has `action` called once the transaction has committed, and not if it is rolled back. It is also called if the
 * connection breaks during the commit, which may have taken effect, so it should only prompt someone to read again.
 */
export function afterCommit(tx: Transaction, action: Action): void {
  const actions = actionsOf.get(tx);
  if (!actions) throw new Error('This transaction is over, or was not begun through connect().');
  actions.push(action);
}

/** Makes `afterCommit` work in the transactions that `parent` begins, and in their savepoints. */
export function withAfterCommit<Parent extends Queryable>(parent: Parent): Parent {
  const begin: PostgresJsDatabase['transaction'] = parent.transaction.bind(parent);
  const transaction: PostgresJsDatabase['transaction'] = async (work, config) => {
    let toRun: Action[] = [];
    try {
      return await begin(async (tx) => {
        const actions: Action[] = [];
        actionsOf.set(tx, actions);
        const result = await work(withAfterCommit(tx)).finally(() => actionsOf.delete(tx));
        toRun = actions;
        return result;
      }, config);
    } finally {
      const outer = actionsOf.get(parent);
      for (const action of toRun) outer ? outer.push(action) : action();
    }
  };
  return Object.assign(parent, { transaction });
}
