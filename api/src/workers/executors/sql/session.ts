import type { Json } from '../../../definition/types';
import type { ExecutionContext } from '../executor';
import type { BoundedSocket } from './bounded-socket';
import type { SqlTarget } from './target';

/** Is told of a query's results as they arrive. A statement has one result, and a procedure may have more. */
export interface ResultListener {
  /** Begins a result. One that has no rows has no columns. */
  start(columns?: string[]): void;
  /**
   * `read` converts the row's values, and is not called for a row that is dropped. If it returns a promise, read no more
   * from the database until that resolves.
   */
  row(read: () => Json[]): Promise<void> | undefined;
  /** How many rows the statement changed. */
  changed(count: number): void;
  /** The result cannot be given as rows. */
  unreadable(reason: string): void;
}

/** One connection to a database. */
export interface SqlSession {
  query(text: string, params: Json[], listener: ResultListener): Promise<void>;
  control(command: 'begin' | 'commit'): Promise<unknown>;
  inTransaction(): Promise<boolean>;
  /** Tells the server, over a second connection, to abort the query. Hanging up does not. */
  cancel(): Promise<void>;
  end(): Promise<void>;
}

export interface Dialect {
  open(target: SqlTarget, openSocket: () => Promise<BoundedSocket>, log: ExecutionContext['log']): Promise<SqlSession>;
  /** Whether `open` failed because the server has no TLS. */
  lacksTls(error: unknown): boolean;
  /** The query with spaces in place of its strings, quoted names and comments. */
  codeOf(text: string): string;
  /** Whether statements that begin with these words do the same inside a transaction, and can be rolled back. */
  fitsInTransaction(verbs: string[]): boolean;
}
