import { once } from 'node:events';
import { createServer, IncomingMessage, type RequestListener, type Server } from 'node:http';
import express, { type ErrorRequestHandler } from 'express';
import type { GraphQLSchema } from 'graphql';
import { messageOf } from '../runtime/errors';
import type { Settings } from '../runtime/settings';
import type { UpkeepApp } from '../upkeep/feature';
import { startApollo } from './apollo';
import { graphqlEndpoint } from './endpoint';
import { isUnavailable, publicErrors } from './errors';
import { healthRoutes } from './health';
import { operationsOf } from './operations';
import { pageRoutes } from './pages';
import { createSockets } from './sockets';

/** Longer than the idle time of common load balancers, so that they are the ones to close a connection. */
const KEEP_ALIVE_MS = 75_000;
const LAST_REQUESTS_MS = 3000;

const starting: RequestListener = (request, response) =>
  response.writeHead(request.url === '/healthz' ? 200 : 503, { 'retry-after': '1' }).end('Belfry is starting.\n');

/** Node hands over every request that offers an upgrade, such as the h2c that Java's client offers by default. */
class WebSocketsOnly extends IncomingMessage {
  declare private offersUpgrade: boolean;
  get upgrade() {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket';
  }
  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

/** Takes the port before anything else starts, so that one which is in use stops the start with nothing done. */
export async function listen({ host, port }: Settings): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, IncomingMessage: WebSocketsOnly }, starting);
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error) => {
    throw new Error(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Choose another --port or --host.`);
  });
  return server;
}

/** Lets the requests in hand finish first, within reason. */
export async function close(server: Server): Promise<void> {
  const closeIdle = setInterval(() => server.closeIdleConnections(), 20);
  const cutOff = setTimeout(() => server.closeAllConnections(), LAST_REQUESTS_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(closeIdle);
  clearTimeout(cutOff);
}

function createSite(app: UpkeepApp) {
  const onError: ErrorRequestHandler = (error, _request, response, next) => {
    if (response.headersSent) return next(error);
    response.type('text');
    // Express and its body parsers give a status to what the sender did wrong.
    if (error?.status < 500) return void response.status(error.status).send(`${messageOf(error)}\n`);
    const errors = publicErrors([error], app.log);
    response.status(isUnavailable(errors) ? 503 : 500).send(`${errors[0]?.message}\n`);
  };
  return express()
    .disable('x-powered-by')
    .use((_request, response, next) => {
      // Links carry tokens.
      response.set({ 'x-content-type-options': 'nosniff', 'referrer-policy': 'same-origin' });
      next();
    })
    .use(healthRoutes(app), app.routes, pageRoutes(), onError);
}

const wantsGraphiql = ({ method, headers }: IncomingMessage) =>
  method === 'GET' && headers.accept?.startsWith('text/html');

/** Has the server answer for the API, its sockets, the features' routes and the dashboard, until shutdown. */
export async function serve(server: Server, app: UpkeepApp, schema: GraphQLSchema): Promise<void> {
  const prepare = operationsOf(schema, app.log);
  const apollo = await startApollo(app, schema, prepare);
  const graphql = graphqlEndpoint(app, apollo);
  const sockets = createSockets(app, schema, prepare);
  const site = createSite(app);
  server.off('request', starting).on('upgrade', sockets.upgrade);
  server.on('request', (request, response) => {
    const { url = '' } = request;
    const isApi = (url === '/graphql' || url.startsWith('/graphql?')) && !wantsGraphiql(request);
    if (isApi) void graphql(request, response, url.slice('/graphql'.length));
    else site(request, response);
  });
  app.lifecycle.onStop(async () => {
    await Promise.all([close(server), sockets.close()]);
    await apollo.stop();
  });
}
