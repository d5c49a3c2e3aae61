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
import type { Runtime } from '../runtime/runtime';
import type { Caller } from '../workspaces/access/callers';
import { isUnavailable, publicErrors, syntaxError } from './errors';
import type { Answer } from './execution/answer';
import { MOST_TOKENS } from './limits';
import { documentCache, type Prepare } from './operations';

export interface HttpContext {
  caller(): Promise<Caller>;
  /** Takes the answer, which is to be sent in place of Apollo's body. */
  answered(answer: Answer): void;
}

export type Apollo = ApolloServer<HttpContext>;

/** Apollo Server handles the HTTP protocol and caches parsed documents. Execution goes through `prepare`. */
export async function startApollo(app: Pick<Runtime, 'log'>, schema: GraphQLSchema, prepare: Prepare): Promise<Apollo> {
  async function execute({
    document,
    operation: definition,
    request: { operationName, variables = {} },
    contextValue,
  }: GraphQLRequestContextResponseForOperation<HttpContext>): Promise<FormattedExecutionResult> {
    try {
      const context = (await contextValue.caller()).context();
      const operation = await prepare({ document, operationName, variables }, context);
      if (definition?.operation === 'subscription') {
        throw badInput({ path: '', message: 'A subscription needs a graphql-ws WebSocket to this same path.' });
      }
      const answer = await operation.answer();
      contextValue.answered(answer);
      return { data: null, errors: answer.errors };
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
