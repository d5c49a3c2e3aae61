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
import { createPrepare } from './operations';
import { pageRoutes } from './pages';
import { createSockets } from './sockets';

/** Longer than the idle time of common load balancers, so that they are the ones to close a connection. */
const KEEP_ALIVE_MS = 75_000;
const CLOSE_TIMEOUT_MS = 3000;

const respondStarting: RequestListener = (request, response) =>
  response.writeHead(request.url === '/healthz' ? 200 : 503, { 'retry-after': '1' }).end('Belfry is starting.\n');

/**
 * Node treats any request with an Upgrade header as an upgrade, such as the h2c that Java's client offers by default.
 * This class makes it serve all but WebSocket upgrades as ordinary requests.
 */
class WebSocketsOnly extends IncomingMessage {
  declare private offersUpgrade: boolean;
  get upgrade() {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket';
  }
  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

/** Binds the port before anything else starts, so that a port in use fails the start before any work is done. */
export async function listen({ host, port }: Settings): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, IncomingMessage: WebSocketsOnly }, respondStarting);
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error) => {
    throw new Error(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Choose another --port or --host.`);
  });
  return server;
}

/** Gives requests in progress a few seconds to finish, and then closes their connections. */
export async function close(server: Server): Promise<void> {
  const closeIdle = setInterval(() => server.closeIdleConnections(), 20);
  const cutOff = setTimeout(() => server.closeAllConnections(), CLOSE_TIMEOUT_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(closeIdle);
  clearTimeout(cutOff);
}

function createExpressApp(app: UpkeepApp) {
  const onError: ErrorRequestHandler = (error, _request, response, next) => {
    if (response.headersSent) return next(error);
    response.type('text');
    // Express and its body parsers set a 4xx status on errors that are the client's fault.
    if (error?.status < 500) return void response.status(error.status).send(`${messageOf(error)}\n`);
    const errors = publicErrors([error], app.log);
    response.status(isUnavailable(errors) ? 503 : 500).send(`${errors[0]?.message}\n`);
  };
  return express()
    .disable('x-powered-by')
    .use((_request, response, next) => {
      // URLs can hold tokens, so they must not be sent to other sites as the referrer.
      response.set({ 'x-content-type-options': 'nosniff', 'referrer-policy': 'same-origin' });
      next();
    })
    .use(healthRoutes(app), app.routes, pageRoutes(), onError);
}

const wantsGraphiql = ({ method, headers }: IncomingMessage) =>
  method === 'GET' && headers.accept?.startsWith('text/html');

/** Serves the API, its WebSockets, the features' routes and the dashboard, until shutdown. */
export async function serve(server: Server, app: UpkeepApp, schema: GraphQLSchema): Promise<void> {
  const prepare = createPrepare(app, schema);
  const apollo = await startApollo(app, schema, prepare);
  const graphql = graphqlEndpoint(app, apollo);
  const sockets = createSockets(app, schema, prepare);
  const expressApp = createExpressApp(app);
  server.off('request', respondStarting).on('upgrade', sockets.upgrade);
  server.on('request', (request, response) => {
    const { url = '' } = request;
    const isApi = (url === '/graphql' || url.startsWith('/graphql?')) && !wantsGraphiql(request);
    if (isApi) void graphql(request, response, url.slice('/graphql'.length));
    else expressApp(request, response);
  });
  app.lifecycle.onStop(async () => {
    await Promise.all([close(server), sockets.close()]);
    await apollo.stop();
  });
}
