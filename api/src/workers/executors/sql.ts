import { wellFormed } from '../../definition/expressions/templates';
import type { SqlWork } from '../../definition/kinds/sql';
import type { AttemptResult } from '../../engine/types';
import { networkErrorText } from '../../outbound/network';
import { failure } from '../orders';
import type { Executor } from './executor';
import { runQuery } from './sql/run-query';
import type { Session } from './sql/session';
import { parseTarget } from './sql/target';
import { openSocket, Wire } from './sql/wire';

const DIALECTS = { postgres: () => import('./sql/postgres'), mysql: () => import('./sql/mysql') };
const STOPPED = 'The query was stopped.';

/** Each attempt has a connection of its own, so nothing that one sets or leaves open reaches another. */
export const executeSql: Executor<SqlWork> = (work, { network, log, finish }) => {
  const target = parseTarget(work.connection);
  for (const [index, param] of work.params.entries()) {
    for (const item of [param].flat()) if (typeof item === 'string') wellFormed(item, `sql.params[${index}]`);
  }
  const wires: Wire[] = [];
  let session: Session | undefined;
  let cancelling: Promise<void> | undefined;
  let over = false;

  async function openWire() {
    const wire = new Wire(await openSocket(target, network));
    wires.push(wire);
    if (!over) return wire;
    wire.destroy();
    throw new Error(STOPPED);
  }

  async function run() {
    const { dialect } = await DIALECTS[target.dialect]();
    session = await dialect.open(target, openWire, log).catch((error) => {
      if (!target.mayGoWithoutTls || !dialect.lacksTls(error)) throw error;
      return dialect.open({ ...target, tls: false }, openWire, log);
    });
    const result = await runQuery(dialect, session, work, { log, isStopping: () => over || cancelling !== undefined });
    // A courtesy, which keeps a warning out of the database's log.
    if (result.ok) session.end().catch(() => {});
    return result;
  }

  function end(result: AttemptResult) {
    if (over) return;
    over = true;
    setImmediate(() => {
      for (const wire of wires) wire.destroy();
      finish(result);
    });
  }

  void run()
    .catch((error) => failure(`The ${session ? 'query' : 'connection'} failed: ${networkErrorText(error)}`))
    .then(async (result) => {
      await cancelling;
      end(result);
    });

  return (force) => {
    if (force || !session) return end(failure(STOPPED));
    cancelling ??= session.cancel().catch((error) => {
      log(`The database could not be told to abort the query: ${networkErrorText(error)}\n`);
    });
  };
};
