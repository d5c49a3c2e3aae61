import {
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLField,
  type GraphQLObjectType,
  type GraphQLResolveInfo,
  type GraphQLSchema,
  getArgumentValues,
  getNamedType,
  getNullableType,
  isListType,
  isObjectType,
  Kind,
  type OperationDefinitionNode,
  type SelectionSetNode,
} from 'graphql';
import { collectFields, collectSubfields } from 'graphql/execution/collectFields.js';
import { getFieldDef } from 'graphql/execution/execute.js';
import { costOfPage } from '../limits';

/** A valid operation, with its variables coerced. */
export interface Request {
  schema: GraphQLSchema;
  operation: OperationDefinitionNode;
  fragments: Record<string, FragmentDefinitionNode>;
  variableValues: Record<string, unknown>;
}

/** What is the same each time that a field of the query is resolved. */
export interface FieldPlan {
  key: string;
  /** The key as it is written in the answer. */
  label: string;
  field: GraphQLField<unknown, unknown>;
  /** An Error if they cannot be coerced, which fails the field. */
  args: Record<string, unknown> | Error;
  /** It has no `path`, since all the items of a list share it. */
  info: Omit<GraphQLResolveInfo, 'path' | 'rootValue'>;
  depth: number;
  /** A guess at how much work and memory one call sets going. */
  weight: number;
  costOfCall: number;
  /** Both only for a field of objects. */
  costOfItem: number;
  selection?: Selection;
}

export interface Selection {
  /** The fields of a group are resolved together, and groups one after another. */
  groups: FieldPlan[][];
  /** Of the heaviest group. */
  weight: number;
}

const HEAVIEST_GROUP = 300;

/** A field with arguments usually makes a query of its own, and a list of objects reads many rows. */
function weightOf({ resolve, args, type }: FieldPlan['field']): number {
  if (!resolve) return 0.1;
  return args.length > 0 || (isListType(getNullableType(type)) && isObjectType(getNamedType(type))) ? 10 : 1;
}

function leavesIn(set: SelectionSetNode | undefined, fragments: Request['fragments']): number {
  let count = 0;
  for (const node of set?.selections ?? []) {
    if (node.kind === Kind.FRAGMENT_SPREAD) count += leavesIn(fragments[node.name.value]?.selectionSet, fragments);
    else count += leavesIn(node.selectionSet, fragments) || 1;
  }
  return count;
}

function argumentsOf(field: FieldPlan['field'], node: FieldNode, { variableValues }: Request) {
  try {
    return getArgumentValues(field, node, variableValues);
  } catch (error) {
    return error as Error;
  }
}

function planField(
  request: Request,
  parentType: GraphQLObjectType,
  [key, fieldNodes]: [string, readonly FieldNode[]],
  depth: number,
): FieldPlan {
  const { schema, operation, fragments, variableValues } = request;
  const [node] = fieldNodes;
  const field = node && getFieldDef(schema, parentType, node);
  if (!field) throw new Error(`Validation let the unknown field "${key}" through.`);
  const type = getNamedType(field.type);
  const args = argumentsOf(field, node, request);
  const fields = isObjectType(type) && collectSubfields(schema, fragments, variableValues, type, fieldNodes);
  return {
    key,
    label: `"${key}":`,
    field,
    args,
    info: {
      schema,
      operation,
      fragments,
      variableValues,
      fieldName: field.name,
      fieldNodes,
      returnType: field.type,
      parentType,
    },
    depth,
    weight: weightOf(field),
    costOfCall: args instanceof Error ? 0 : costOfPage(args),
    costOfItem: fieldNodes.reduce((sum, { selectionSet }) => sum + leavesIn(selectionSet, fragments), 0),
    selection: fields ? planSelection(request, type, fields, depth + 1) : undefined,
  };
}

function planSelection(
  request: Request,
  type: GraphQLObjectType,
  fields: Map<string, readonly FieldNode[]>,
  depth: number,
): Selection {
  const heaviest = type === request.schema.getMutationType() ? 0 : HEAVIEST_GROUP;
  const selection: Selection = { groups: [], weight: 1 };
  let weight = Number.POSITIVE_INFINITY;
  for (const entry of fields) {
    const plan = planField(request, type, entry, depth);
    weight += plan.weight;
    if (weight > heaviest) {
      selection.groups.push([]);
      weight = plan.weight;
    }
    selection.groups.at(-1)?.push(plan);
    selection.weight = Math.max(selection.weight, weight);
  }
  return selection;
}

/** Works out once what each object of the answer needs. The schema has no interfaces or unions, so every type is known. */
export function planOf(request: Request): Selection {
  const { schema, fragments, variableValues, operation } = request;
  const type = schema.getRootType(operation.operation);
  if (!type) throw new Error(`The schema has no ${operation.operation}.`);
  const fields = collectFields(schema, fragments, variableValues, type, operation.selectionSet);
  return planSelection(request, type, fields, 0);
}
