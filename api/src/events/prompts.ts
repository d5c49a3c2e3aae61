import { closable } from '../graphql/closable';
import type { Clock } from '../runtime/clock';
import type { Signals } from './signals';
import type { SignalTopic } from './topic';

const REST_MS = 1000;

/**
 * A subscription that yields whenever its subscriber should read again: once at the start, since signals have no cursor; after
 * a signal with one of `keys`, at most once a second; and at the instant that `nextDue` gives, for changes that time alone makes.
 */
export type Prompts = (
  keys: string[],
  nextDue?: (now: number) => Promise<number | null>,
) => AsyncIterableIterator<boolean>;

export function promptsOf({ signals, clock }: { signals: Signals; clock: Clock }, topic: SignalTopic<string>): Prompts {
  const followers = new Map<() => void, string[]>();
  signals.on(topic, (key) => {
    for (const [hear, keys] of followers) if (key === null || keys.includes(key)) hear();
  });

  return (keys, nextDue) =>
    closable(async function* (closed) {
      let heard = false;
      let wake = () => {};
      const hear = () => {
        if (heard) return;
        heard = true;
        wake();
      };
      followers.set(hear, keys);
      closed.addEventListener('abort', () => wake());
      try {
        while (!closed.aborted) {
          heard = false;
          const now = clock.now();
          const due = (await nextDue?.(now)) ?? null;
          yield true;
          // The clock may be set back while this waits.
          const rested = () => Math.min(now, clock.now()) + REST_MS;
          let cancel: (() => void) | undefined;
          await new Promise<void>((resolve) => {
            wake = () => {
              cancel?.();
              const at = heard ? rested() : due;
              if (closed.aborted) resolve();
              else if (at !== null) cancel = clock.at(Math.max(at, rested()), resolve);
            };
            wake();
          });
          wake = () => {};
        }
      } finally {
        followers.delete(hear);
      }
    });
}
