import {
  type ASTNode,
  type GraphQLCompositeType,
  type GraphQLFieldExtensions,
  type GraphQLResolveInfo,
  type OperationDefinitionNode,
  TypeInfo,
  visit,
  visitWithTypeInfo,
} from 'graphql';
import { type Permission, roleMay } from './access';

/** The roles that lack `read`, and so see only the fields that are marked for them. */
type NarrowRole = 'STATUS' | 'WORKER';

export const permissionOf = (field: { extensions: Readonly<GraphQLFieldExtensions<never, never>> }) =>
  field.extensions.permission as Permission | undefined;

const isIntrospectionOrPaging = ({ name: type }: GraphQLCompositeType, field: string) =>
  field.startsWith('__') ||
  type.startsWith('__') ||
  type === 'PageInfo' ||
  (type.endsWith('Connection') && (field === 'nodes' || field === 'pageInfo'));

function search(role: NarrowRole, { schema, operation, fragments }: GraphQLResolveInfo): string | null {
  let hidden: string | null = null;
  const types = new TypeInfo(schema);
  // A Set's iterator also visits what is added on the way.
  const parts = new Set<ASTNode>([operation]);
  const visitor = visitWithTypeInfo(types, {
    FragmentSpread({ name }) {
      const fragment = fragments[name.value];
      if (fragment) parts.add(fragment);
    },
    Field() {
      const [parent, field] = [types.getParentType(), types.getFieldDef()];
      if (!parent || !field || isIntrospectionOrPaging(parent, field.name)) return;
      const permission = permissionOf(field) ?? 'read';
      if (permission === 'anyone' || permission === 'signedIn') return;
      if (permission === 'administrator' || !roleMay(role, permission)) hidden ??= `${parent.name}.${field.name}`;
    },
  });
  for (const part of parts) visit(part, visitor);
  return hidden;
}

const searched = {
  STATUS: new WeakMap<OperationDefinitionNode, string | null>(),
  WORKER: new WeakMap<OperationDefinitionNode, string | null>(),
};

/** The first field in the whole operation that is not marked for this role, as `Type.field`. */
export function firstHiddenField(role: NarrowRole, info: GraphQLResolveInfo): string | null {
  const known = searched[role].get(info.operation);
  if (known !== undefined) return known;
  const hidden = search(role, info);
  searched[role].set(info.operation, hidden);
  return hidden;
}
