import { type Client, createClient, type Sink } from 'graphql-ws';
import { subscriptionExchange } from 'urql';
import { bearer } from './bearer';
import { refetchAll } from './refetch';
import { createStore } from './store';

export const connection = createStore<'connecting' | 'live' | 'lost'>('connecting');

const PING_EVERY = 10_000;
const PONG_WITHIN = 5_000;

let socket: Client | undefined;

/** Opens on first use, and from then on reconnects for as long as the page is open. */
export function openSocket(): Client {
  let silence: ReturnType<typeof setTimeout> | undefined;
  socket ??= createClient({
    url: `${location.origin.replace(/^http/, 'ws')}/graphql`,
    connectionParams: bearer,
    lazy: false,
    keepAlive: PING_EVERY,
    retryAttempts: Number.POSITIVE_INFINITY,
    shouldRetry: () => true,
    retryWait: (tries) =>
      new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 3000) * (1 + Math.random() / 2))),
    onNonLazyError: () => {
      socket = undefined;
      setTimeout(openSocket, PONG_WITHIN);
    },
    on: {
      connected: () => {
        if (connection.get() === 'lost') refetchAll();
        connection.set('live');
      },
      closed: () => {
        clearTimeout(silence);
        connection.set('lost');
      },
      // A phone that slept keeps a socket that looks open and is not.
      ping: (received) => {
        if (!received) silence = setTimeout(() => socket?.terminate(), PONG_WITHIN);
      },
      pong: (received) => received && clearTimeout(silence),
    },
  });
  return socket;
}

/** Events come in batches, so that a page is drawn once for many: the first at once, then one every `every` milliseconds. */
export interface Batching {
  every: number;
  /** Drops all but the last event of a batch. */
  lastOnly: boolean;
}

function inBatches<Event>(sink: Sink<Event>, { every, lastOnly }: Batching) {
  let batch: Event[] = [];
  let timer: ReturnType<typeof setTimeout> | undefined;
  function flush() {
    const events = batch;
    batch = [];
    timer = events.length > 0 ? setTimeout(flush, every) : undefined;
    for (const event of events) sink.next(event);
  }
  return {
    error: sink.error,
    next(event: Event) {
      if (lastOnly) batch = [];
      batch.push(event);
      if (timer === undefined) timer = setTimeout(flush);
    },
    complete() {
      flush();
      sink.complete();
    },
  };
}

export const socketExchange = subscriptionExchange({
  forwardSubscription: ({ query = '', variables }, { context }) => ({
    subscribe: (sink) => ({
      unsubscribe: openSocket().subscribe({ query, variables }, inBatches(sink, context.batching)),
    }),
  }),
});
