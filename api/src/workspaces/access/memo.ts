import { LRUCache } from 'lru-cache';
import type { Signals } from '../../events/signals';

/** Signals can be lost, so this is the longest that a server goes on believing what another has changed. */
export const TRUST_MS = 2000;

/** Remembers what `load` answers for a moment, or until a signal on `topic` says that any of it may have changed. */
export function memo<T>(signals: Signals, topic: string, load: (key: string) => Promise<T>) {
  // Any other resolution sets a timer for every millisecond in which the cache is read.
  const answers = new LRUCache<string, Promise<T>>({ max: 10_000, ttl: TRUST_MS, ttlResolution: 0 });
  signals.on(topic, () => answers.clear());
  return (key: string): Promise<T> => {
    const known = answers.get(key);
    if (known) return known;
    const answer = load(key);
    answers.set(key, answer);
    answer.catch(() => answers.delete(key));
    return answer;
  };
}

export { ACCESS_CHANGED } from '../changes/topics';
