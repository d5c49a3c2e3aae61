import type { EventsApp } from '../../events/feature';
import { closable } from '../../graphql/closable';
import { taskId, taskRowsById } from '../../runs/queries';
import type { AttemptRef } from '../../runs/types';
import type { Access } from '../../workspaces/access/access';
import { LOG_GREW } from './inserter';
import { DEFAULT_PAGE, logReader, pagesFrom } from './read';

/** How often to poll. That makes up for a lost signal, and is how the attempt's end is noticed. */
const POLL_MS = 1000;

async function isOver(access: Access, { runId, task, attempt }: AttemptRef) {
  const row = await access.loader(taskRowsById).load(taskId({ runId, name: task }));
  if (!row) return false;
  return row.attemptCount === attempt
    ? row.attemptState !== 'RUNNING'
    : row.attemptCount > attempt || row.endedAt !== null;
}

/** Returns the function that follows a log. Its first page comes at once, even if it is empty. */
export function logFollower({ signals }: Pick<EventsApp, 'signals'>) {
  const followers = new Set<{ runId: string; wake(): void }>();
  signals.on(LOG_GREW, (runId) => {
    for (const follower of followers) if (follower.runId === runId) follower.wake();
  });

  return (access: Access, attempt: AttemptRef, offset: number | null) =>
    closable(async function* (closed) {
      const follower = { runId: attempt.runId, wake() {} };
      const timer = setInterval(() => follower.wake(), POLL_MS).unref();
      followers.add(follower);
      try {
        for (let from = offset, first = true; !closed.aborted; ) {
          const woken = new Promise<void>((resolve) => {
            follower.wake = resolve;
          });
          // A log is stored before its attempt ends. Checking for the end first, and reading second, therefore misses
          // nothing.
          const over = await isOver(access, attempt);
          for await (const page of pagesFrom(logReader(access), attempt, from, DEFAULT_PAGE)) {
            if (page.text || first) yield page;
            from = page.nextOffset;
            first = false;
          }
          if (over) return;
          await woken;
        }
      } finally {
        clearInterval(timer);
        followers.delete(follower);
      }
    });
}
