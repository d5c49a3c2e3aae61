import { type ASTNode, ParseError, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../runtime/errors';
import type { Json, Scope } from '../json';
import { meter, overspent, resetBudget, spend } from './cost';
import { childrenOf, correct, environment, openDivisions, VARIABLES, type Variable } from './environment';
import { mistakeAt, textIn } from './mistakes';
import { toCel, toJson } from './values';

/** Its message is written for users, and becomes the task's reason. */
export class ExpressionError extends Error {}

export interface Reference {
  variable: Variable;
  /** The field that is read from it, if it is written out, as in `tasks.load` or `tasks["load"]`. */
  field?: string;
  /** And the one that is read from that, as in `tasks.load.output`. */
  subfield?: string;
}

interface Contents {
  references: Reference[];
  /** Its quoted texts. */
  texts: string[];
  mistakes: string[];
}

const LONGEST = 10_000;
const BINDS_A_NAME = new Set(['all', 'exists', 'exists_one', 'map', 'filter', 'bind']);

function fieldRead(parent: ASTNode | undefined): string | undefined {
  if (parent?.op === '.' || parent?.op === '.?') return parent.args[1];
  if (parent?.op !== '[]' && parent?.op !== '[?]') return undefined;
  return textIn(parent.args[1]);
}

/** Walks a type-checked expression to correct and meter its operations, and to note what it holds. */
function prepare(node: ASTNode, found: Contents, bound: string[], parent?: ASTNode, grandparent?: ASTNode) {
  if (node.op === 'id') {
    const variable = VARIABLES.find((name) => name === node.args && !bound.includes(name));
    if (variable) found.references.push({ variable, field: fieldRead(parent), subfield: fieldRead(grandparent) });
    return;
  }
  const [text, mistake] = [textIn(node), mistakeAt(node)];
  if (text !== undefined) found.texts.push(text);
  if (mistake) found.mistakes.push(mistake);
  // The later of these runs first, so an operation is paid for before it is done.
  correct(node);
  meter(node);
  const children = childrenOf(node);
  const name = node.op === 'rcall' && BINDS_A_NAME.has(node.args[0]) ? children[1] : undefined;
  for (const [index, child] of children.entries()) {
    const outside = index === 0 || (node.op === 'rcall' && node.args[0] === 'bind' && index === 2);
    prepare(child, found, name?.op === 'id' && !outside ? [...bound, name.args] : bound, node, parent);
  }
}

const brief = (text: string) => (text.length > 200 ? `${text.slice(0, 200).toWellFormed()}…` : text);

/** Advice for syntax from other languages. The parser's own error names only the unexpected character. */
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
  if (summary?.includes('maxAstNodes')) {
    return new ExpressionError(
      'An expression has at most 1,000 parts. Under "forEach", write a long list without quotes around it.',
    );
  }
  const hint = error instanceof ParseError ? syntaxHint(source) : '';
  return new ExpressionError(`In "${brief(source.trim())}": ${brief(summary ?? messageOf(error))}${hint}`);
}

interface Compiled extends Contents {
  run: ParseResult;
  /** CEL's name for the result's type. It is `dyn` if that depends on data. */
  type: string;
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
    openDivisions(run.ast);
    const { error, type = 'dyn' } = run.check();
    if (error) throw error;
    const result: Compiled = { run, type, references: [], texts: [], mistakes: [] };
    prepare(run.ast, result, []);
    compiled.set(source, result);
    return result;
  } catch (error) {
    throw explain(source, error);
  }
}

const converted = new WeakMap<object, unknown>();

/** Caches the conversion. Params and outputs never change, and each task or child of a `forEach` may read them again. */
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
