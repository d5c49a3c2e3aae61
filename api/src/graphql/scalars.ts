import { GraphQLError, GraphQLScalarType, Kind, type ValueNode, valueFromASTUntyped } from 'graphql';
import { GraphQLDateTime, GraphQLJSON } from 'graphql-scalars';
import { DURATION_HINT, formatDuration, parseDuration } from '../definition/duration';
import { fitsDouble } from '../definition/numbers';
import { messageOf } from '../runtime/errors';

/** A scalar that resolvers see as a number of milliseconds. */
const millisecondScalar = (
  name: string,
  description: string,
  parse: (value: unknown) => number,
  format: (ms: number) => string,
) =>
  new GraphQLScalarType({
    name,
    description,
    parseValue: parse,
    parseLiteral(node) {
      try {
        return parse(valueFromASTUntyped(node));
      } catch (error) {
        // An error without a location in the query would be reported as an internal error.
        throw new GraphQLError(messageOf(error), { nodes: node });
      }
    },
    serialize: (ms) => format(Number(ms)),
  });

export const DateTime = millisecondScalar(
  'DateTime',
  'ISO 8601 text for an instant. Answers are in UTC.',
  (value) => {
    const date = GraphQLDateTime.parseValue(value);
    const year = date.getUTCFullYear();
    // JavaScript writes other years in a form that PostgreSQL cannot parse.
    if (year < 1 || year > 9999) throw new GraphQLError('Give an instant in the years 1 to 9999, in UTC.');
    return date.getTime();
  },
  (ms) => new Date(ms).toISOString(),
);

export const Duration = millisecondScalar(
  'Duration',
  'Text such as 250ms, 45s, 2h15m or 7d. The unit is required.',
  (value) => {
    const ms = typeof value === 'string' ? parseDuration(value) : null;
    if (ms === null) throw new GraphQLError(DURATION_HINT);
    return ms;
  },
  formatDuration,
);

function jsonOf(node: ValueNode, variables?: Record<string, unknown> | null): unknown {
  if (node.kind === Kind.LIST) return node.values.map((item) => jsonOf(item, variables));
  if (node.kind === Kind.OBJECT) {
    return Object.fromEntries(node.fields.map(({ name, value }) => [name.value, jsonOf(value, variables)]));
  }
  const isNumber = node.kind === Kind.INT || node.kind === Kind.FLOAT;
  return isNumber && !fitsDouble(node.value) ? node.value : valueFromASTUntyped(node, variables);
}

/** As in variables, a number that a double would round becomes text. A bare word is text too, and is never dropped. */
export const JsonScalar = new GraphQLScalarType({ ...GraphQLJSON.toConfig(), parseLiteral: jsonOf });
