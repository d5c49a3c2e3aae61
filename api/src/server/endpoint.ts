import type { IncomingMessage, ServerResponse } from 'node:http';
import { HeaderMap } from '@apollo/server';
import { Histogram } from 'prom-client';
import { parseExactly } from '../definition/numbers';
import { badInput, messageOf, Refusal } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import type { Apollo } from './apollo';
import { publicErrors } from './errors';
import { LARGEST_REQUEST, requestTooLarge } from './limits';

type Headers = Iterable<[string, string]>;

const READ_BY_APOLLO = ['accept', 'content-type', 'apollo-require-preflight', 'x-apollo-operation-name'];
/**
 * Any origin may call the API, but without cookies. The workspace's list of origins is checked along with the token.
 */
const COMMON_HEADERS = [
  'access-control-allow-origin',
  '*',
  'cache-control',
  'no-store',
  'x-content-type-options',
  'nosniff',
];
const PREFLIGHT: Headers = [
  ['access-control-allow-headers', 'authorization, content-type'],
  ['access-control-max-age', '7200'],
];
const utf8 = new TextDecoder();

/** Rejects as soon as the limit is passed. The rest is read and discarded, so that the client receives the error. */
const readBody = (request: IncomingMessage) =>
  new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= LARGEST_REQUEST) chunks.push(chunk);
      else reject(requestTooLarge());
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () => reject(badInput({ path: '', message: 'The request was cut off.' })));
  });

async function readJson(request: IncomingMessage): Promise<unknown> {
  if (!/^application\/json\b/i.test(request.headers['content-type'] ?? '')) return undefined;
  const text = utf8.decode(await readBody(request));
  try {
    return parseExactly(text);
  } catch (error) {
    throw badInput({ path: '', message: `The request is not JSON: ${messageOf(error)}` });
  }
}

function send(response: ServerResponse, status: number, headers: Headers, text: string) {
  const lines = [...COMMON_HEADERS, 'content-length', `${Buffer.byteLength(text)}`];
  for (const [name, value] of headers) lines.push(name, value);
  response.writeHead(status, lines).end(text);
}

/** Connects Apollo directly to Node's HTTP server. Going through Express would double the cost of a request. */
export function graphqlEndpoint({ log, metrics }: Pick<Runtime, 'log' | 'metrics'>, apollo: Apollo) {
  const durations = new Histogram({
    name: 'belfry_request_duration_seconds',
    help: 'How long GraphQL requests over HTTP took.',
    buckets: [0.002, 0.01, 0.05, 0.25, 1, 5],
    registers: [metrics],
  });

  return async (request: IncomingMessage, response: ServerResponse, search: string) => {
    const { method = '' } = request;
    if (method === 'OPTIONS') return send(response, 200, PREFLIGHT, '');
    const startedAt = performance.now();
    try {
      const headers = new HeaderMap();
      for (const name of READ_BY_APOLLO) {
        const value = request.headers[name];
        if (typeof value === 'string') headers.set(name, value);
      }
      const answer = await apollo.executeHTTPGraphQLRequest({
        httpGraphQLRequest: { method, headers, search, body: method === 'POST' ? await readJson(request) : undefined },
        context: async () => ({ request }),
      });
      send(response, answer.status ?? 200, answer.headers, answer.body.kind === 'complete' ? answer.body.string : '');
    } catch (error) {
      const status = error instanceof Refusal ? (error.extensions.code === 'LIMIT_EXCEEDED' ? 413 : 400) : 500;
      const text = JSON.stringify({ errors: publicErrors([error], log) });
      send(response, status, [['content-type', 'application/json']], text);
    }
    durations.observe((performance.now() - startedAt) / 1000);
  };
}
