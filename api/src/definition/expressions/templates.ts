import type { Json, Scope } from '../json';
import { ExpressionError, evaluate } from './evaluate';

export const OPEN = '${{';
/** How to write `${{` as text. */
export const ESCAPED_OPEN = "${{ '${{' }}";
const LONGEST_RESULT = 4 * 1024 * 1024;
const MOST_EXPRESSIONS = 100;

/** Where the expression that starts at `from` ends. Its own braces and quoted text do not end it. */
function closing(text: string, from: number): number {
  let depth = 0;
  let quote = '';
  for (let at = from; at < text.length; at++) {
    const character = text.charAt(at);
    if (quote) {
      if (character === '\\') at++;
      else if (character === quote) quote = '';
    } else if (character === '"' || character === "'") quote = character;
    else if (character === '{') depth++;
    else if (character === '}' && depth > 0) depth--;
    else if (character === '}' && text[at + 1] === '}') return at;
  }
  throw new ExpressionError(`A "${OPEN}" is never closed with "}}". To write it as text, use ${ESCAPED_OPEN}.`);
}

/** Splits a text into plain text, at the even indexes, and expressions, at the odd ones. */
export function splitTemplate(text: string): string[] {
  const parts: string[] = [];
  let read = 0;
  for (let open = text.indexOf(OPEN); open >= 0; open = text.indexOf(OPEN, read)) {
    if (parts.length >= 2 * MOST_EXPRESSIONS) throw new ExpressionError('One text holds at most 100 expressions.');
    const close = closing(text, open + OPEN.length);
    parts.push(text.slice(read, open), text.slice(open + OPEN.length, close).trim());
    read = close + 2;
  }
  return [...parts, text.slice(read)];
}

function textOf(expression: string, scope: Scope): string {
  const value = evaluate(expression, scope);
  if (value === null) throw new ExpressionError(`There is no value for ${expression}: it is null.`);
  if (typeof value === 'string') return wellFormed(value, `The value of ${expression}`);
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

/** `before` is all of the result so far, and `literal` the template's own text since the last value. */
export type Escape = (value: string, place: { before: string; literal: string }) => string;

/** As `render`, but each value is escaped for the language that the text is in. */
export function renderEscaped(text: string, scope: Scope, encode: Escape): string {
  if (!text.includes(OPEN)) return text;
  let result = '';
  const parts = splitTemplate(text);
  for (const [index, part] of parts.entries()) {
    result += index % 2 ? encode(textOf(part, scope), { before: result, literal: parts[index - 1] ?? '' }) : part;
    if (result.length > LONGEST_RESULT) throw new ExpressionError('The text is over 4 MB once it is filled in.');
  }
  return result;
}

/** Fills in each `${{ }}`, lists and maps as JSON. Like the others here, it throws an ExpressionError. */
export const render = (text: string, scope: Scope) => renderEscaped(text, scope, (value) => value);

/** The expression in a text that is exactly one `${{ }}`. */
export function soleExpression(text: string): string | undefined {
  const [before, expression, after, ...more] = splitTemplate(text);
  return before || after || more.length > 0 ? undefined : expression;
}

/** Refuses half of a surrogate pair, which encoding would silently replace. JSON can hold one, as `"\ud83d"`. */
export function wellFormed(text: string, what: string): string {
  if (text.isWellFormed()) return text;
  throw new ExpressionError(`${what} holds half of a surrogate pair, which is not text.`);
}

/** Renders every string inside a value. One that is exactly one `${{ }}` takes that expression's type. */
export function renderJson(value: Json, scope: Scope): Json {
  if (typeof value === 'string') {
    if (!value.includes(OPEN)) return value;
    const expression = soleExpression(value);
    return expression === undefined ? render(value, scope) : evaluate(expression, scope);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((part) => renderJson(part, scope));
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, renderJson(part, scope)]));
}

function encodeInUrl(value: string, { before }: { before: string }): string {
  if (before === '') return value;
  const encoded = encodeURIComponent(value);
  // A host may come with its port, or be an IPv6 address.
  if (/^[^/?#]*\/\/[^/?#]*$/.test(before)) return encoded.replace(/%3A|%5B|%5D/g, decodeURIComponent);
  // No encoding hides these from a URL parser, which would step out of the path.
  if ((value === '.' || value === '..') && !/[?#]/.test(before)) {
    throw new ExpressionError(`"${value}" cannot be part of a URL's path.`);
  }
  return encoded;
}

/** A value that starts the URL is taken as it is. Every other is encoded, so it cannot change the URL's shape. */
export const renderUrl = (text: string, scope: Scope) => renderEscaped(text, scope, encodeInUrl);
