import { afterCommit, type Transaction } from '@belfry/db';
import { isTransient } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';
import { BROKEN_AFTER_MS } from '../runtime/supervisor';
import { notablePage } from './notable';
import { notableAfter } from './read';
import type { Consumed, Consumer, LoggedEvent } from './types';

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
 * Gets a consumer past an event that fails even alone, as far as the first that succeeds. An event is set aside only when it is old enough
 * to have been tried for a while, and still fails after a later one has succeeded. So a fault that is brief, or that
 * affects every event, loses none. Throws if it could not move the cursor at all.
 */
export async function handleOneByOne(
  { clock, meter, supervisor }: Pick<Runtime, 'clock' | 'meter' | 'supervisor'>,
  { about, handle }: Consumer,
  tx: Transaction,
  workspaceId: string,
  after: number,
): Promise<Consumed> {
  /** The position of an event whose handler has more to do. */
  let unfinished: number | undefined;

  async function tryAlone(position: number): Promise<FailedEvent | null> {
    let event: LoggedEvent | undefined;
    try {
      await tx.transaction(async (savepoint) => {
        const { events } = await notablePage(meter, savepoint, workspaceId, position - 1, 1);
        event = events[0];
        if ((await handle(savepoint, workspaceId, events)) === 0) unfinished = position;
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
    return { position: unfinished === undefined ? position : unfinished - 1, more: true };
  }
  if (failures[0]) throw failures[0].error;
  return { position: after, more: false };
}
