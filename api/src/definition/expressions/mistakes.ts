import type { ASTNode } from '@marcbachmann/cel-js';
import { zoneProblem } from './time';
import { intendedPattern } from './time-patterns';

/** cel-js drops these from a map that is written out. */
const DROPPED_KEYS = new Set(['__proto__', 'constructor', 'prototype']);

export const textIn = (node: ASTNode | undefined) =>
  node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;

function patternProblem(pattern: string): string | undefined {
  const intended = intendedPattern(pattern);
  return intended === pattern ? undefined : `formatTime takes Luxon's patterns. For "${pattern}", write "${intended}".`;
}

function keyProblem(keys: ASTNode[]): string | undefined {
  const names = keys.flatMap((key) => (key.op === 'value' ? String(key.args) : []));
  const dropped = names.find((name) => DROPPED_KEYS.has(name));
  if (dropped) return `A map in an expression cannot have the key "${dropped}".`;
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  return repeated === undefined ? undefined : `The key "${repeated}" is written twice.`;
}

/** What can be evaluated, but is not what the writer meant. Saving refuses it; a version that is already stored runs. */
export function mistakeAt(node: ASTNode): string | undefined {
  if (node.op === 'map') return keyProblem(node.args.map(([key]) => key));
  if (node.op !== 'call' || node.args[0] !== 'formatTime') return undefined;
  const [, pattern, zone] = node.args[1].map(textIn);
  return (pattern && patternProblem(pattern)) || (zone === undefined ? undefined : zoneProblem(zone));
}
