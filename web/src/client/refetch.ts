import { useEffect, useRef } from 'react';
import {
  type Client,
  createRequest,
  type DocumentInput,
  type Exchange,
  makeOperation,
  type Operation,
  type OperationResult,
  type UseQueryState,
} from 'urql';
import { map, pipe, tap } from 'wonka';
import { codeOf, isRefusal } from './errors';
import { fieldsChangedBy, topFieldsOf } from './subjects';

/** What `useQuery` and `usePages` both give. */
export type Reading<Data> = Pick<UseQueryState<Data>, 'data' | 'error' | 'extensions' | 'operation'>;

/** The context of a query that nothing refetches, such as the text that an edit began from. */
export const ONCE = { once: true };

/** After a failure, and up to as much again, so that many screens do not meet a rate limit together. */
const RETRY_MS = 5000;

interface ActiveQuery {
  client: Client;
  operation: Operation;
  fetching: boolean;
  /** Something has changed since its last request was sent. */
  outdated: boolean;
  cursor?: string;
  shown?: OperationResult;
  retry?: ReturnType<typeof setTimeout>;
}

const active = new Map<number, ActiveQuery>();

/** One request at a time: cancelling it for each change would leave a busy page with no answer at all. */
function fetchIfOutdated(query: ActiveQuery) {
  if (query.fetching || !query.outdated) return;
  const { client, operation } = query;
  client.reexecuteOperation(makeOperation('query', operation, { ...operation.context, requestPolicy: 'network-only' }));
}

function refetchWhere(matches: (query: ActiveQuery) => boolean) {
  for (const query of [...active.values()].filter(matches)) {
    query.outdated = true;
    fetchIfOutdated(query);
  }
}

/** Refetches this query wherever it is on screen. */
export function refetch(document: DocumentInput<unknown, never> | undefined) {
  const parsed = document && createRequest(document as DocumentInput, {}).query;
  refetchWhere(({ operation }) => operation.query === parsed);
}

export const refetchAll = () => refetchWhere(({ operation }) => !operation.context.once);

export const refetchFailed = () => refetchWhere(({ shown }) => shown?.error !== undefined);

/** Refetches the queries that select one of these top fields. */
export const refetchFields = (fields: string[]) =>
  refetchWhere(
    ({ operation }) => !operation.context.once && topFieldsOf(operation.query).some((field) => fields.includes(field)),
  );

/** Refetches the query whenever `change` differs from what it was. */
export function useRefetchOn(change: unknown, document: DocumentInput<unknown, never>) {
  const before = useRef(change);
  useEffect(() => {
    if (before.current !== undefined && before.current !== change) refetch(document);
    before.current = change;
  }, [change, document]);
}

/** The `eventCursor` of the query's own last answer. The one in the cache may be that of another, later query. */
export const cursorOf = (reading: Reading<unknown> | undefined): string | undefined => reading?.extensions?.cursor;

function onOperation(client: Client, operation: Operation) {
  const query = active.get(operation.key);
  if (operation.kind === 'teardown') {
    clearTimeout(query?.retry);
    active.delete(operation.key);
  } else if (operation.kind === 'query' && operation.context.requestPolicy !== 'cache-first') {
    active.set(operation.key, Object.assign(query ?? {}, { client, operation, fetching: true, outdated: false }));
  } else if (query) {
    // urql queues one operation for each key, so this read of the cache may have replaced a refetch.
    fetchIfOutdated(query);
  }
}

function onResult(result: OperationResult): OperationResult {
  const { operation, data, error } = result;
  // After a refusal too, which often means that the page was out of date.
  if (operation.kind === 'mutation') refetchFields(fieldsChangedBy(operation.query));
  const query = active.get(operation.key);
  if (!query) return result;

  const isAnswer = query.fetching && !result.stale;
  const isOutage = error !== undefined && !isRefusal(error);
  if (isAnswer) {
    query.fetching = false;
    query.cursor = (data?.board ?? data)?.workspace?.eventCursor ?? query.cursor;
    clearTimeout(query.retry);
    if (isOutage || codeOf(error) === 'SUSPENDED')
      query.retry = setTimeout(() => refetchWhere((other) => other === query), RETRY_MS * (1 + Math.random()));
    fetchIfOutdated(query);
  }
  // An outage leaves the data on screen, and only the server's next answer takes an error away.
  const keepsShown = isOutage ? query.shown?.data : !isAnswer && query.shown?.error;
  query.shown = {
    ...(keepsShown && query.shown ? query.shown : result),
    stale: result.stale,
    extensions: { cursor: query.cursor },
  };
  return query.shown;
}

/** Keeps track of the queries on screen, so that a mutation or an event can refetch those that it concerns. */
export const refetchExchange: Exchange =
  ({ client, forward }) =>
  (operations) =>
    pipe(
      operations,
      tap((operation) => onOperation(client, operation)),
      forward,
      map(onResult),
    );
