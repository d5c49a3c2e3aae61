import { CombinedError } from 'urql';

export const UNREACHABLE = 'Belfry cannot be reached. Check your connection and try again.';

export interface Issue {
  path: string;
  message: string;
}

/** An error of the page's own making, which a `Form` shows at the field of that name. */
export class FieldError extends Error {
  constructor(
    readonly path: string,
    message: string,
  ) {
    super(message);
  }
}

const extensionsOf = (error: unknown) =>
  error instanceof CombinedError ? error.graphQLErrors[0]?.extensions : undefined;

export const codeOf = (error: unknown) => extensionsOf(error)?.code;

/** The stored version, if a save was refused for being based on another. */
export function conflictingVersionOf(error: unknown) {
  const version = extensionsOf(error)?.version;
  return typeof version === 'number' ? version : undefined;
}

/** Whether the API said no, as opposed to failing, being busy or being out of reach. */
export const isRefusal = (error: unknown) =>
  ['UNAUTHENTICATED', 'FORBIDDEN', 'NOT_FOUND', 'BAD_USER_INPUT', 'CONFLICT', 'SUSPENDED'].includes(
    String(codeOf(error)),
  );

export function issuesOf(error: unknown): Issue[] {
  if (error instanceof FieldError) return [error];
  const issues = extensionsOf(error)?.issues;
  return Array.isArray(issues) ? issues : [];
}

export function messageOf(error: unknown): string {
  if (error instanceof CombinedError) return error.graphQLErrors[0]?.message ?? UNREACHABLE;
  return error instanceof Error ? error.message : String(error);
}
