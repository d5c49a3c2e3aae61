import {
  type AnyVariables,
  Client,
  type DocumentInput,
  type Exchange,
  fetchExchange,
  mapExchange,
  type OperationResult,
} from 'urql';
import { bearer } from './bearer';
import { cache } from './cache';
import { refetchExchange } from './refetch';
import { socketExchange } from './socket';

/** The nulls that an error leaves in an answer must not replace what the cache holds. */
const dropPartialData = mapExchange({ onResult: (result) => (result.error ? { ...result, data: undefined } : result) });

const clientWith = (...exchanges: Exchange[]) =>
  new Client({
    url: '/graphql',
    preferGetMethod: false,
    // A form or a decision must not start from what an earlier page left in the cache.
    requestPolicy: 'network-only',
    fetchOptions: () => ({ headers: bearer() }),
    exchanges: [...exchanges, fetchExchange],
  });

export const client = clientWith(refetchExchange, cache, dropPartialData, socketExchange);

const uncached = clientWith();

function dataOf<Data>({ data, error }: Pick<OperationResult<Data>, 'data' | 'error'>): Data {
  if (error || !data) throw error;
  return data;
}

/** Reads once, outside rendering, and keeps nothing: for logs, exports and checks. Throws on any error. */
export async function read<Data, Variables extends AnyVariables>(
  query: DocumentInput<Data, Variables>,
  variables: NoInfer<Variables>,
): Promise<Data> {
  return dataOf(await uncached.query(query, variables));
}

/** Throws on any error. */
export async function mutate<Data, Variables extends AnyVariables>(
  mutation: DocumentInput<Data, Variables>,
  variables: NoInfer<Variables>,
): Promise<Data> {
  return dataOf(await client.mutation(mutation, variables));
}
