import type { Json } from '../../../definition/types';
import { LARGEST_OUTPUT, OUTPUT_TOO_LARGE } from '../../../engine/results';
import type { AttemptResult } from '../../../engine/types';
import { limitDepth } from '../../orders';
import type { UnreadResult } from '../executor';
import type { Spool } from '../spool';
import type { ResultListener } from './session';

const TOO_MANY_ROWS = `${OUTPUT_TOO_LARGE} Select fewer rows or columns.`;
/** Leaves room for the rest of the output. */
const LARGEST_ROWS = LARGEST_OUTPUT - 64;
/** The output is never further from the end than a procedure's rows, its own result, and a `commit`. */
const RESULTS_KEPT = 4;
const SPOOLED_AT_ONCE = 16 * 1024;

export interface StatementResult {
  columns?: string[];
  /** The rows as JSON with commas between: first those in `spool`, and then `rest`. They are `size` bytes in all. */
  spool?: Spool;
  rest: string;
  size: number;
  rowCount: number;
  /** Why the rows are not the whole result. */
  problem?: string;
}

const emptyResult = (columns?: string[]): StatementResult => ({ columns, rest: '', size: 0, rowCount: 0 });

function repeatedName(names: string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.size === seen.add(name).size);
}

/** Keeps a query's last results, each up to the size of an output, and counts the rows beyond that. */
export class ResultCollector implements ResultListener {
  private readonly latest: StatementResult[] = [];
  private current = emptyResult();

  constructor(
    private readonly openSpool: () => Spool,
    private readonly onProblem: (reason: string) => void,
  ) {}

  start(columns?: string[]) {
    this.current = emptyResult(columns);
    if (this.latest.push(this.current) > RESULTS_KEPT) this.latest.shift()?.spool?.close();
    const repeated = columns && repeatedName(columns);
    if (repeated !== undefined) this.unreadable(`Two columns are named "${repeated}". Rename one with AS.`);
  }

  row(read: () => Json[]): Promise<void> | undefined {
    const { current } = this;
    current.rowCount++;
    if (current.problem) return;
    const values = read();
    const row = Object.fromEntries((current.columns ?? []).map((name, index) => [name, values[index] ?? null]));
    const checked = limitDepth({ ok: true, output: { rows: [row] } });
    if (!checked.ok) return void this.unreadable(checked.reason);
    const text = (current.size > 0 ? ',' : '') + JSON.stringify(row);
    const size = current.size + Buffer.byteLength(text);
    if (size >= LARGEST_ROWS) return void this.unreadable(TOO_MANY_ROWS);
    current.size = size;
    current.rest += text;
    if (current.rest.length < SPOOLED_AT_ONCE) return;
    const bytes = Buffer.from(current.rest);
    current.rest = '';
    current.spool ??= this.openSpool();
    return current.spool.write(bytes);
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
export const successWith = ({ spool, rest, size, rowCount, problem }: StatementResult): UnreadResult => ({
  bytes: size,
  async read(slice): Promise<AttemptResult> {
    if (problem && problem !== TOO_MANY_ROWS) return { ok: true, output: { rows: [], rowCount, unreadable: problem } };
    const spooled = (await spool?.read()) ?? '';
    await slice();
    const rows: Json = JSON.parse(`[${spooled}${rest}]`);
    return { ok: true, output: { rows, rowCount, ...(problem && { truncated: true }) } };
  },
});
