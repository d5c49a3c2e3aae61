import { Arg, Int } from 'type-graphql';

/** Declares the argument that `checkVersion` takes. */
export const ExpectedVersion = () =>
  Arg('expectedVersion', () => Int, {
    nullable: true,
    description: 'The `version` that was edited, or 0 for something new. It is a CONFLICT if another is stored.',
  });
