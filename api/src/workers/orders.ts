import type { Work } from '../definition/kinds/table';
import type { Json } from '../definition/types';
import type { AttemptResult } from '../engine/types';
import type { AttemptRef } from '../runs/types';

/**
 * What a worker is told about one attempt. Its expressions are filled in, so it holds only the secrets that it uses.
 */
export interface Order {
  key: string;
  work: Work;
  timeout?: number;
  retriesLeft: boolean;
}

/** Identifies an attempt in messages between a worker and its server. */
export const keyOf = ({ runId, task, attempt }: AttemptRef) => `${runId}/${attempt}/${task}`;

export const failure = (reason: string): AttemptResult => ({ ok: false, reason });

export const jsonSize = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** About the length of a value as JSON, at a cost that does not grow with the length of its texts. */
export function roughSize(value: unknown): number {
  if (typeof value === 'string') return value.length + 3;
  if (typeof value !== 'object' || value === null) return 8;
  let size = 2;
  if (Array.isArray(value)) for (const part of value) size += roughSize(part);
  else for (const key in value) size += key.length + roughSize((value as Record<string, unknown>)[key]);
  return size;
}

const DEEPEST_OUTPUT = 100;
const TOO_DEEP = `The output is nested more than ${DEEPEST_OUTPUT} levels deep.`;

const deeperThan = (levels: number, value: Json): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((part) => deeperThan(levels - 1, part)));

/** Drops an output that has a problem. A success becomes a failure with that reason, and a failure keeps its own. */
export function dropOutputIf(problem: string | null, result: AttemptResult): AttemptResult {
  if (!problem) return result;
  return result.ok ? failure(problem) : { ...result, output: null };
}

/** Refuses an output that is nested too deeply, since masking and expressions walk it recursively. */
export const limitDepth = (result: AttemptResult) =>
  dropOutputIf(deeperThan(DEEPEST_OUTPUT, result.output ?? null) ? TOO_DEEP : null, result);
