import type { Json, JsonObject } from '../../../definition/types';
import { LARGEST_OUTPUT, OUTPUT_TOO_LARGE } from '../../../engine/results';
import { jsonSize, limitDepth } from '../../orders';
import type { ResultListener } from './session';

const TOO_MANY_ROWS = `${OUTPUT_TOO_LARGE} Select fewer rows or columns.`;
/** Leaves room for the rest of the output. */
const LARGEST_ROWS = LARGEST_OUTPUT - 64;
/** The output is never further from the end than a procedure's rows, its own result, and a `commit`. */
const RESULTS_KEPT = 4;

export interface StatementResult {
  columns?: string[];
  rows: JsonObject[];
  rowCount: number;
  /** Why `rows` is not the whole result. */
  problem?: string;
}

const emptyResult = (columns?: string[]): StatementResult => ({ columns, rows: [], rowCount: 0 });

function repeatedName(names: string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.size === seen.add(name).size);
}

/** Keeps a query's last results, each up to the size of an output, and counts the rows beyond that. */
export class ResultCollector implements ResultListener {
  private readonly latest: StatementResult[] = [];
  private current = emptyResult();
  private size = 0;

  constructor(private readonly onProblem: (reason: string) => void) {}

  start(columns?: string[]) {
    this.current = emptyResult(columns);
    this.size = 0;
    if (this.latest.push(this.current) > RESULTS_KEPT) this.latest.shift();
    const repeated = columns && repeatedName(columns);
    if (repeated !== undefined) this.unreadable(`Two columns are named "${repeated}". Rename one with AS.`);
  }

  row(read: () => Json[]) {
    const { columns = [], rows, problem } = this.current;
    this.current.rowCount++;
    if (problem) return;
    const values = read();
    const row = Object.fromEntries(columns.map((name, index) => [name, values[index] ?? null]));
    const checked = limitDepth({ ok: true, output: { rows: [row] } });
    if (!checked.ok) return this.unreadable(checked.reason);
    this.size += jsonSize(row) + 1;
    if (this.size > LARGEST_ROWS) this.unreadable(TOO_MANY_ROWS);
    else rows.push(row);
  }

  changed(count: number) {
    this.current.rowCount = count;
  }

  unreadable(reason: string) {
    this.current.problem ??= reason;
    this.onProblem(reason);
  }

  hasAny() {
    return this.latest.length > 0;
  }

  /** The result of the last statement, not counting a final `commit`. `verbs` has each statement's first word. */
  last(verbs: string[]): StatementResult {
    const end = verbs.length > 1 && verbs.at(-1) === 'commit' ? -1 : undefined;
    const [verb, verbBefore] = verbs.slice(0, end).reverse();
    const [own = emptyResult(), ...before] = this.latest.slice(0, end).reverse();
    // MySQL sends the rows that a procedure selects ahead of the result of its `call`.
    const [selected, earlier] = before;
    const isFromProcedure = verb === 'call' && !own.columns && (verbBefore !== 'select' || earlier?.columns);
    return isFromProcedure && selected?.columns ? selected : own;
  }
}

/** Rows that are not whole are marked, so that no expression reads them: see definition/unreadable.ts. */
export function outputOf({ rows, rowCount, problem }: StatementResult): Json {
  if (!problem) return { rows, rowCount };
  return problem === TOO_MANY_ROWS ? { rows, rowCount, truncated: true } : { rows: [], rowCount, unreadable: problem };
}
