import {
  type DocumentNode,
  defaultFieldResolver,
  type FragmentDefinitionNode,
  type GraphQLResolveInfo,
  type GraphQLSchema,
  getNamedType,
  getNullableType,
  isCompositeType,
  isListType,
  isObjectType,
  Kind,
  type SelectionSetNode,
} from 'graphql';
import { limitExceeded } from '../runtime/errors';

export const LARGEST_REQUEST = 8 * 1024 * 1024;
export const MOST_TOKENS = 50_000;
const DEEPEST = 20;
const MOST_SELECTIONS = 1000;
const MOST_REPEATS = 50;
const HIGHEST_COST = 1_000_000;
const LARGEST_RESPONSE = 64 * 1024 * 1024;
/** How many bytes of a log cost as much as one value. */
const BYTES_PER_VALUE = 64;

export const requestTooLarge = () => limitExceeded('A request is at most 8 MB.');

type Fragments = Record<string, FragmentDefinitionNode | undefined>;

/**
 * Refuses a query that is too deep or too wide. It runs before validation and compilation, whose time grows with the
 * square of the repeated fields and can double with each fragment.
 */
export function checkQuerySize({ definitions }: DocumentNode): void {
  const fragments = new Map(
    definitions.flatMap((node) => (node.kind === Kind.FRAGMENT_DEFINITION ? [[node.name.value, node]] : [])),
  );
  const walked = new Set<SelectionSetNode>();
  const repeats = new Map<string, number>();
  let selections = 0;

  function walk(set: SelectionSetNode, path: string, depth: number, within: string[]) {
    if (depth > DEEPEST) throw limitExceeded(`A query's depth is at most ${DEEPEST}.`);
    walked.add(set);
    for (const node of set.selections) {
      if (++selections > MOST_SELECTIONS) throw limitExceeded(`A query selects at most ${MOST_SELECTIONS} fields.`);
      const name = node.kind === Kind.FIELD ? (node.alias ?? node.name).value : '...';
      const place = `${path}.${name}`;
      const count = (repeats.get(place) ?? 0) + 1;
      repeats.set(place, count);
      if (count > MOST_REPEATS)
        throw limitExceeded(`A query has "${name}" at most ${MOST_REPEATS} times in one place.`);
      if (node.kind === Kind.INLINE_FRAGMENT) walk(node.selectionSet, path, depth, within);
      else if (node.kind === Kind.FIELD) node.selectionSet && walk(node.selectionSet, place, depth + 1, within);
      else {
        const fragment = fragments.get(node.name.value);
        // Validation explains a cycle or an unknown fragment.
        if (fragment && !within.includes(node.name.value))
          walk(fragment.selectionSet, path, depth, [...within, node.name.value]);
      }
    }
  }

  for (const kind of [Kind.OPERATION_DEFINITION, Kind.FRAGMENT_DEFINITION]) {
    for (const [index, node] of definitions.entries()) {
      if (node.kind === kind && 'selectionSet' in node && !walked.has(node.selectionSet))
        walk(node.selectionSet, `${index}`, 1, []);
    }
  }
}

/** The cost of one execution so far: the number of values that it has fetched or returned. */
export interface CostMeter {
  cost: number;
}

export const costError = ({ cost }: CostMeter) =>
  cost > HIGHEST_COST
    ? limitExceeded(`A query's cost is at most ${HIGHEST_COST} values. Ask for fewer fields or smaller pages.`)
    : undefined;

function charge(meter: CostMeter, cost: number) {
  meter.cost += cost;
  const refusal = costError(meter);
  if (refusal) throw refusal;
}

function fieldsIn(set: SelectionSetNode | undefined, fragments: Fragments): number {
  let count = 0;
  for (const node of set?.selections ?? []) {
    if (node.kind === Kind.FRAGMENT_SPREAD) count += fieldsIn(fragments[node.name.value]?.selectionSet, fragments);
    else count += fieldsIn(node.selectionSet, fragments) || 1;
  }
  return count;
}

const valuesPerItem = ({ fieldNodes, fragments }: GraphQLResolveInfo) =>
  fieldNodes.reduce((sum, node) => sum + fieldsIn(node.selectionSet, fragments), 0);

/**
 * Wraps the resolvers of lists and pages, so that each adds to the execution's cost. The cost cannot be worked out from
 * the query's text, since a run may have one task or ten thousand.
 */
export function meterSchema(schema: GraphQLSchema): GraphQLSchema {
  const types = Object.values(schema.getTypeMap()).filter(isObjectType);
  for (const type of types.filter(({ name }) => !name.startsWith('__'))) {
    for (const field of Object.values(type.getFields())) {
      const isList = isListType(getNullableType(field.type)) && isCompositeType(getNamedType(field.type));
      if (!isList && !field.args.some(({ name }) => name === 'first' || name === 'limit')) continue;
      const inner = field.resolve ?? defaultFieldResolver;
      field.resolve = (root, args, meter: CostMeter, info) => {
        // Capped, so that an oversized page is refused by its resolver, with a message that names the page limit.
        const wanted = (args.first ?? 0) + (args.limit ?? 0) / BYTES_PER_VALUE;
        charge(meter, Math.max(0, Math.min(wanted, HIGHEST_COST / 50)));
        const count = (items: unknown) => {
          if (Array.isArray(items)) charge(meter, items.length * valuesPerItem(info));
          return items;
        };
        const result = inner(root, args, meter, info);
        return result instanceof Promise ? result.then(count) : count(result);
      };
    }
  }
  return schema;
}

/**
 * Estimates a result's size before it is serialised. Aliases can repeat one large value, which takes no memory until
 * then.
 */
export function sizeError(answer: unknown) {
  let size = 0;
  const pending = [answer];
  while (pending.length > 0 && size <= LARGEST_RESPONSE) {
    const value = pending.pop();
    size += typeof value === 'string' ? value.length : 4;
    if (typeof value !== 'object' || value === null) continue;
    if (Array.isArray(value)) for (const item of value) pending.push(item);
    else {
      for (const key in value) {
        size += key.length;
        pending.push(Reflect.get(value, key));
      }
    }
  }
  return size > LARGEST_RESPONSE
    ? limitExceeded('An answer is at most 64 MB. Ask for fewer fields or smaller pages.')
    : undefined;
}
