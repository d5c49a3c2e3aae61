export interface ProcessSpec {
  /** The interpreter and its arguments. It is given a file that holds `source`. */
  command: string[];
  source: string;
  env: Record<string, string | undefined>;
  cwd?: string;
  largestOutput: number;
}

export interface ProcessResult {
  /** Why it did not run, or was lost. */
  problem?: string;
  code?: number | null;
  signal?: string | null;
  /** What it wrote to `$BELFRY_OUTPUT`. */
  output?: string;
  /** Why there is no `output`, although it wrote one. */
  outputFault?: 'tooLarge' | 'notUtf8';
}

export type ToHelper = { id: number } & (
  | { type: 'spawn'; program: ProcessSpec }
  | { type: 'stop'; force: boolean }
  /** Answers a `log` that had `waiting` set. */
  | { type: 'resume' }
);

export type FromHelper = { id: number } /** With what `processTree` needs, in case the helper is killed. */ & (
  | { type: 'started'; pid: number; variable: string }
  | { type: 'log'; text: string; waiting: boolean }
  | { type: 'ended'; ending: ProcessResult }
);
