import { NewerShapeError } from '@belfry/db';
import { GraphQLError, type GraphQLFormattedError } from 'graphql';
import type { Logger } from 'pino';
import { v7 } from 'uuid';
import { badInput, isTransient, limitExceeded, Refusal } from '../runtime/errors';
import { MOST_TOKENS } from './limits';

export const MOST_ERRORS = 20;

export const isUnavailable = (errors: readonly GraphQLFormattedError[] = []) =>
  errors.some(({ extensions }) => extensions?.code === 'UNAVAILABLE');

type ExecutionError = Error & Partial<Pick<GraphQLError, 'originalError' | 'path' | 'locations'>>;

const formatRefusal = ({ message, extensions }: Refusal) => ({ message, extensions });

/** Formats a parse error. Too many tokens, or nesting that overflows the stack, can only be told by the message. */
export function syntaxError({
  message,
  locations,
}: Pick<GraphQLFormattedError, 'message' | 'locations'>): GraphQLFormattedError {
  if (/^Syntax Error: Document contains more|^Maximum call stack/.test(message)) {
    return formatRefusal(limitExceeded(`A query has at most ${MOST_TOKENS} tokens, and they cannot nest this deeply.`));
  }
  return { message, locations, extensions: { code: 'GRAPHQL_PARSE_FAILED' } };
}

function publicError(error: unknown, log: Logger): GraphQLFormattedError {
  const { message, originalError, path, locations }: ExecutionError =
    error instanceof Error ? error : new Error(String(error));
  const cause = originalError ?? error;
  if (cause instanceof Refusal) return { ...formatRefusal(cause), locations, path };
  // Validation lets a variable that is null stand for a required argument, if either has a default.
  const argument = path && cause instanceof GraphQLError && /^Argument "(\w+)"/.exec(message)?.[1];
  if (argument) return { message, locations, path, extensions: badInput({ path: argument, message }).extensions };
  // An error with a location but no path came from validation or variables, before any resolver ran.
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
    return { ...formatRefusal(limitExceeded('A value is nested too deeply.')), path };
  }
  const id = v7();
  const unavailable = isTransient(cause);
  log[unavailable ? 'warn' : 'error']({ err: cause, id, path }, 'A request failed');
  if (cause instanceof NewerShapeError)
    return { message: cause.message, path, extensions: { code: 'INTERNAL_SERVER_ERROR' } };
  return {
    message: unavailable
      ? 'Belfry cannot use its database. Try again soon.'
      : `Belfry failed. Its log has the details under ${id}.`,
    path,
    extensions: { code: unavailable ? 'UNAVAILABLE' : 'INTERNAL_SERVER_ERROR' },
  };
}

/** Formats errors for a caller. A Refusal is shown in full. Any other error is logged, and only its id is shown. */
export const publicErrors = (errors: readonly unknown[], log: Logger): GraphQLFormattedError[] =>
  errors
    .flatMap((error) => (error instanceof AggregateError && !('code' in error) ? error.errors : [error]))
    .slice(0, MOST_ERRORS)
    .map((error) => publicError(error, log));
