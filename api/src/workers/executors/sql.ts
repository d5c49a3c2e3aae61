import { wellFormed } from '../../definition/expressions/templates';
import type { SqlWork } from '../../definition/kinds/sql';
import type { AttemptResult } from '../../engine/types';
import { networkErrorText } from '../../outbound/network';
import { failure } from '../orders';
import type { Executor, UnreadResult } from './executor';
import { BoundedSocket, connectTo } from './sql/bounded-socket';
import { runQuery } from './sql/run-query';
import type { SqlSession } from './sql/session';
import { parseTarget } from './sql/target';

const DIALECTS = { postgres: () => import('./sql/postgres'), mysql: () => import('./sql/mysql') };
const STOPPED = 'The query was stopped.';

/** Runs a `sql` task. Each attempt has its own connection, so that no setting or open transaction reaches another. */
export const executeSql: Executor<SqlWork> = (work, context) => {
  const { network, log } = context;
  const target = parseTarget(work.connection);
  for (const [index, param] of work.params.entries()) {
    for (const item of [param].flat()) if (typeof item === 'string') wellFormed(item, `sql.params[${index}]`);
  }
  const sockets: BoundedSocket[] = [];
  let session: SqlSession | undefined;
  let cancelling: Promise<void> | undefined;
  let over = false;

  async function openSocket() {
    const socket = new BoundedSocket(await connectTo(target, network), context);
    sockets.push(socket);
    if (!over) return socket;
    socket.destroy();
    throw new Error(STOPPED);
  }

  async function run() {
    const { dialect } = await DIALECTS[target.dialect]();
    session = await dialect.open(target, openSocket, log).catch((error) => {
      if (!target.mayGoWithoutTls || !dialect.lacksTls(error)) throw error;
      return dialect.open({ ...target, tls: false }, openSocket, log);
    });
    const result = await runQuery(dialect, session, work, context, () => over || cancelling !== undefined);
    // Saying goodbye keeps a warning out of the database's log.
    if ('read' in result) session.end().catch(() => {});
    return result;
  }

  function end(result: AttemptResult | UnreadResult) {
    if (over) return;
    over = true;
    setImmediate(() => {
      for (const socket of sockets) socket.destroy();
      context.finish(result);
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
