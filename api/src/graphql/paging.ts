import { ArgsType, type ClassType, Field, Int, ObjectType } from 'type-graphql';
import { badInput } from '../runtime/errors';
import { bounded, isId } from './input';

const LARGEST_PAGE = 500;

@ArgsType()
export class PageArgs {
  @Field(() => Int, { defaultValue: 50 }) first!: number;
  @Field(() => String, { nullable: true }) after?: string | null;
}

@ObjectType()
class PageInfo {
  @Field(() => String, { nullable: true }) endCursor!: string | null;
  @Field(() => Boolean) hasNextPage!: boolean;
}

export interface Page<T> {
  nodes: T[];
  pageInfo: PageInfo;
}

/** The base of a connection type: `@ObjectType() class RunConnection extends connectionOf(() => Run) {}`. */
export function connectionOf(node: () => ClassType): ClassType {
  @ObjectType()
  class Connection {
    @Field(() => [node()]) nodes!: unknown[];
    @Field(() => PageInfo) pageInfo!: PageInfo;
  }
  return Connection;
}

/** Reads one page, by keyset pagination. `read` gets the last key of the previous page, and the most rows to return. */
export async function paged<T>(
  { first, after }: PageArgs,
  keyOf: (row: T) => string,
  read: (after: string | undefined, limit: number) => Promise<T[]>,
  isKey: (text: string) => boolean = isId,
): Promise<Page<T>> {
  bounded('first', first, LARGEST_PAGE, 0);
  if (after != null && !isKey(after)) throw badInput({ path: 'after', message: 'This is not a cursor of this list.' });
  const rows = await read(after ?? undefined, first + 1);
  const nodes = rows.slice(0, first);
  const last = nodes.at(-1);
  return { nodes, pageInfo: { endCursor: last === undefined ? null : keyOf(last), hasNextPage: rows.length > first } };
}
