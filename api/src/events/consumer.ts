import { eventCounters, eventCursors, type Transaction } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import pLimit from 'p-limit';
import { isTransient } from '../runtime/errors';
import { type Paced, paced } from '../runtime/pace';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { handleOneByOne } from './one-by-one';
import { EVENT_PAGE, eventsAfter } from './read';
import type { LoggedEvent } from './types';

export interface Consumer {
  /** The key of its stored cursors. */
  name: string;
  /** Completes "Belfry has trouble with …". */
  about: string;
  handle(tx: Transaction, workspaceId: string, events: LoggedEvent[]): Promise<void>;
}

/** How far one transaction got. */
export interface Consumed {
  /** The cursor's new position. */
  position: number;
  /** Whether more events may wait. */
  more: boolean;
}

const REST_MS = 100;
/** A handler may need a second connection, so consumers must never hold the whole pool. */
const WORKSPACES_AT_ONCE = 2;

export function createConsumer(app: Runtime, consumer: Consumer) {
  const { name, about } = consumer;
  const { db } = app.database;
  const readers = new Map<string, Paced>();
  const limit = pLimit(WORKSPACES_AT_ONCE);
  let stopped = false;

  /** Runs `handle` and moves the cursor in one transaction. The cursor's row lock keeps other servers out. */
  const advanceCursor = (workspaceId: string, handle: (tx: Transaction, after: number) => Promise<Consumed>) =>
    db.transaction(async (tx) => {
      const [cursor = { position: 0 }] = await tx
        .insert(eventCursors)
        .values({ workspaceId, consumer: name, position: 0 })
        .onConflictDoUpdate({
          target: [eventCursors.workspaceId, eventCursors.consumer],
          set: { position: sql`${eventCursors.position}` },
        })
        .returning({ position: eventCursors.position });
      const progress = await handle(tx, cursor.position);
      if (progress.position > cursor.position) {
        await tx
          .update(eventCursors)
          .set({ position: progress.position })
          .where(and(eq(eventCursors.workspaceId, workspaceId), eq(eventCursors.consumer, name)));
      }
      return progress;
    });

  async function handlePage(tx: Transaction, workspaceId: string, after: number): Promise<Consumed> {
    const events = await eventsAfter(tx, workspaceId, after, 'notable');
    if (events.length > 0) await consumer.handle(tx, workspaceId, events);
    return {
      position: events.at(-1)?.position ?? after,
      more: events.length === EVENT_PAGE,
    };
  }

  async function consume(workspaceId: string) {
    if (stopped) return;
    const progress = await advanceCursor(workspaceId, (tx, after) => handlePage(tx, workspaceId, after)).catch(
      (error) => {
        if (isTransient(error)) throw error;
        return advanceCursor(workspaceId, (tx, after) => handleOneByOne(app, consumer, tx, workspaceId, after));
      },
    );
    if (progress.more) wake(workspaceId, true);
  }

  function wake(workspaceId: string, urgent: boolean) {
    const reader =
      readers.get(workspaceId) ??
      paced(REST_MS, () => app.supervisor.watch(about, workspaceId).run(() => limit(consume, workspaceId)));
    readers.set(workspaceId, reader);
    reader.poke(urgent);
  }

  async function wakeThoseBehind() {
    const behind = await db
      .select({ workspaceId: eventCounters.workspaceId })
      .from(eventCounters)
      .leftJoin(
        eventCursors,
        and(eq(eventCursors.workspaceId, eventCounters.workspaceId), eq(eventCursors.consumer, name)),
      )
      .where(sql`${eventCounters.notablePosition} > coalesce(${eventCursors.position}, 0)`);
    for (const { workspaceId } of behind) wake(workspaceId, true);
  }

  const quiet = () => Promise.all([...readers.values()].map((reader) => reader.quiet()));

  poll(app, about, 1000, wakeThoseBehind);
  app.lifecycle.onSettle(async () => {
    await wakeThoseBehind();
    await quiet();
  });
  app.lifecycle.onStop(async () => {
    stopped = true;
    await quiet();
  });
  return { wake };
}
