import { badInput, type Issue, limitExceeded } from '../runtime/errors';
import type { Json, JsonObject } from './json';
import { parseTyped } from './numbers';

export const LARGEST_PARAMS = 64 * 1024;

/** Text stays text if the default is text, so that `007` keeps its zeros. Any other param is read as JSON. */
function typedParam(name: string, fallback: Json | undefined, typed: string): Json {
  if (typeof fallback === 'string') return typed;
  try {
    return parseTyped(typed);
  } catch (error) {
    if (fallback == null) return typed;
    const message =
      error instanceof RangeError ? error.message : `Write a value like its default, ${JSON.stringify(fallback)}.`;
    throw badInput({ path: `params.${name}`, message });
  }
}

/** Params from a command line or a form, where every value is text. */
export function typedParams(defaults: JsonObject, pairs: Iterable<[name: string, typed: string]>): JsonObject {
  const params = new Map<string, Json>();
  for (const [name, typed] of pairs) {
    if (params.has(name)) throw badInput({ path: `params.${name}`, message: 'It is given twice.' });
    params.set(name, typedParam(name, Object.hasOwn(defaults, name) ? defaults[name] : undefined, typed));
  }
  return Object.fromEntries(params);
}

/** The params of a new run. `computed` ones come from expressions, and so were never spelt by anyone. */
export function runParams(defaults: JsonObject, given: JsonObject | undefined, computed: boolean): JsonObject {
  if (!given) return defaults;
  const issues = Object.entries(given).flatMap(([name, value]): Issue[] => {
    const path = `params.${name}`;
    if (!Object.hasOwn(defaults, name)) {
      const known = Object.keys(defaults);
      const hint = known.length > 0 ? `Its params are: ${known.join(', ')}.` : 'It has none.';
      return [{ path, message: `The job has no such param. ${hint}` }];
    }
    const isFraction = typeof value === 'number' && !Number.isInteger(value);
    if (computed || !isFraction || typeof defaults[name] !== 'string') return [];
    return [{ path, message: 'Its default is text, so put the value in quotes. As a number, 3.10 would become 3.1.' }];
  });
  if (issues.length > 0) throw badInput(issues);
  const params = { ...defaults, ...given };
  if (Buffer.byteLength(JSON.stringify(params)) > LARGEST_PARAMS)
    throw limitExceeded("A run's params are at most 64 KB.");
  return params;
}
