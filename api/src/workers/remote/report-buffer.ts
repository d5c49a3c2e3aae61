import { outputProblem } from '../../engine/results';
import type { AttemptResult } from '../../engine/types';
import { leading } from '../logs/trim';
import { dropOutputIf, failure, jsonSize } from '../orders';
import type { Progress, Receipt } from './protocol';

/** A task with this much of its log unsent is paused. It is also the most of one log that goes in a batch. */
const MOST_UNSENT = 256 * 1024;
/**
 * A batch may pass this by one item. It is small since heartbeats share the socket, and must not wait long behind it.
 */
const BATCH_BYTES = 256 * 1024;

interface BufferedAttempt {
  key: string;
  /** The log from position `stored` on, of which the server has been sent everything before `sent`. */
  text: string;
  stored: number;
  sent: number;
  result?: AttemptResult;
  paused?: { promise: Promise<void>; resume(): void };
}

const unsent = ({ text, stored, sent }: BufferedAttempt) => stored + text.length - sent;

/** Replaces an oversized result. The server would refuse its batch every time, and that would block all later ones. */
const withinSizeLimit = (result: AttemptResult) =>
  !result.ok && result.reason.length > BATCH_BYTES
    ? failure('It failed with an error too long to keep.')
    : dropOutputIf(outputProblem(result.output ?? null), result);

/** An outside worker's logs and results, kept until the server has acknowledged them. */
export function createReportBuffer() {
  const attempts = new Map<string, BufferedAttempt>();
  /** The attempts that have something to send, in the order in which they will be served. */
  const due = new Set<BufferedAttempt>();

  function resumeWriter(attempt: BufferedAttempt) {
    attempt.paused?.resume();
    attempt.paused = undefined;
  }

  return {
    keys: () => [...attempts.keys()],
    size: () => attempts.size,
    hasUnsent: () => due.size > 0,

    open(key: string) {
      const attempt: BufferedAttempt = { key, text: '', stored: 0, sent: 0 };
      attempts.set(key, attempt);
      return {
        log(text: string): Promise<void> | undefined {
          attempt.text += text;
          due.add(attempt);
          if (unsent(attempt) < MOST_UNSENT || attempt.paused) return attempt.paused?.promise;
          let resume = () => {};
          const promise = new Promise<void>((resolve) => {
            resume = resolve;
          });
          attempt.paused = { promise, resume };
          return promise;
        },
        finish(result: AttemptResult) {
          attempt.result = withinSizeLimit(result);
          due.add(attempt);
        },
      };
    },

    /** The next batch. An attempt's result goes with the last of its log. */
    take(): Progress[] {
      const batch: Progress[] = [];
      let bytes = 0;
      for (const attempt of [...due]) {
        if (bytes >= BATCH_BYTES) break;
        const text = leading(attempt.text.slice(attempt.sent - attempt.stored), MOST_UNSENT);
        const item: Progress = { key: attempt.key };
        if (attempt.text) item.log = { from: attempt.sent, text };
        attempt.sent += text.length;
        due.delete(attempt);
        if (unsent(attempt) > 0) due.add(attempt);
        else item.result = attempt.result;
        if (unsent(attempt) < MOST_UNSENT) resumeWriter(attempt);
        bytes += jsonSize(item);
        batch.push(item);
      }
      return batch;
    },

    acknowledge(batch: Progress[], receipts: Receipt[]) {
      for (const [index, { key, result }] of batch.entries()) {
        const attempt = attempts.get(key);
        if (!attempt) continue;
        if (result) attempts.delete(key);
        const stored = Math.min(receipts[index] ?? attempt.sent, attempt.sent);
        if (stored <= attempt.stored) continue;
        attempt.text = attempt.text.slice(stored - attempt.stored);
        attempt.stored = stored;
      }
    },

    /** After a broken connection, whatever was not confirmed is sent again. */
    rewind() {
      for (const attempt of attempts.values()) {
        attempt.sent = attempt.stored;
        if (attempt.text || attempt.result) due.add(attempt);
      }
    },
  };
}
