import {
  GraphQLError,
  GraphQLID,
  GraphQLString,
  type GraphQLType,
  getNamedType,
  isInputObjectType,
  type ValidationRule,
} from 'graphql';
import { JsonScalar } from '../graphql/scalars';
import { badInput, limitExceeded } from '../runtime/errors';

const MOST_VALUES = 50_000;
const tooManyValues = () =>
  limitExceeded(`Variables hold at most ${MOST_VALUES} values, apart from what is inside JSON.`);

// PostgreSQL refuses NUL in text. JSON values may hold it, since they are stored escaped.
const isText = (type: GraphQLType | undefined) => type === GraphQLString || type === GraphQLID;
const refusal = (path: string) => badInput({ path, message: 'Text cannot hold the NUL character (U+0000).' });

export const NoNulInLiterals: ValidationRule = (context) => ({
  StringValue(node) {
    if (!node.value.includes('\0') || !isText(getNamedType(context.getInputType()))) return;
    const originalError = refusal(context.getArgument()?.name ?? '');
    context.reportError(new GraphQLError(originalError.message, { nodes: node, originalError }));
  },
});

/**
 * Throws for the first NUL or half character in a variable's value, which has not been checked against its type yet, and
 * once there are too many values to check in one go.
 */
export function checkVariable(
  value: unknown,
  type: GraphQLType | undefined,
  path: string,
  seen: { values: number },
): void {
  if (++seen.values > MOST_VALUES) throw tooManyValues();
  const named = getNamedType(type);
  if (typeof value === 'string') {
    if (!isText(named)) return;
    if (value.includes('\0')) throw refusal(path);
    if (!value.isWellFormed()) throw badInput({ path, message: 'Text cannot hold half of a surrogate pair.' });
  } else if (Array.isArray(value)) {
    if (named === JsonScalar) return;
    for (const [index, item] of value.entries()) checkVariable(item, named, `${path}.${index}`, seen);
  } else if (typeof value === 'object' && value !== null && isInputObjectType(named)) {
    for (const [key, item] of Object.entries(value))
      checkVariable(item, named.getFields()[key]?.type, `${path}.${key}`, seen);
  }
}
