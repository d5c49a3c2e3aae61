import type { SqlWork } from '../../../definition/kinds/sql';
import type { AttemptResult } from '../../../engine/types';
import { messageOf } from '../../../runtime/errors';
import { failure } from '../../orders';
import type { ExecutionContext, UnreadResult } from '../executor';
import { ROW_TOO_LARGE } from './bounded-socket';
import { ResultCollector, successWith } from './results';
import type { Dialect, SqlSession } from './session';

const NOT_COMMITTED = 'The query left its transaction open, so that was rolled back. End it with "commit".';

const rolledBack = (problem: string) => failure(`${problem} The query was rolled back.`);

/**
 * Runs a query so that the task's state says whether it took effect. The caller hangs up afterwards, which rolls back
 * whatever is not committed.
 *
 * Where it changes nothing else, the query runs in a transaction that is committed only if its rows fit in an output.
 * Any other query commits by itself, so it succeeds whatever its rows: a failure would have a retry repeat its changes.
 */
export async function runQuery(
  dialect: Dialect,
  session: SqlSession,
  { query, params }: SqlWork,
  context: ExecutionContext,
  isStopping: () => boolean,
): Promise<AttemptResult | UnreadResult> {
  const spool = () => context.spool();
  await context.slice();
  const statements = dialect.codeOf(query).toLowerCase().split(';');
  const verbs = statements.flatMap((statement) => /[a-z]+/.exec(statement)?.[0] ?? []);

  if (!dialect.fitsInTransaction(verbs)) {
    const results = new ResultCollector(spool, () => {});
    await session.query(query, params, results).catch((error) => {
      const reason = messageOf(error);
      const mayHaveCommitted = reason === ROW_TOO_LARGE || results.hasAny();
      throw mayHaveCommitted ? new Error(`${reason} (What ran before that may be committed.)`) : error;
    });
    if (await session.inTransaction()) return failure(NOT_COMMITTED);
    const result = results.last(verbs);
    if (result.problem) context.log(`The query succeeded, but its rows cannot be read. ${result.problem}\n`);
    return successWith(result);
  }

  await session.control('begin');
  await context.slice();
  const result = await new Promise<AttemptResult | UnreadResult>((resolve, reject) => {
    // Among several statements, the rows with the problem may not be the ones that the output needs.
    const results = new ResultCollector(spool, (problem) => verbs.length === 1 && resolve(rolledBack(problem)));
    session.query(query, params, results).then(() => {
      const last = results.last(verbs);
      resolve(last.problem ? rolledBack(last.problem) : successWith(last));
    }, reject);
  });
  if (isStopping()) return rolledBack('It was stopped.');
  if ('read' in result) await session.control('commit');
  return result;
}
