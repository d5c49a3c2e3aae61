import { afterCommit, type Transaction } from '@belfry/db';
import { isTransient } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { BROKEN_AFTER_MS } from '../runtime/supervisor';
import type { Consumed, Consumer } from './consumer';
import { eventsAfter, notableAfter } from './read';
import type { LoggedEvent } from './types';

/** How many events one transaction handles. It may hold the workspace's event counter meanwhile. */
const MOST_HANDLED = 20;

interface FailedEvent {
  position: number;
  /** Missing if it could not even be read. */
  event?: LoggedEvent;
  error: unknown;
}

function subjectOf({ event, position }: FailedEvent): string {
  if (event?.kind === 'run') return `run ${event.data.run.id}, which became ${event.data.run.state}`;
  return event?.kind === 'job'
    ? `a change to the job "${event.data.name}"`
    : `something unreadable (number ${position})`;
}

/**
 * Gets a consumer past the events that made it fail on a whole page. An event is set aside only when it is old enough
 * to have been tried for a while, and still fails after a later one has succeeded. So a fault that is brief, or that
 * affects every event, loses none. Throws if it could not move the cursor at all.
 */
export async function handleOneByOne(
  { clock, supervisor }: Pick<Runtime, 'clock' | 'supervisor'>,
  { about, handle }: Consumer,
  tx: Transaction,
  workspaceId: string,
  after: number,
): Promise<Consumed> {
  const progress: Consumed = { position: after, more: true };

  async function tryAlone(position: number): Promise<FailedEvent | null> {
    let event: LoggedEvent | undefined;
    try {
      await tx.transaction(async (savepoint) => {
        const events = await eventsAfter(savepoint, workspaceId, position - 1, 'notable', 1);
        event = events[0];
        await handle(savepoint, workspaceId, events);
      });
      return null;
    } catch (error) {
      if (isTransient(error)) throw error;
      return { position, event, error };
    }
  }

  function setAside(failure: FailedEvent) {
    const message = `An event could not be handled, and was set aside. It was about ${subjectOf(failure)}. Whatever should have followed from it has not happened.`;
    afterCommit(tx, () => supervisor.tellAdmins({ about, message, workspaceId, error: failure.error }));
  }

  const failures: FailedEvent[] = [];
  let handled = 0;
  for (const { position, at } of await notableAfter(tx, workspaceId, after)) {
    const failure = await tryAlone(position);
    if (failure) {
      failures.push(failure);
      if (Math.abs(clock.now() - at) < BROKEN_AFTER_MS) break;
      continue;
    }
    for (const earlier of failures.splice(0)) {
      const again = await tryAlone(earlier.position);
      if (again) setAside(again);
    }
    progress.position = position;
    if (++handled === MOST_HANDLED) break;
  }
  if (failures[0] && handled === 0) throw failures[0].error;
  return progress;
}
