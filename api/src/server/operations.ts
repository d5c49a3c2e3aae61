import {
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  Kind,
  specifiedRules,
  typeFromAST,
  validate,
} from 'graphql';
import { LRUCache } from 'lru-cache';
import { badInput } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import type { Context } from '../workspaces/access/access';
import { MOST_ERRORS } from './errors';
import { type Executable, executable } from './execution/answer';
import { planOf } from './execution/plan';
import { checkQuerySize } from './limits';
import { checkVariable, NoNulInLiterals } from './nul';

export type Variables = Record<string, unknown>;

/** Rejects with a Refusal, or with an AggregateError of what is invalid. */
export type Prepare = (
  request: { document: DocumentNode; operationName?: string | null; variables: Variables },
  context: Context,
) => Promise<Executable>;

/** Caches parsed queries. Size is counted in characters of query text; the tree takes up to a hundred times that. */
export const documentCache = () =>
  new LRUCache<string, DocumentNode>({ max: 500, maxSize: 250_000, sizeCalculation: ({ loc }) => loc?.end || 1 });

const RULES = [...specifiedRules, NoNulInLiterals];
/** A query of more characters is validated one rule at a time. */
const LONG_QUERY = 8192;

const withValidationCode = ({ message, nodes, originalError }: GraphQLError) =>
  new GraphQLError(message, { nodes, originalError, extensions: { code: 'GRAPHQL_VALIDATION_FAILED' } });

/** Checks and plans operations, for both HTTP and WebSocket. A document is validated once for as long as it is cached. */
export function createPrepare(app: Pick<Runtime, 'meter' | 'log'>, schema: GraphQLSchema): Prepare {
  const valid = new WeakSet<DocumentNode>();

  async function check(document: DocumentNode, account: string) {
    await app.meter.slice(account);
    checkQuerySize(document);
    const isLong = (document.loc?.end ?? 0) > LONG_QUERY;
    for (const rules of isLong ? RULES.map((rule) => [rule]) : [RULES]) {
      const invalid = validate(schema, document, rules, { maxErrors: MOST_ERRORS });
      if (invalid.length > 0) throw new AggregateError(invalid.map(withValidationCode));
      if (isLong) await app.meter.slice(account);
    }
    valid.add(document);
  }

  return async ({ document, operationName, variables }, context) => {
    if (!valid.has(document)) await check(document, context.account());
    const operation = getOperationAST(document, operationName);
    if (!operation) throw badInput({ path: 'operationName', message: 'It must name one operation of the query.' });
    return app.meter.measure(context.account(), () => {
      const declared = operation.variableDefinitions ?? [];
      const seen = { values: 0 };
      for (const { variable, type } of declared)
        checkVariable(variables[variable.name.value], typeFromAST(schema, type), variable.name.value, seen);
      const { coerced, errors } = getVariableValues(schema, declared, variables, { maxErrors: MOST_ERRORS });
      if (!coerced) throw new AggregateError(errors);
      const fragments = Object.fromEntries(
        document.definitions.flatMap((node) =>
          node.kind === Kind.FRAGMENT_DEFINITION ? [[node.name.value, node]] : [],
        ),
      );
      const plan = planOf({ schema, operation, fragments, variableValues: coerced });
      if (operation.operation === 'subscription' && plan.groups.length === 0)
        throw badInput({ path: '', message: "A subscription's one field cannot be skipped." });
      return executable(app, plan, context, operation.operation === 'mutation');
    });
  };
}
