export type ErrorCode =
  'UNAUTHENTICATED' | 'FORBIDDEN' | 'NOT_FOUND' | 'BAD_USER_INPUT' | 'CONFLICT' | 'LIMIT_EXCEEDED' | 'SUSPENDED';

/** One thing that is wrong with an input. `path` is dotted, as in `tasks.load.needs.0`; lines and columns count from 1. */
export interface Issue {
  path: string;
  message: string;
  line?: number;
  column?: number;
}

/** The limits that a client can get round by itself, by waiting or by asking for less. */
type Limit = 'requestRate' | 'answerSize';

/** An error that the caller caused and may read. The API logs and hides every other kind. */
export class Refusal extends Error {
  readonly extensions: { code: ErrorCode; issues?: Issue[]; version?: number; limit?: Limit };

  constructor(code: ErrorCode, message: string, details?: Omit<Refusal['extensions'], 'code'>) {
    super(message);
    this.extensions = { code, ...details };
  }
}

export const notFound = (kind: string, name: string) => new Refusal('NOT_FOUND', `There is no ${kind} "${name}".`);
export const forbidden = (message: string) => new Refusal('FORBIDDEN', message);
export const conflict = (message: string) => new Refusal('CONFLICT', message);
export const limitExceeded = (message: string, limit?: Limit) =>
  new Refusal('LIMIT_EXCEEDED', message, limit && { limit });
export const answerTooLarge = () =>
  limitExceeded('An answer is at most 64 MB. Ask for fewer fields or smaller pages.', 'answerSize');

const describe = ({ path, message, line }: Issue) =>
  `${line ? `line ${line}: ` : ''}${path ? `${path}: ` : ''}${message}`;

export function badInput(issues: Issue | Issue[]): Refusal {
  const all = [issues].flat();
  const more = all.length > 5 ? [`and ${all.length - 5} more`] : [];
  return new Refusal('BAD_USER_INPUT', [...all.slice(0, 5).map(describe), ...more].join('\n'), { issues: all });
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export const isRefusal = (error: unknown, code: ErrorCode): error is Refusal =>
  error instanceof Refusal && error.extensions.code === code;

/** The error's issues, or else its message as a single issue with no path. */
export const issuesOf = (error: unknown): Issue[] =>
  (error instanceof Refusal && error.extensions.issues) || [{ path: '', message: messageOf(error) }];

/** The SQLSTATE, or the driver's or the system's code, of an error or of what caused it. */
export function codeOf(error: unknown): string {
  if (!(error instanceof Error)) return '';
  return 'code' in error ? String(error.code) : codeOf(error.cause);
}

/** A lost connection, a shutdown, a read-only server, a full disk, no free connection; then the driver's and the system's codes. */
const OUTAGE =
  /^(08|57P0|25006|53100|53300|CONNECT|QUEUE_TIMEOUT|QUERY_TIMEOUT|ECONN|EPIPE|ETIMEDOUT|ENOENT|EHOSTUNREACH|ENOTFOUND|EAI_AGAIN)/;
/** A deadlock, a lock that was not granted in time, and a statement or transaction that was cut short. */
const CONTENTION = /^(40|55P03|57014|25P03)/;

/** Whether the database is away or cannot write. */
export const isOutage = (error: unknown) => OUTAGE.test(codeOf(error));

/** Whether the fault lies outside the work, so that the same work may well succeed later. */
export const isTransient = (error: unknown) =>
  isOutage(error) || CONTENTION.test(codeOf(error)) || isRefusal(error, 'SUSPENDED');
