import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { parseExactly } from '../numbers';
import { allowFraction, intercept, spend } from './cost';
import { addDays, formatTime, inZone, readTime, TIME_PARTS } from './time';
import { isLongInt, toCel, toJson } from './values';

export const VARIABLES = ['params', 'run', 'tasks', 'output', 'item', 'secrets'] as const;
export type Variable = (typeof VARIABLES)[number];

export const environment = new Environment({
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
  limits: { maxAstNodes: 1000, maxDepth: 50 },
});
for (const variable of VARIABLES) environment.registerVariable(variable, 'dyn');

/** Refuses a result that looks like an exact whole number, but has lost the last digits of a long operand. */
function asDouble(result: number, operands: unknown[]): number {
  const long = operands.find(isLongInt);
  if (long === undefined || Math.abs(result) <= Number.MAX_SAFE_INTEGER) return result;
  throw new Error(`${long} is too long to mix with fractions. If its last digits do not matter, use double(…).`);
}

// JSON has one kind of number, so whole numbers and fractions must mix.
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  for (const operands of [`int ${operator} double`, `double ${operator} int`]) {
    environment.registerOperator(`${operands}: double`, (a, b) => asDouble(apply(Number(a), Number(b)), [a, b]));
  }
}

environment
  .registerFunction('addDays(string, int): string', (date, days) => {
    spend(20);
    return addDays(date, days);
  })
  .registerFunction('formatTime(string, string): string', formatTime)
  .registerFunction('formatTime(string, string, string): string', formatTime)
  .registerFunction('toText(dyn): string', (value) => {
    const json = toJson(value);
    return typeof json === 'string' ? json : JSON.stringify(json);
  });

const isNode = (value: unknown): value is ASTNode => typeof value === 'object' && value !== null && 'op' in value;

export function childrenOf(node: ASTNode): ASTNode[] {
  const operands: unknown[] = [node.args];
  return operands.flat(2).filter(isNode);
}

const readsData = (node: ASTNode): boolean => node.op === 'id' || childrenOf(node).some(readsData);
const dividesData = (node: ASTNode) => node.op === '/' && readsData(node);

/** Comes before the type check, to which `size(output.bad) / size(output.all)` would be a whole number. */
export function openDivisions(node: ASTNode) {
  if (dividesData(node)) allowFraction(node);
  childrenOf(node).forEach(openDivisions);
}

/** Data divides exactly, so that `output.bad / output.total` is never rounded down to 0. */
const divideExactly = (a: unknown, b: unknown) =>
  typeof a === 'bigint' && typeof b === 'bigint' && b !== 0n && a % b !== 0n
    ? asDouble(Number(a) / Number(b), [a, b])
    : undefined;

/** A long id is text in data, and must still equal the same id written as a number. */
const isSameId = (a: unknown, b: unknown) => (isLongInt(a) && String(a) === b) || (isLongInt(b) && String(b) === a);

const hasSurrogates = (text: unknown): text is string => typeof text === 'string' && /[\ud800-\udfff]/.test(text);

/** Takes the receiver, if any, and the arguments. Undefined leaves the call to cel-js. */
type Correction = (first: unknown, second: unknown, third: unknown) => unknown;

const indexInCharacters =
  (find: 'indexOf' | 'lastIndexOf'): Correction =>
  (text, sought, from) => {
    if (!hasSurrogates(text) || typeof sought !== 'string') return undefined;
    const start = typeof from === 'bigint' ? [...text].slice(0, Number(from)).join('').length : undefined;
    const found = text[find](sought, start);
    return BigInt(found < 0 ? found : [...text.slice(0, found)].length);
  };

/**
 * Where cel-js departs from CEL and gives a wrong value: it reads times in the server's zone, takes 30 February for
 * 2 March and empty text for 0, rounds long numbers in JSON, and counts an emoji as two characters.
 */
const CORRECTIONS = new Map<string, Correction>([
  ['timestamp', (text) => (typeof text === 'string' ? readTime(text).toJSDate() : undefined)],
  ...Object.entries(TIME_PARTS).map(([name, part]): [string, Correction] => [
    name,
    (instant, zone) =>
      instant instanceof Date && (zone === undefined || typeof zone === 'string')
        ? BigInt(part(inZone(instant, zone)))
        : undefined,
  ]),
  [
    'int',
    (value) => {
      if (value === '') throw new Error('Empty text is not a number.');
      if (typeof value === 'number' && Math.abs(value) >= 2 ** 63) throw new Error(`${value} is too large for int().`);
    },
  ],
  ['json', (bytes) => (bytes instanceof Uint8Array ? toCel(parseExactly(new TextDecoder().decode(bytes))) : undefined)],
  [
    'substring',
    (text, start, end) => {
      if (!hasSurrogates(text) || typeof start !== 'bigint') return undefined;
      const characters = [...text];
      const [from, to] = [Number(start), Number(end ?? characters.length)];
      if (from >= 0 && from <= to && to <= characters.length) return characters.slice(from, to).join('');
      throw new Error('string.substring(start, end): index out of range');
    },
  ],
  ['indexOf', indexInCharacters('indexOf')],
  ['lastIndexOf', indexInCharacters('lastIndexOf')],
  ['split', (text, by, most) => (hasSurrogates(text) && by === '' && most === undefined ? [...text] : undefined)],
]);

/** Replaces the operation of a type-checked node where Belfry's result differs from that of cel-js. */
export function correct(node: ASTNode) {
  if (dividesData(node)) intercept(node, divideExactly);
  if (node.op === '==' || node.op === '!=') intercept(node, (a, b) => (isSameId(a, b) ? node.op === '==' : undefined));
  const correction = node.op === 'call' || node.op === 'rcall' ? CORRECTIONS.get(node.args[0]) : undefined;
  if (!correction) return;
  intercept(node, (all) => (Array.isArray(all) ? correction(all[0], all[1], all[2]) : undefined));
}
