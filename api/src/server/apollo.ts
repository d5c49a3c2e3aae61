import type { IncomingMessage } from 'node:http';
import {
  ApolloServer,
  type GraphQLRequestContextResponseForOperation,
  type GraphQLRequestListener,
} from '@apollo/server';
import {
  ApolloServerPluginCacheControlDisabled,
  ApolloServerPluginLandingPageDisabled,
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from '@apollo/server/plugin/disabled';
import type { FormattedExecutionResult, GraphQLSchema } from 'graphql';
import { badInput } from '../runtime/errors';
import type { WorkspacesApp } from '../workspaces/feature';
import { isUnavailable, publicErrors, syntaxError } from './errors';
import { MOST_TOKENS } from './limits';
import { documentCache, type Prepare } from './operations';

interface HttpContext {
  request: IncomingMessage;
}

export type Apollo = ApolloServer<HttpContext>;

/** Apollo Server handles the HTTP protocol and caches parsed documents. Execution goes through `prepare`. */
export async function startApollo(
  app: Pick<WorkspacesApp, 'identify' | 'log'>,
  schema: GraphQLSchema,
  prepare: Prepare,
): Promise<Apollo> {
  async function execute({
    document,
    operation: definition,
    request: { operationName, variables = {} },
    contextValue,
  }: GraphQLRequestContextResponseForOperation<HttpContext>): Promise<FormattedExecutionResult> {
    try {
      const operation = prepare(document, operationName);
      if (definition?.operation === 'subscription') {
        throw badInput({ path: '', message: 'A subscription needs a graphql-ws WebSocket to this same path.' });
      }
      operation.checkVariables(variables);
      const caller = await app.identify(contextValue.request);
      return await operation.execute(variables, caller.context());
    } catch (error) {
      return { errors: publicErrors([error], app.log) };
    }
  }

  const listener: GraphQLRequestListener<HttpContext> = {
    async responseForOperation(request) {
      const singleResult = await execute(request);
      const { http } = request.response;
      if (isUnavailable(singleResult.errors)) http.status = 503;
      else if (singleResult.data === undefined) http.status = 400;
      return { http, body: { kind: 'single', singleResult } };
    },
  };

  const documents = documentCache();
  const apollo = new ApolloServer<HttpContext>({
    schema,
    logger: app.log,
    documentStore: {
      get: async (key) => documents.get(key),
      set: async (key, document) => void documents.set(key, document),
      delete: async (key) => documents.delete(key),
    },
    parseOptions: { maxTokens: MOST_TOKENS },
    // Validation can be slow on a hostile query, so `prepare` does it after checking the query's limits.
    dangerouslyDisableValidation: true,
    persistedQueries: false,
    stopOnTerminationSignals: false,
    includeStacktraceInErrorResponses: false,
    formatError: (error) => (error.extensions?.code === 'GRAPHQL_PARSE_FAILED' ? syntaxError(error) : error),
    plugins: [
      ApolloServerPluginCacheControlDisabled(),
      ApolloServerPluginLandingPageDisabled(),
      ApolloServerPluginSchemaReportingDisabled(),
      ApolloServerPluginUsageReportingDisabled(),
      { requestDidStart: async () => listener },
    ],
  });
  await apollo.start();
  return apollo;
}
