import type { Json } from './json';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.eE+-]*/gs;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
/** Only a number with 16 digits or a three-digit exponent can be inexact. */
const HAS_LONG_NUMBER = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+e[+-]?\d{3})/i;

const significantDigits = (written: string) => /[1-9](?:\d*[1-9])?/.exec(written.replace(/e.*|\./gi, ''))?.[0] ?? '';

/**
 * Whether a double keeps every digit of a decimal number. A whole number must be a safe integer, so that ids of one
 * length all get one type. A fraction may be any print of a double, such as C's 0.10000000000000001.
 */
export function fitsDouble(written: string): boolean {
  const value = Number(written);
  if (/^[-+]?\d+$/.test(written)) return Number.isSafeInteger(value);
  const digits = significantDigits(written);
  if (!Number.isFinite(value) || digits.length > 100) return false;
  return [String(value), value.toPrecision(digits.length || 1)].some((print) => significantDigits(print) === digits);
}

/** For an integer or a decimal from a database. It stays text unless a number prints with the very same digits. */
export function numberIfExact(text: string): number | string {
  const value = Number(text);
  const isSafe = Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isSafe && significantDigits(String(value)) === significantDigits(text) ? value : text;
}

const mapNumbers = (json: string, change: (written: string) => string) =>
  json.replace(STRING_OR_NUMBER, (token) => (JSON_NUMBER.test(token) ? change(token) : token));

/** JSON text in which each number that a double would round, such as a 64-bit id, is put in quotes. */
export const quoteLongNumbers = (json: string) =>
  HAS_LONG_NUMBER.test(json) ? mapNumbers(json, (written) => (fitsDouble(written) ? written : `"${written}"`)) : json;

/** As JSON.parse, but a number that a double would round becomes text with all its digits. */
export function parseExactly(json: string): Json {
  // Parsing first means that errors name the true position.
  const value = JSON.parse(json);
  const quoted = quoteLongNumbers(json);
  return quoted === json ? value : JSON.parse(quoted);
}

/** Nobody means `.5` or `1e-5` as text. */
const CLEARLY_A_FRACTION = /^-?(\.\d*[1-9]|\d(\.\d+)?e-\d+)$/i;

/** For a number that a person typed. It may be a version (3.10), a hash (12e4), a phone number (+4930) or an address (0x1F). */
export function spellingProblem(written: string, value: number): string | undefined {
  if (String(value) === written || CLEARLY_A_FRACTION.test(written)) return undefined;
  return `${written} would arrive as ${value}. Write ${value} for the number, or "${written}" in quotes for text.`;
}

/** As `parseExactly`, for JSON that a person typed. Throws a RangeError for a number that would lose its spelling. */
export function parseTyped(json: string): Json {
  const value = parseExactly(json);
  mapNumbers(quoteLongNumbers(json), (written) => {
    const problem = spellingProblem(written, Number(written));
    if (problem) throw new RangeError(problem);
    return written;
  });
  return value;
}
