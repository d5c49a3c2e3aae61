import { type ASTNode, Environment, ParseError, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { DateTime } from 'luxon';
import { messageOf } from '../runtime/errors';
import { intercept, isData, meter, overspent, resetBudget, spend, spendOn } from './cost';
import type { Json, Scope } from './types';
import { unreadableField } from './unreadable';

/** The message names the cause, and is fit to be a task's reason. */
export class ExpressionError extends Error {}

const VARIABLES = ['params', 'run', 'tasks', 'output', 'item', 'secrets'] as const;
export type Variable = (typeof VARIABLES)[number];

export interface Reference {
  variable: Variable;
  /** The field that is read from it, if it is written out, as in `tasks.load` or `tasks["load"]`. */
  field?: string;
  /** And the one that is read from that, as in `tasks.load.output`. */
  subfield?: string;
}

const LONGEST = 10_000;
const BINDS_A_NAME = new Set(['all', 'exists', 'exists_one', 'map', 'filter', 'bind']);

const environment = new Environment({
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
  limits: { maxAstNodes: 1000, maxDepth: 50 },
});
for (const variable of VARIABLES) environment.registerVariable(variable, 'dyn');

// JSON has one kind of number, so whole numbers and fractions must mix.
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  for (const operands of [`int ${operator} double`, `double ${operator} int`]) {
    environment.registerOperator(`${operands}: double`, (a, b) => apply(Number(a), Number(b)));
  }
}

function readTime(text: string, zone = 'UTC') {
  const time = DateTime.fromISO(text, { zone, locale: 'en' });
  if (!time.isValid) throw new Error(time.invalidExplanation ?? `"${text}" is not a date.`);
  return time;
}

environment
  .registerFunction('addDays(string, int): string', (date, days) => {
    spend(20);
    return readTime(date)
      .plus({ days: Number(days) })
      .toFormat('yyyy-MM-dd');
  })
  .registerFunction('formatTime(string, string): string', (text, pattern) => readTime(text).toFormat(pattern))
  .registerFunction('formatTime(string, string, string): string', (text, pattern, zone) =>
    readTime(text, zone).toFormat(pattern),
  )
  .registerFunction('toText(dyn): string', (value) =>
    typeof value === 'string' ? value : JSON.stringify(toJson(value)),
  );

/** Data divides exactly, so that `output.bad / output.total` is never rounded down to 0. */
const divideExactly = (a: unknown, b: unknown) =>
  typeof a === 'bigint' && typeof b === 'bigint' && b !== 0n && a % b !== 0n ? Number(a) / Number(b) : undefined;

const isNode = (value: unknown): value is ASTNode => typeof value === 'object' && value !== null && 'op' in value;

function fieldRead(parent: ASTNode | undefined): string | undefined {
  if (parent?.op === '.' || parent?.op === '.?') return parent.args[1];
  if (parent?.op !== '[]' && parent?.op !== '[?]') return undefined;
  const key = parent.args[1];
  return key.op === 'value' && typeof key.args === 'string' ? key.args : undefined;
}

function prepare(node: ASTNode, references: Reference[], bound: string[], parent?: ASTNode, grandparent?: ASTNode) {
  if (node.op === 'id') {
    const variable = VARIABLES.find((name) => name === node.args && !bound.includes(name));
    if (variable) references.push({ variable, field: fieldRead(parent), subfield: fieldRead(grandparent) });
    return;
  }
  meter(node);
  if (node.op === '/' && node.args.some(isData)) intercept(node, divideExactly);
  const operands: unknown[] = [node.args];
  const children = operands.flat(2).filter(isNode);
  const name = node.op === 'rcall' && BINDS_A_NAME.has(node.args[0]) ? children[1] : undefined;
  for (const [index, child] of children.entries()) {
    const outside = index === 0 || (node.op === 'rcall' && node.args[0] === 'bind' && index === 2);
    prepare(child, references, name?.op === 'id' && !outside ? [...bound, name.args] : bound, node, parent);
  }
}

const brief = (text: string) => (text.length > 200 ? `${text.slice(0, 200).toWellFormed()}…` : text);

/** Habits from other languages, at which the parser only names a character. */
const SYNTAX_HINTS: [RegExp, string][] = [
  [/\b(and|or|not)\s/i, 'Write &&, || and ! for and, or and not.'],
  [/[^=!<>]=[^=]|===/, 'Compare with ==.'],
  [/\.\w*[^\0-~]|\.\d\w*\./, 'Put such a name in brackets, as in tasks["änderung"].'],
];

function syntaxHint(source: string): string {
  const code = source.replace(/"[^"]*"|'[^']*'/g, '""');
  const hint = SYNTAX_HINTS.find(([habit]) => habit.test(code))?.[1];
  return hint ? `. ${hint}` : '';
}

function explain(source: string, error: unknown): ExpressionError {
  const { code, summary, node } = error as { code?: string; summary?: string; node?: ASTNode };
  const place = node && brief(source.slice(node.start, node.end));
  if (place && (code === 'no_such_key' || code === 'index_out_of_bounds')) {
    return new ExpressionError(`There is no value for ${place}.`);
  }
  if (place && code === 'unknown_variable') {
    const hint =
      source[node.start - 1] === '-'
        ? 'Put a name that has a hyphen in brackets, as in tasks["load-orders"].'
        : 'Expressions see params, run and tasks; put text in quotes.';
    return new ExpressionError(`"${place}" is not known here. ${hint}`);
  }
  const hint = error instanceof ParseError ? syntaxHint(source) : '';
  return new ExpressionError(`In "${brief(source.trim())}": ${brief(summary ?? messageOf(error))}${hint}`);
}

interface Compiled {
  run: ParseResult;
  /** CEL's name for the result's type. It is `dyn` if that depends on data. */
  type: string;
  references: Reference[];
}

const compiled = new LRUCache<string, Compiled>({ maxSize: 300_000, sizeCalculation: (_, key) => key.length + 10 });

/** Throws an ExpressionError if the expression could never be evaluated. */
export function compile(source: string): Compiled {
  const known = compiled.get(source);
  if (known) return known;
  if (source.length > LONGEST) throw new ExpressionError('An expression has at most 10,000 characters.');
  if (!source.trim()) throw new ExpressionError('The expression is empty.');
  try {
    const run = environment.parse(source);
    const { error, type = 'dyn' } = run.check();
    if (error) throw error;
    const references: Reference[] = [];
    prepare(run.ast, references, []);
    compiled.set(source, { run, type, references });
    return { run, type, references };
  } catch (error) {
    throw explain(source, error);
  }
}

const converted = new WeakMap<object, unknown>();

/** Maps, not objects, so that a key such as `constructor` is only a key. */
function toCel(value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(toCel);
  const map = new Map(Object.entries(value).map(([key, part]) => [key, toCel(part)]));
  const unreadable = unreadableField(value);
  if (!unreadable) return map;
  const get = map.get.bind(map);
  // cel-js recognises a Map by its constructor, so this cannot be a subclass.
  map.get = (key) => {
    if (key === unreadable.name) throw new Error(`"${key}" is not whole, so it cannot be read. ${unreadable.reason}`);
    return get(key);
  };
  return map;
}

/** Data may be large and read many times, as by each task or each child of a `forEach`. It never changes. */
function dataToCel(data: unknown): unknown {
  if (typeof data !== 'object' || data === null) return toCel(data);
  if (!converted.has(data)) converted.set(data, toCel(data));
  return converted.get(data);
}

function variableOf(scope: Scope, variable: Variable): unknown {
  if (variable === 'secrets') return dataToCel(scope.secrets ?? {});
  if (variable !== 'tasks') return dataToCel(scope[variable]);
  spend(20 * Object.keys(scope.tasks).length);
  return new Map(
    Object.entries(scope.tasks).map(([name, facts]) => [
      name,
      new Map<string, unknown>(Object.entries(facts)).set('output', dataToCel(facts.output)),
    ]),
  );
}

function toJson(value: unknown): Json {
  spend(1);
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') {
    spendOn(value);
    return value;
  }
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(toJson);
  if (value instanceof Map || (typeof value === 'object' && Object.getPrototypeOf(value) === Object.prototype)) {
    const entries =
      value instanceof Map ? Array.from(value.keys(), (key) => [key, value.get(key)]) : Object.entries(value);
    for (const [key] of entries) spendOn(key);
    return Object.fromEntries(entries.map(([key, part]) => [key, toJson(part)]));
  }
  throw new Error(typeof value === 'number' ? `The result is ${value}.` : 'The result cannot be written as JSON.');
}

/** Evaluates a bare CEL expression. Throws an ExpressionError, and nothing else. */
export function evaluate(source: string, scope: Scope): Json {
  const { run, references } = compile(source);
  resetBudget();
  try {
    spend(source.length);
    const variables = new Map<string, unknown>();
    for (const { variable } of references) {
      if (!variables.has(variable)) variables.set(variable, variableOf(scope, variable));
    }
    return toJson(run(variables));
  } catch (error) {
    throw explain(source, overspent() ?? error);
  }
}

/** For `if` and `expect`: a result other than true or false is an error. */
export function holds(source: string, scope: Scope): boolean {
  const result = evaluate(source, scope);
  if (typeof result === 'boolean') return result;
  throw new ExpressionError(`"${brief(source)}" must be true or false, but is ${brief(JSON.stringify(result))}.`);
}
