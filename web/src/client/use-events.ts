import { useEffect, useEffectEvent } from 'react';
import { type DocumentInput, stringifyVariables, useClient } from 'urql';
import { onEnd, pipe, subscribe } from 'wonka';
import { cursorOf, type Reading, refetch, refetchAll } from './refetch';
import { type Batching, connection } from './socket';

interface EventOptions<Data, Variables> extends Partial<Batching> {
  variables: NoInfer<Variables>;
  /** Where to start. Until there is one, nothing is followed. */
  cursor: string | undefined;
  /** Called once the event has updated the cache. */
  onEvent?(data: Data): void;
  /** For a subscription whose events have no `cursor`, or which takes no `$after`. */
  resume?: { cursorOf(data: Data): string; variables(cursor: string | undefined): Partial<NoInfer<Variables>> };
}

/** The cursor for a subscription that has none, and sends a first event each time it is opened. */
export const FROM_NOW = '';

const RESUME_AFTER_MS = 1000;

const BY_CURSOR = {
  cursorOf: (data: object) => Object.values<{ cursor?: string }>({ ...data }).find((event) => event?.cursor)?.cursor,
  variables: (after: string | undefined) => ({ after }),
};

/** Follows a subscription, whose events update the cache. After any break it resumes from the last event that it saw. */
export function useEvents<Data extends object, Variables extends object>(
  subscription: DocumentInput<Data, Variables>,
  { variables, cursor, onEvent, resume, every = 100, lastOnly = false }: EventOptions<Data, Variables>,
) {
  const client = useClient();
  const key = cursor === undefined ? null : stringifyVariables(variables);
  const position = resume ?? BY_CURSOR;
  const handle = useEffectEvent((data: Data) => {
    onEvent?.(data);
    return position.cursorOf(data);
  });
  const open = useEffectEvent((after: string | undefined) =>
    client.subscription(
      subscription,
      { ...variables, ...position.variables(after ?? cursor) },
      { batching: { every, lastOnly } },
    ),
  );

  useEffect(() => {
    if (key === null) return;
    let after: string | undefined;
    let resuming: ReturnType<typeof setTimeout> | undefined;
    let stream: { unsubscribe(): void } | undefined;

    const stop = () => {
      stream?.unsubscribe();
      clearTimeout(resuming);
    };
    const start = () => {
      stop();
      if (connection.get() === 'lost') return;
      stream = pipe(
        open(after),
        onEnd(() => {
          resuming = setTimeout(start, RESUME_AFTER_MS);
        }),
        subscribe(({ data, error }) => {
          if (data) after = handle(data);
          if (!error?.graphQLErrors.length) return;
          // The cursor may have expired: refetch, and go on from the new answer's cursor.
          after = undefined;
          refetchAll();
          stream?.unsubscribe();
        }),
      );
    };

    // Left alone, the socket would repeat the subscription with its first cursor.
    const unwatch = connection.subscribe(start);
    start();
    return () => {
      unwatch();
      stop();
    };
  }, [key]);
}

/** Refetches a query that selects `eventCursor` after each later event, at most once in `every` milliseconds. */
export function useRefetchOnEvents<Variables extends object>(
  subscription: DocumentInput<object, Variables>,
  variables: NoInfer<Variables>,
  reading: Reading<unknown> | undefined,
  every: number,
) {
  const onEvent = () => refetch(reading?.operation?.query);
  useEvents(subscription, { variables, cursor: cursorOf(reading), every, lastOnly: true, onEvent });
}
