import {
  defaultFieldResolver,
  type GraphQLField,
  type GraphQLFieldResolver,
  type GraphQLResolveInfo,
  type GraphQLSchema,
  isObjectType,
} from 'graphql';
import { forbidden } from '../../runtime/errors';
import type { Context, Permission } from './access';
import { firstHiddenField, permissionOf } from './hidden-fields';

type Field = GraphQLField<{ workspaceId: string }, Context>;
type Resolver = GraphQLFieldResolver<{ workspaceId: string }, Context>;

const onlyAdministrator = () => forbidden("Only the instance's administrator may do this.");

async function authorize(
  permission: Permission,
  workspace: string | undefined,
  context: Context,
  info: GraphQLResolveInfo,
) {
  if (permission === 'anyone' || permission === 'signedIn') await context.countUnscoped();
  if (permission === 'anyone') return;
  const { administrator, token } = await context.principal();
  if (permission === 'administrator' || permission === 'signedIn') {
    if (workspace !== undefined && permission === 'administrator') await context.enter(workspace);
    if (permission === 'administrator' && !administrator) throw onlyAdministrator();
  } else {
    const key = workspace ?? token?.workspaceId;
    if (key === undefined) throw forbidden('This takes a WORKER token.');
    (await context.enter(key)).require(permission);
  }
  if ((token?.role === 'STATUS' || token?.role === 'WORKER') && permission !== 'work') {
    const hidden = firstHiddenField(token.role, info);
    if (hidden) throw forbidden(`A ${token.role} token may not use ${hidden}.`);
  }
}

function guardRoot(field: Field, entry: 'resolve' | 'subscribe') {
  const permission = permissionOf(field);
  if (!permission) throw new Error(`The operation "${field.name}" declares no permission.`);
  const argument = field.name === 'workspace' ? 'slug' : 'workspace';
  const needsWorkspace = !['anyone', 'signedIn', 'administrator', 'work'].includes(permission);
  if (needsWorkspace && !field.args.some(({ name }) => name === argument)) {
    throw new Error(`The operation "${field.name}" has no workspace to check its permission against.`);
  }
  const inner: Resolver = field[entry] ?? defaultFieldResolver;
  field[entry] = async (root, args, context, info) => {
    await authorize(permission, args[argument], context, info);
    return inner(root, args, context, info);
  };
}

/**
 * Only a field that takes more than `read` gets a check of its own. Members have `read`, and `authorize` has already refused
 * a STATUS or WORKER token that selected a field which is not marked for it.
 */
function guardNested(field: Field) {
  const permission = permissionOf(field) ?? 'read';
  if (permission === 'anyone' || permission === 'signedIn' || permission === 'watch' || permission === 'read') return;
  const inner: Resolver = field.resolve ?? defaultFieldResolver;
  field.resolve = (root, args, context, info) => {
    if (permission !== 'administrator') context.access(root.workspaceId).require(permission);
    else if (!context.administrator) throw onlyAdministrator();
    return inner(root, args, context, info);
  };
}

/** Puts each field's `Permit` in front of its resolver, in place. Throws for an operation that declares none. */
export function guardSchema(schema: GraphQLSchema): GraphQLSchema {
  for (const type of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    for (const field of Object.values(type.getFields())) {
      if (type === schema.getSubscriptionType()) guardRoot(field, 'subscribe');
      else if (type === schema.getQueryType() || type === schema.getMutationType()) guardRoot(field, 'resolve');
      else guardNested(field);
    }
  }
  return schema;
}
