import { Optional } from '@marcbachmann/cel-js';
import type { Json } from '../json';
import { spend, spendOn } from './cost';
import { unreadableField } from './unreadable';

/** Whole numbers become CEL's `int`. Objects become Maps, so that a key such as `constructor` is only a key. */
export function toCel(value: unknown): unknown {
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

/** An `int` that a double would round. Outside an expression it is text. */
export const isLongInt = (value: unknown): value is bigint =>
  typeof value === 'bigint' && !Number.isSafeInteger(Number(value));

export function toJson(value: unknown): Json {
  spend(1);
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') {
    spendOn(value);
    return value;
  }
  if (typeof value === 'bigint') return isLongInt(value) ? String(value) : Number(value);
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(toJson);
  if (value instanceof Map || (typeof value === 'object' && Object.getPrototypeOf(value) === Object.prototype)) {
    const fields = value instanceof Map ? value : new Map(Object.entries(value));
    const object: Record<string, Json> = {};
    for (const key of fields.keys()) {
      spendOn(key);
      const part = toJson(fields.get(key));
      // Assigning is much quicker, but would take this one name for the prototype.
      if (key !== '__proto__') object[key] = part;
      else Object.defineProperty(object, key, { value: part, enumerable: true, writable: true, configurable: true });
    }
    return object;
  }
  if (typeof value === 'number') throw new Error(`The result is ${value}.`);
  if (value instanceof Optional) throw new Error('The result is optional. End it with .orValue(…).');
  throw new Error('The result cannot be written as JSON. Convert it, as with string(…), .base64() or .getSeconds().');
}
