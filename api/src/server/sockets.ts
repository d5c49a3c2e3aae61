import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type ExecutionArgs, GraphQLError, type GraphQLFormattedError, type GraphQLSchema, parse } from 'graphql';
import { CloseCode, handleProtocols, makeServer } from 'graphql-ws';
import { type WebSocket, WebSocketServer } from 'ws';
import { quoteLongNumbers } from '../definition/numbers';
import { messageOf, Refusal } from '../runtime/errors';
import type { Caller } from '../workspaces/access/callers';
import type { WorkspacesApp } from '../workspaces/feature';
import { type ClientSocket, clientSocket } from './client-socket';
import { isUnavailable, publicErrors, syntaxError } from './errors';
import { checkQueryLines, LARGEST_REQUEST, MOST_TOKENS } from './limits';
import { admitLong, SHORT_REQUEST } from './long-requests';
import { documentCache, type Prepare } from './operations';
import { createSubscriptions, type Subscriber, sendPayload } from './subscriptions';

const GOING_AWAY = 1001;

interface Connection {
  socket: WebSocket;
  request: IncomingMessage;
  client: ClientSocket;
  caller?: Caller;
}

/** Wraps an error that `publicErrors` has already formatted, since graphql-ws only accepts GraphQLErrors. */
class PublicError extends GraphQLError {
  constructor(private readonly formatted: GraphQLFormattedError) {
    super(formatted.message);
  }
  override toJSON = () => this.formatted;
}

const subscriberOf = ({ contextValue }: ExecutionArgs) => contextValue as Subscriber;

async function* nothing(): AsyncGenerator<never> {}

/** Serves operations of every kind over graphql-ws. */
export function createSockets(
  app: Pick<WorkspacesApp, 'identify' | 'log' | 'meter' | 'metrics'>,
  schema: GraphQLSchema,
  prepare: Prepare,
) {
  const subscribe = createSubscriptions(app, schema);
  const documents = documentCache();

  const protocol = makeServer<{ authorization?: unknown }, Connection>({
    connectionInitWaitTimeout: 10_000,
    async onConnect({ extra, connectionParams }) {
      const { socket, request } = extra;
      const given = connectionParams?.authorization;
      const authorization = typeof given === 'string' ? given : request.headers.authorization;
      extra.caller = await app.identify(request, { ...request.headers, authorization });
      if (socket.readyState !== socket.OPEN) return false;
      socket.once(
        'close',
        extra.caller.watch(() => socket.close(CloseCode.Forbidden, 'Your access has changed')),
      );
    },
    async onSubscribe({ extra: { client, caller } }, id, { query, operationName, variables: given }) {
      if (!caller) throw new Error('graphql-ws let an operation in before its connection.');
      const context = caller.context();
      let document = documents.get(query);
      try {
        if (!document) {
          await app.meter.slice(context.account());
          checkQueryLines(query);
          document = parse(query, { maxTokens: MOST_TOKENS });
          documents.set(query, document);
        }
      } catch (error) {
        if (error instanceof Refusal) return publicErrors([error], app.log).map((refusal) => new PublicError(refusal));
        return [new PublicError(syntaxError(error instanceof GraphQLError ? error : { message: messageOf(error) }))];
      }
      try {
        const variables = given ?? {};
        const operation = await prepare({ document, operationName, variables }, context);
        const contextValue: Subscriber = { id, client, operation, variables, context };
        return { schema, document, operationName, variableValues: variables, contextValue };
      } catch (error) {
        return publicErrors([error], app.log).map((formatted) => new PublicError(formatted));
      }
    },
    /** The answer is text already, so it is sent from here. graphql-ws is left to say that nothing follows. */
    async execute(args) {
      const subscriber = subscriberOf(args);
      const { text, release } = await subscriber.operation.answer();
      await sendPayload(subscriber, text);
      release();
      return nothing();
    },
    subscribe: (args) => subscribe(args, subscriberOf(args)),
    onError({ extra }, _id, _payload, errors) {
      if (errors[0] instanceof PublicError) return;
      // graphql-ws has wrapped what the subscription threw.
      const formatted = publicErrors(
        errors.map(({ originalError }) => originalError),
        app.log,
      );
      if (isUnavailable(formatted)) extra.client.tryAgainLater();
      return formatted;
    },
  });

  function accept(socket: WebSocket, request: IncomingMessage) {
    const client = clientSocket(socket, request.socket);
    const fail = (error: unknown) => {
      if (isUnavailable(publicErrors([error], app.log))) client.tryAgainLater();
      else socket.close(CloseCode.InternalServerError, 'Belfry failed');
    };
    const connection: Connection = { socket, request, client };
    let waiting = 0;

    /** One long message may wait while the socket is still read, so that a worker's heartbeats pass its report. */
    async function handleLong(data: Buffer, handle: (message: string) => Promise<void>) {
      if (++waiting > 1) socket.pause();
      const { parse, release } = await admitLong(app.meter, connection.caller, data.length);
      // graphql-ws also takes a message that is parsed already, and closes the socket if it is not one.
      const message = await parse(data).catch(() => null);
      if (--waiting <= 1) socket.resume();
      await handle(message as string).finally(release);
    }
    function onMessage(handle: (message: string) => Promise<void>) {
      socket.on('message', (data: Buffer) =>
        (data.length > SHORT_REQUEST ? handleLong(data, handle) : handle(quoteLongNumbers(String(data)))).catch(fail),
      );
    }
    const closed = protocol.opened(
      { protocol: socket.protocol, send: client.send, close: (code, reason) => socket.close(code, reason), onMessage },
      connection,
    );
    // ws itself closes a socket that breaks the protocol or sends too much.
    socket.on('error', (err) => app.log.debug({ err }, 'A WebSocket failed'));
    socket.once('close', (code, reason) => closed(code, String(reason)).catch(fail));
  }

  const sockets = new WebSocketServer({
    noServer: true,
    path: '/graphql',
    maxPayload: LARGEST_REQUEST,
    handleProtocols,
  });
  return {
    upgrade: (request: IncomingMessage, stream: Duplex, head: Buffer) =>
      sockets.handleUpgrade(request, stream, head, accept),
    async close() {
      for (const socket of sockets.clients) socket.close(GOING_AWAY, 'Belfry is stopping');
      const cutOff = setTimeout(() => {
        for (const socket of sockets.clients) socket.terminate();
      }, 1000);
      await new Promise((resolve) => sockets.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
