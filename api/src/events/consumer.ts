import { afterCommit, eventCounters, eventCursors, type Transaction } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { isTransient } from '../runtime/errors';
import { type Paced, paced } from '../runtime/pace';
import { poll } from '../runtime/poll';
import type { Runtime } from '../runtime/runtime';
import { notablePage } from './notable';
import { handleOneByOne } from './one-by-one';
import { EVENT_PAGE } from './read';
import type { Consumed, Consumer } from './types';

const REST_MS = 100;

export function createConsumer(app: Runtime, consumer: Consumer) {
  const { name, about } = consumer;
  const { db } = app.database;
  const readers = new Map<string, Paced>();
  /** For the workspaces whose last page was cut short or failed: how many events to offer next. */
  const pageSizes = new Map<string, number>();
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
    const size = pageSizes.get(workspaceId) ?? EVENT_PAGE;
    const { events, more } = await notablePage(app.meter, tx, workspaceId, after, size);
    if (events.length === 0) return { position: after, more: false };
    // If this page fails, the next is half of it.
    pageSizes.set(workspaceId, events.length);
    const handled = (await consumer.handle(tx, workspaceId, events)) ?? events.length;
    const isCut = handled < events.length;
    afterCommit(tx, () => resize(workspaceId, 2 * (isCut ? Math.max(handled, 1) : size)));
    return { position: events[handled - 1]?.position ?? after, more: more || isCut };
  }

  function resize(workspaceId: string, size: number) {
    if (size < EVENT_PAGE) pageSizes.set(workspaceId, size);
    else pageSizes.delete(workspaceId);
  }

  async function consume(workspaceId: string) {
    if (stopped || app.suspensions.isOnHold(workspaceId)) return;
    const progress = await advanceCursor(workspaceId, (tx, after) => handlePage(tx, workspaceId, after)).catch(
      (error) => {
        const size = pageSizes.get(workspaceId) ?? EVENT_PAGE;
        // Also after a timeout, which may only mean that the page was too large.
        resize(workspaceId, Math.ceil(size / 2));
        if (isTransient(error)) throw error;
        if (size > 1) return consume(workspaceId).then(() => ({ more: false }));
        return advanceCursor(workspaceId, (tx, after) => handleOneByOne(app, consumer, tx, workspaceId, after));
      },
    );
    if (progress.more) wake(workspaceId, true);
  }

  function wake(workspaceId: string, urgent: boolean) {
    const reader =
      readers.get(workspaceId) ??
      paced(REST_MS, () =>
        app.supervisor
          .watch(about, workspaceId)
          .run(() => app.meter.connections.hold(workspaceId, 1, () => consume(workspaceId))),
      );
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
