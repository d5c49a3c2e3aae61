import type { Work } from '../../definition/kinds/table';
import type { Spawner } from '../processes/spawner';
import type { Executor } from './executor';
import { executeHttp } from './http';
import { processExecutor } from './process';
import { executeSql } from './sql';

type Executors = { [Kind in Work['kind']]: Executor<Extract<Work, { kind: Kind }>> };

/** One for each kind of work that the table of task kinds prepares. */
export const createExecutors = (spawner: Spawner): Executors => ({
  process: processExecutor(spawner),
  http: executeHttp,
  sql: executeSql,
});
