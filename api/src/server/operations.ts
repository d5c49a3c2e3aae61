import {
  type DocumentNode,
  type FormattedExecutionResult,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  specifiedRules,
  typeFromAST,
  validate,
} from 'graphql';
import { compileQuery, isCompiledQuery } from 'graphql-jit';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { badInput } from '../runtime/errors';
import type { Context } from '../workspaces/access/access';
import { publicErrors } from './errors';
import { checkQuerySize, costError, sizeError } from './limits';
import { NoNulInLiterals, refuseNul } from './nul';

export type Variables = Record<string, unknown>;

/** A valid operation within the limits, compiled. */
export interface Operation {
  /** Throws a Refusal. */
  checkVariables(variables: Variables): void;
  /** Never rejects. A subscription's `root` is one event. */
  execute(variables: Variables, context: Context, root?: unknown): Promise<FormattedExecutionResult>;
}

/** Throws a Refusal, or an AggregateError of what is invalid. */
export type Prepare = (document: DocumentNode, operationName?: string | null) => Operation;

/**
 * Caches parsed queries. Size is counted in characters of query text; the compiled code takes hundreds of times that.
 */
export const documentCache = () =>
  new LRUCache<string, DocumentNode>({ max: 500, maxSize: 250_000, sizeCalculation: ({ loc }) => loc?.end || 1 });

const RULES = [...specifiedRules, NoNulInLiterals];

/** Validates and compiles operations, for both HTTP and WebSocket. Each is cached for as long as its document is. */
export function createPrepare(schema: GraphQLSchema, log: Logger): Prepare {
  function compile(document: DocumentNode, name: string | undefined): Operation {
    checkQuerySize(document);
    const invalid = validate(schema, document, RULES, { maxErrors: 20 });
    if (invalid.length > 0) throw new AggregateError(invalid.map(withValidationCode));
    const definition = getOperationAST(document, name);
    if (!definition) throw badInput({ path: 'operationName', message: 'It must name one operation of the query.' });
    const compiled = compileQuery(schema, document, name);
    if (!isCompiledQuery(compiled)) throw new AggregateError(compiled.errors ?? []);
    const declared = (definition.variableDefinitions ?? []).map(({ variable, type }) => ({
      name: variable.name.value,
      type: typeFromAST(schema, type),
    }));

    return {
      checkVariables(variables) {
        for (const { name, type } of declared) refuseNul(variables[name], type, name);
      },
      async execute(variables, context, root) {
        const metered = { ...context, cost: 0 };
        try {
          const { data, errors } = await compiled.query(root, metered, variables);
          const refusal = costError(metered) ?? sizeError(data);
          if (refusal) throw refusal;
          return errors?.length ? { data, errors: publicErrors(errors, log) } : { data };
        } catch (error) {
          return { data: null, errors: publicErrors([error], log) };
        }
      },
    };
  }

  const operations = new WeakMap<DocumentNode, Map<string | undefined, Operation>>();
  return (document, operationName) => {
    const name = operationName ?? undefined;
    const known = operations.get(document)?.get(name);
    if (known) return known;
    const operation = compile(document, name);
    operations.set(document, (operations.get(document) ?? new Map()).set(name, operation));
    return operation;
  };
}

const withValidationCode = ({ message, nodes, originalError }: GraphQLError) =>
  new GraphQLError(message, { nodes, originalError, extensions: { code: 'GRAPHQL_VALIDATION_FAILED' } });
