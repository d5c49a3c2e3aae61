import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { HeaderMap } from '@apollo/server';
import { Histogram } from 'prom-client';
import { isRefusal, Refusal } from '../runtime/errors';
import type { Caller } from '../workspaces/access/callers';
import type { WorkspacesApp } from '../workspaces/feature';
import type { Apollo, HttpContext } from './apollo';
import { dropIfSlow, readJson } from './body';
import { isUnavailable, publicErrors } from './errors';
import type { Answer } from './execution/answer';
import { bytesOf, type Text } from './execution/text';
import { admitLong } from './long-requests';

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
const NOT_ACCEPTABLE = 406;

/** Returns a promise, for a long text, of when the client has taken it or gone. */
function send(response: ServerResponse, status: number, headers: Headers, text: Text) {
  const bytes = bytesOf(text);
  const lines = [...COMMON_HEADERS, 'content-length', `${bytes}`];
  for (const [name, value] of headers) lines.push(name, value);
  response.writeHead(status, lines);
  if (typeof text === 'string') return void response.end(text);
  // A client that goes away is no fault of the server's.
  return pipeline(text, response)
    .catch(() => {})
    .finally(dropIfSlow(response.req, bytes));
}

/** Connects Apollo directly to Node's HTTP server. Going through Express would double the cost of a request. */
export function graphqlEndpoint(app: Pick<WorkspacesApp, 'identify' | 'log' | 'meter' | 'metrics'>, apollo: Apollo) {
  const { log, meter, metrics } = app;
  const durations = new Histogram({
    name: 'belfry_request_duration_seconds',
    help: 'How long GraphQL requests over HTTP took.',
    buckets: [0.002, 0.01, 0.05, 0.25, 1, 5],
    registers: [metrics],
  });

  async function respond(request: IncomingMessage, response: ServerResponse, search: string) {
    const headers = new HeaderMap();
    for (const name of READ_BY_APOLLO) {
      const value = request.headers[name];
      if (typeof value === 'string') headers.set(name, value);
    }
    let caller: Promise<Caller> | undefined;
    let answer: Answer | undefined;
    const context: HttpContext = {
      caller() {
        caller ??= app.identify(request);
        return caller;
      },
      answered(given) {
        answer = given;
      },
    };
    const { body, release } = await readJson(request, async (bytes) => admitLong(meter, await context.caller(), bytes));
    try {
      const { status = 200, ...reply } = await apollo
        .executeHTTPGraphQLRequest({
          httpGraphQLRequest: { method: request.method ?? '', headers, search, body },
          context: async () => context,
        })
        .finally(release);
      const own = reply.body.kind === 'complete' ? reply.body.string : '';
      await send(response, status, reply.headers, answer && status !== NOT_ACCEPTABLE ? answer.text : own);
    } finally {
      answer?.release();
    }
  }

  return async (request: IncomingMessage, response: ServerResponse, search: string) => {
    if (request.method === 'OPTIONS') return send(response, 200, PREFLIGHT, '');
    const startedAt = performance.now();
    try {
      await respond(request, response, search);
    } catch (error) {
      const errors = publicErrors([error], log);
      const refused = isRefusal(error, 'LIMIT_EXCEEDED') ? 413 : 400;
      const status = error instanceof Refusal ? refused : isUnavailable(errors) ? 503 : 500;
      await send(response, status, [['content-type', 'application/json']], JSON.stringify({ errors }));
    }
    durations.observe((performance.now() - startedAt) / 1000);
  };
}
