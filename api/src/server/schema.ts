import type { GraphQLSchema } from 'graphql';
import { buildSchemaSync, type ClassType, getMetadataStorage, type PubSub } from 'type-graphql';
import type { Resolvers } from '../graphql/resolvers';
import { guardSchema } from '../workspaces/access/guard';

/** Builds the API from resolver classes, each of which is constructed once, with `app`. Without one it can only be printed. */
export function createSchema<App>(resolvers: Resolvers<App>, app?: App): GraphQLSchema {
  const [first, ...others] = resolvers;
  if (!first) throw new Error('The API has no resolvers.');
  // A field that only reads a property then has no resolver, and costs next to nothing.
  for (const type of getMetadataStorage().objectTypes) type.simpleResolvers = true;
  const instances = new Map<ClassType, unknown>();
  const get = (resolver: ClassType) => {
    if (!instances.has(resolver)) instances.set(resolver, new resolver(app));
    return instances.get(resolver);
  };
  // type-graphql asks for a pubSub although every subscription brings its own source.
  const schema = buildSchemaSync({ resolvers: [first, ...others], container: { get }, pubSub: {} as PubSub });
  return guardSchema(schema);
}
