/**
 * `return` cannot interrupt a generator that is awaiting. This gives it a signal that aborts when its subscriber
 * leaves.
 */
export function closable<T>(produce: (closed: AbortSignal) => AsyncGenerator<T, void>): AsyncIterableIterator<T> {
  const subscriber = new AbortController();
  const generator = produce(subscriber.signal);
  return {
    next: () => generator.next(),
    return() {
      subscriber.abort();
      return generator.return();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
