import { NewerShapeError } from '@belfry/db';
import { GraphQLError, type GraphQLFormattedError } from 'graphql';
import type { Logger } from 'pino';
import { v7 } from 'uuid';
import { badInput, isOutage, limitExceeded, Refusal } from '../runtime/errors';
import { MOST_TOKENS } from './limits';

const MOST_ERRORS = 20;

export const isUnavailable = (errors: readonly GraphQLFormattedError[] = []) =>
  errors.some(({ extensions }) => extensions?.code === 'UNAVAILABLE');

/** graphql-jit makes errors of its own, which may lack any of these. */
type ExecutionError = Error & Partial<Pick<GraphQLError, 'originalError' | 'path' | 'locations'>>;

const refused = ({ message, extensions }: Refusal) => ({ message, extensions });

/** The parser stops at its limit, or when brackets nest deeper than the stack, with an error of no kind of its own. */
export function syntaxError({
  message,
  locations,
}: Pick<GraphQLFormattedError, 'message' | 'locations'>): GraphQLFormattedError {
  if (/^Syntax Error: Document contains more|^Maximum call stack/.test(message)) {
    return refused(limitExceeded(`A query has at most ${MOST_TOKENS} tokens, and they cannot nest this deeply.`));
  }
  return { message, locations, extensions: { code: 'GRAPHQL_PARSE_FAILED' } };
}

function publicError(error: unknown, log: Logger): GraphQLFormattedError {
  const { message, originalError, path, locations }: ExecutionError =
    error instanceof Error ? error : new Error(String(error));
  const cause = originalError ?? error;
  if (cause instanceof Refusal) return { ...refused(cause), locations, path };
  // With a place in the query and none in the answer, it arose before any resolver ran.
  if (locations && !path) {
    const variable = /^Variable "\$(\w+)"/.exec(message)?.[1] ?? '';
    const coded = error instanceof GraphQLError && error.extensions?.code;
    return {
      message,
      locations,
      extensions: coded ? error.extensions : badInput({ path: variable, message }).extensions,
    };
  }
  if (cause instanceof RangeError && cause.message.startsWith('Maximum call stack')) {
    log.warn({ err: cause, path }, 'A request overflowed the stack');
    return { ...refused(limitExceeded('A value is nested too deeply.')), path };
  }
  const id = v7();
  const away = isOutage(cause);
  log[away ? 'warn' : 'error']({ err: cause, id, path }, 'A request failed');
  if (cause instanceof NewerShapeError)
    return { message: cause.message, path, extensions: { code: 'INTERNAL_SERVER_ERROR' } };
  return {
    message: away
      ? 'Belfry cannot use its database. Try again soon.'
      : `Belfry failed. Its log has the details under ${id}.`,
    path,
    extensions: { code: away ? 'UNAVAILABLE' : 'INTERNAL_SERVER_ERROR' },
  };
}

/** What a caller is told: a refusal in full, and of any other error only the id under which it is logged. */
export const publicErrors = (errors: readonly unknown[], log: Logger): GraphQLFormattedError[] =>
  errors
    .flatMap((error) => (error instanceof AggregateError && !('code' in error) ? error.errors : [error]))
    .slice(0, MOST_ERRORS)
    .map((error) => publicError(error, log));
