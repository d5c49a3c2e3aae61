import type { Work } from '../definition/kinds/table';
import type { Json } from '../definition/types';
import type { AttemptResult } from '../engine/types';
import type { AttemptRef } from '../runs/types';

export type { ProcessWork } from '../definition/kinds/process';

/** All that a worker is told about an attempt. Its expressions are filled in, so it holds no secret but its own. */
export interface Order {
  key: string;
  work: Work;
  timeout?: number;
  retriesLeft: boolean;
}

/** Names an attempt between a worker and its server. */
export const keyOf = ({ runId, task, attempt }: AttemptRef) => `${runId}/${attempt}/${task}`;

export const failure = (reason: string): AttemptResult => ({ ok: false, reason });

export const jsonSize = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

const DEEPEST_OUTPUT = 100;
const TOO_DEEP = `The output is nested more than ${DEEPEST_OUTPUT} levels deep.`;

const deeperThan = (levels: number, value: Json): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((part) => deeperThan(levels - 1, part)));

/** A result whose output has a problem fails with that, unless it has failed already. */
export function unless(problem: string | null, result: AttemptResult): AttemptResult {
  if (!problem) return result;
  return result.ok ? failure(problem) : { ...result, output: null };
}

/** Masking and expressions walk an output by recursion, so its depth is bounded before they see it. */
export const shallow = (result: AttemptResult) =>
  unless(deeperThan(DEEPEST_OUTPUT, result.output ?? null) ? TOO_DEEP : null, result);
