import { registerEnumType } from 'type-graphql';

/** Registers a GraphQL enum whose members reach resolvers as strings of the same name. */
export function enumOf(name: string, values: readonly string[]) {
  const members = Object.fromEntries(values.map((value) => [value, value]));
  registerEnumType(members, { name });
  return members;
}
