import { eventCounters, eventCursors, type Transaction } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import pLimit from 'p-limit';
import { type Paced, paced } from '../runtime/pace';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { EVENT_PAGE, eventsAfter } from './read';
import type { LoggedEvent } from './types';

/** What it returns is called after the commit. */
export type Handler = (
  tx: Transaction,
  workspaceId: string,
  events: LoggedEvent[],
) => Promise<(() => void) | undefined>;

const REST_MS = 100;
/** A handler may need a second connection, so consumers must never hold the whole pool. */
const WORKSPACES_AT_ONCE = 2;

export function createConsumer(app: Runtime, name: string, handle: Handler) {
  const { db } = app.database;
  const readers = new Map<string, Paced>();
  const inTurn = pLimit(WORKSPACES_AT_ONCE);
  let stopped = false;

  /** The cursor's row lock keeps other servers out. Returns whether more events wait. */
  async function consumePage(workspaceId: string): Promise<boolean> {
    if (stopped) return false;
    const { events, afterCommit } = await db.transaction(async (tx) => {
      const [cursor] = await tx
        .insert(eventCursors)
        .values({ workspaceId, consumer: name, position: 0 })
        .onConflictDoUpdate({
          target: [eventCursors.workspaceId, eventCursors.consumer],
          set: { position: sql`${eventCursors.position}` },
        })
        .returning({ position: eventCursors.position });
      const events = await eventsAfter(tx, workspaceId, cursor?.position ?? 0, 'notable');
      const last = events.at(-1);
      if (!last) return { events };
      await tx
        .update(eventCursors)
        .set({ position: last.position })
        .where(and(eq(eventCursors.workspaceId, workspaceId), eq(eventCursors.consumer, name)));
      return { events, afterCommit: await handle(tx, workspaceId, events) };
    });
    afterCommit?.();
    return events.length === EVENT_PAGE;
  }

  function wake(workspaceId: string, urgent: boolean) {
    const reader =
      readers.get(workspaceId) ??
      paced(REST_MS, async () => {
        try {
          if (await inTurn(consumePage, workspaceId)) wake(workspaceId, true);
        } catch (error) {
          app.log.error({ err: error, workspaceId }, `The ${name} consumer failed, and will try again`);
        }
      });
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

  poll(app, name, 1000, wakeThoseBehind);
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
