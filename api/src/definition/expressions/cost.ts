import type { ASTNode } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';

/**
 * cel-js has no cost limit. Once an expression is type-checked, each of its operations runs through its node's
 * `handle`, which is given the evaluated operands, so that is where we charge, before the work is done.
 */
interface CheckedNode {
  meta: { alternate?: CheckedNode };
  check(checker: { dynType: CheckedType }, ...rest: unknown[]): CheckedType;
  handle?: (first: unknown, second: unknown, ...rest: unknown[]) => unknown;
}

interface CheckedType {
  name: string;
}

const BUDGET = 2_000_000;
const SHARED_BUDGET = 4_000_000;
const CHARACTERS_PER_STEP = 8;
const COSTS_BOTH_SIZES = new Set(['contains', 'indexOf', 'lastIndexOf', 'split', 'join']);
const FREE = new Set(['.', '.?', '[]', '[?]', '?:', '!_', '-_']);
const TOO_COSTLY = new Error('It takes too many steps. Do heavy work in a task, and give back its result.');
const TOO_COSTLY_TOGETHER = new Error(
  'It takes too many steps, together with the expressions evaluated at the same moment. Do heavy work in a task.',
);

/** A running count of steps, and the counts at which the current expression's and its group's budgets run out. */
let taken = 0;
let ownEnd = BUDGET;
let sharedEnd = Infinity;

export function resetBudget() {
  ownEnd = taken + BUDGET;
}

/** One budget for the expressions of all the work that is given to it, on top of their own. Past it, each fails at once. */
export function createSharedBudget() {
  let left = SHARED_BUDGET;
  return <T>(work: () => T): T => {
    const [outer, before] = [sharedEnd, taken];
    sharedEnd = Math.min(outer, taken + left);
    try {
      return work();
    } finally {
      left -= taken - before;
      sharedEnd = outer;
    }
  };
}

export const withSharedBudget = <T>(work: () => T): T => createSharedBudget()(work);

/** The error for a spent budget. Check it after any failure, since `||` and `exists` can replace it with another. */
export const overspent = () => (taken > ownEnd ? TOO_COSTLY : taken > sharedEnd ? TOO_COSTLY_TOGETHER : undefined);

export function spend(steps: number) {
  // Rounding keeps the count exact. Work past the budget is never done, so the count stops just past it.
  taken = Math.min(taken + Math.round(steps), ownEnd + 1);
  const error = overspent();
  if (error) throw error;
}

/** Charges for reading all of a value. */
export function spendOn(value: unknown) {
  if (typeof value === 'string' || value instanceof Uint8Array) return spend(1 + value.length / CHARACTERS_PER_STEP);
  spend(1);
  if (typeof value !== 'object' || value === null) return;
  for (const part of value instanceof Map ? value : Object.values(value)) spendOn(part);
}

function lengthOf(value: unknown): number {
  if (typeof value === 'string' || Array.isArray(value)) return value.length;
  return value instanceof Map ? value.size : Object.keys(value ?? {}).length;
}

const patterns = new LRUCache<string, RE2JS>({ max: 100, memoMethod: (pattern) => RE2JS.compile(pattern) });

/** CEL's patterns are RE2's, which take linear time. cel-js would hand them to a backtracking engine. */
function matches(text: string, pattern: string): boolean {
  if (pattern.length > 1000) throw new Error('A pattern has at most 1,000 characters.');
  const compiled = patterns.memo(pattern);
  spend(compiled.programSize() * (1 + text.length / CHARACTERS_PER_STEP));
  return compiled.test(text);
}

const checked = (node: ASTNode) => node as unknown as CheckedNode;

/** Before the type check: where it would find the node to be an `int`, the type is left open until it runs. */
export function allowFraction(node: ASTNode) {
  const target = checked(node);
  const check = target.check.bind(target);
  target.check = (checker, ...rest) => {
    const type = check(checker, ...rest);
    return type.name === 'int' ? checker.dynType : type;
  };
}

/** Lets `before` see an operation's operands. If it returns a value, that is the operation's result. */
export function intercept(node: ASTNode, before: (first: unknown, second: unknown) => unknown) {
  const target = checked(node).meta.alternate ?? checked(node);
  const { handle } = target;
  if (!handle) return;
  target.handle = (first, second, ...rest) => {
    try {
      return before(first, second) ?? handle(first, second, ...rest);
    } catch (error) {
      // Making an error is slow, and `exists` or `||` may swallow one for each item.
      taken += 100 + Math.round(node.input.length / CHARACTERS_PER_STEP);
      throw error;
    }
  };
}

export function meter(node: ASTNode) {
  if (FREE.has(node.op)) return intercept(node, () => spend(0));
  if (node.op !== 'call' && node.op !== 'rcall') return intercept(node, (a, b) => spendOn([a, b]));
  if (node.op === 'rcall' && checked(node).meta.alternate) {
    const eachItem = 10 + (node.end - node.args[1].end) / 2;
    return intercept(node, (items) => spend(lengthOf(items) * eachItem));
  }
  const [name] = node.args;
  intercept(node, (operands) => {
    const [a, b] = Array.isArray(operands) ? operands : [];
    if (name === 'matches' && typeof a === 'string' && typeof b === 'string') return matches(a, b);
    if (COSTS_BOTH_SIZES.has(name)) spend((lengthOf(a) * lengthOf(b)) / (name === 'join' ? CHARACTERS_PER_STEP : 64));
    // Looking up a time zone, as `getHours("Asia/Tokyo")` does, is slow.
    if ((name.startsWith('get') && b !== undefined) || name === 'formatTime') spend(1000);
    return name === 'size' && Array.isArray(a) ? undefined : spendOn(operands);
  });
}
