import { LRUCache } from 'lru-cache';
import type { Signals } from '../../events/signals';
import type { SignalTopic } from '../../events/topic';

/** Signals can be lost, so this is the longest that a cached answer can be out of date. */
export const MAX_STALE_MS = 2000;

/** Caches what `load` answers for `MAX_STALE_MS`. Any signal on `topic` empties the cache. */
export function memo<T>(signals: Signals, topic: SignalTopic<string>, load: (key: string) => Promise<T>) {
  // Any other resolution sets a timer for every millisecond in which the cache is read.
  const answers = new LRUCache<string, Promise<T>>({ max: 10_000, ttl: MAX_STALE_MS, ttlResolution: 0 });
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
