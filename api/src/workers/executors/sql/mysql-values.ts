import mysql, { type TypeCast } from 'mysql2';
import { numberIfExact, parseExactly } from '../../../definition/numbers';
import type { Json } from '../../../definition/types';

const EXACT_TYPES = ['LONGLONG', 'DECIMAL', 'NEWDECIMAL'];
const FLOAT_DIGITS = [6, 7, 8, 9];
/** A placeholder, with the `in (` before it if it is alone between the brackets. */
const PLACEHOLDER = /(\bin\s*\(\s*)\?(?=\s*\))|\?/gi;
/** `in ()` is a syntax error. */
const NO_VALUES = 'select null from dual where false';

/** A FLOAT that holds 0.1 arrives as the double 0.10000000149011612. */
const shortestFloat = (value: number) =>
  FLOAT_DIGITS.map((digits) => Number(value.toPrecision(digits))).find((short) => Math.fround(short) === value) ??
  value;

/** Rows are binary if the statement was prepared, and text otherwise. */
export const readValues =
  (prepared: boolean): TypeCast =>
  (field, next) => {
    if (!prepared && (field.type === 'DOUBLE' || field.type === 'FLOAT')) {
      // The driver's own reading of such text can be wrong in the last digit.
      const text = field.string('ascii');
      return text === null ? null : Number(text);
    }
    const value = field.type === 'GEOMETRY' ? field.buffer() : next();
    if (Buffer.isBuffer(value)) return `\\x${value.toString('hex')}`;
    if (typeof value === 'number' && field.type === 'FLOAT') return shortestFloat(value);
    if (typeof value !== 'string') return value;
    if (field.type === 'JSON' || field.extendedFormat === 'json') return parseExactly(value);
    return EXACT_TYPES.includes(field.type) ? numberIfExact(value) : value;
  };

/** The driver would send every number as a double, which makes decimal arithmetic inexact and 10^15 the text `1e15`. */
function bindable(value: Json) {
  if (typeof value !== 'number') return value && typeof value === 'object' ? JSON.stringify(value) : value;
  if (Number.isSafeInteger(value)) return mysql.TypedParameter.BIGINT(value);
  return String(value).includes('e') ? value : mysql.TypedParameter.NEWDECIMAL(String(value));
}

/** Gives a list in `in (?)` a placeholder for each item. Elsewhere a list is JSON. `code` is the text's `codeOf`. */
export function bind(text: string, code: string, params: Json[]) {
  const placeholders = [...code.matchAll(PLACEHOLDER)];
  let sql = '';
  let copied = 0;
  const values = params.flatMap((param, index) => {
    const placeholder = placeholders[index];
    if (!placeholder?.[1] || !Array.isArray(param)) return [param];
    const position = placeholder.index + placeholder[1].length;
    sql += text.slice(copied, position) + (param.map(() => '?').join() || NO_VALUES);
    copied = position + 1;
    return param;
  });
  return { sql: sql + text.slice(copied), values: values.map(bindable) };
}
