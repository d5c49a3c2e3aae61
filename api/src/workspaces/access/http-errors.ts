import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { type ErrorCode, Refusal } from '../../runtime/errors';

const STATUS: Record<ErrorCode, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  CONFLICT: 409,
  LIMIT_EXCEEDED: 429,
  SUSPENDED: 403,
};

export const statusOf = (refusal: Refusal) => STATUS[refusal.extensions.code];

/** For plain HTTP endpoints: answers with a refusal as JSON, and logs and hides every other error. */
export const answerError =
  (log: Logger): ErrorRequestHandler =>
  (error, _request, response, _next) => {
    if (error instanceof Refusal) {
      response.status(statusOf(error)).json({ message: error.message, ...error.extensions });
    } else if (error.status < 500) {
      response.status(error.status).json({ message: 'This request is malformed, or too large.' });
    } else {
      log.error({ err: error }, 'A request failed');
      response.status(503).json({ message: 'Belfry cannot do this now. Try again soon.' });
    }
  };
