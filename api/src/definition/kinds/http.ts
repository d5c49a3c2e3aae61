import { MINUTE } from '../duration';
import { ExpressionError } from '../expressions/evaluate';
import { templatesIn } from '../expressions/sites';
import { render, renderUrl } from '../expressions/templates';
import { choice, filled, json, listOf, mapOf, number, section, text } from '../fields';
import type { Json, Scope } from '../json';
import { renderBody } from './http-body';
import { workerKind } from './kind';

export const HTTP_TIMEOUT = 10 * MINUTE;

export interface HttpWork {
  kind: 'http';
  url: string;
  method: string;
  /** With names in lower case. */
  headers: Record<string, string>;
  body?: string;
  status?: number[];
}

const NOT_IN_A_HEADER = /[^\t -~\x80-\xff]/;

function renderHeaders(templates: Record<string, string>, scope: Scope): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [written, template] of Object.entries(templates)) {
    const name = written.toLowerCase();
    if (Object.hasOwn(headers, name)) throw new ExpressionError(`The ${name} header is given twice.`);
    // A secret that was pasted often ends in a line break.
    const value = render(template, scope).trim();
    if (NOT_IN_A_HEADER.test(value)) {
      throw new ExpressionError(`The ${name} header can hold only one line of Latin-1 text. Send this in the body.`);
    }
    headers[name] = value;
  }
  headers['user-agent'] ??= 'Belfry';
  return headers;
}

type HttpFields = Omit<HttpWork, 'kind' | 'body'> & { body?: Json };

export const http = workerKind({
  schema: section({
    url: filled.refine(
      (url) => /^(https?:\/\/\S|(https?)?\$\{\{)/i.test(url),
      'This must start with http:// or https://.',
    ),
    method: choice(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'])
      .optional()
      .describe('GET by default, or POST if there is a body.'),
    headers: mapOf(text, /^[\w!#$%&'*+.^`|~-]+$/, 'This is not the name of a header.').optional(),
    body: json.optional().describe('Text is sent as it is, and anything else as JSON or a form.'),
    status: listOf(number(100, 599)).optional().describe('Statuses outside 2xx that also count as success.'),
  }).describe('An HTTP request.'),
  keys: {},
  parse({ url, method, headers = {}, body, status }): HttpFields {
    return { url, method: method ?? (body === undefined ? 'GET' : 'POST'), headers, body, status };
  },
  defaultTimeout: () => HTTP_TIMEOUT,
  sites: ({ url, headers, body = null }) => templatesIn({ url, headers, body }, ['http'], 'secrets'),
  prepare(task, { scope }): HttpWork {
    const headers = renderHeaders(task.headers, scope);
    const content = task.body === undefined ? undefined : renderBody(task.body, scope, headers['content-type']);
    if (content) headers['content-type'] = content.contentType;
    const { method, status } = task;
    return { kind: 'http', url: renderUrl(task.url, scope), method, headers, body: content?.body, status };
  },
  requires: () => ['http'],
});
