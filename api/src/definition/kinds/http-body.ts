import { encodeText } from '../charsets';
import { ExpressionError } from '../expressions/evaluate';
import { type Escape, renderEscaped, renderJson, soleExpression } from '../expressions/templates';
import type { Json, Scope } from '../json';

const FORM = /^application\/x-www-form-urlencoded/i;
const JSON_TYPE = /^[^;]*json/i;
const XML = /^[^;]*[/+]xml/i;
const MULTIPART = /^multipart\//i;
const XML_ESCAPES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
  '\r': '&#13;',
};

const escapeInForm = (value: string, contentType: string) =>
  value.replace(/[^\w.~-]+/g, (run) =>
    encodeText(run, contentType).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );

/** Between quotes a value is escaped. Elsewhere it stands for a whole JSON value. */
function escapeInJson(): Escape {
  let inString = false;
  return (value, { literal }) => {
    for (const [mark] of literal.matchAll(/\\.|"/g)) if (mark === '"') inString = !inString;
    return inString ? JSON.stringify(value).slice(1, -1) : value;
  };
}

function escapeInXml(): Escape {
  let inCdata = false;
  return (value, { literal }) => {
    for (const [mark] of literal.matchAll(/<!\[CDATA\[|]]>/g)) inCdata = mark !== ']]>';
    const escaped = value.replace(/[&<>"'\r]/g, (character) => XML_ESCAPES[character] ?? character);
    // CDATA has no escapes, so the value goes between two sections.
    return inCdata && /[\]>\r]/.test(value) ? `]]>${escaped}<![CDATA[` : inCdata ? value : escaped;
  };
}

function escapeFor(contentType: string): Escape {
  if (FORM.test(contentType)) return (value) => escapeInForm(value, contentType);
  if (JSON_TYPE.test(contentType)) return escapeInJson();
  return XML.test(contentType) ? escapeInXml() : (value) => value;
}

/** A list repeats its field, and a map inside a field is written as JSON. */
function formOf(fields: Json, contentType: string): string {
  if (typeof fields !== 'object' || fields === null || Array.isArray(fields)) {
    throw new ExpressionError("A form's body must be a map of its fields, or text.");
  }
  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    (Array.isArray(values) ? values : [values]).map((value) => {
      if (value === null) throw new ExpressionError(`There is no value for the form's field "${name}": it is null.`);
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return `${escapeInForm(name, contentType)}=${escapeInForm(text, contentType)}`;
    }),
  );
  return pairs.join('&');
}

/** Fills in a body, escaping each value so that the receiver reads it as it was. */
export function renderBody(template: Json, scope: Scope, declared?: string): { body: string; contentType: string } {
  const value =
    typeof template === 'string' && declared && soleExpression(template) === undefined
      ? renderEscaped(template, scope, escapeFor(declared))
      : renderJson(template, scope);
  if (typeof value === 'string') return { body: value, contentType: declared ?? 'text/plain; charset=utf-8' };
  const contentType = declared ?? 'application/json';
  if (MULTIPART.test(contentType) || XML.test(contentType))
    throw new ExpressionError(`A body of the type ${contentType} must be written out as text.`);
  return { body: FORM.test(contentType) ? formOf(value, contentType) : JSON.stringify(value), contentType };
}
