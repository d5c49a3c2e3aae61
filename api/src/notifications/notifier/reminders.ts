import { afterCommit, tracks } from '@belfry/db';
import { and, eq, isNotNull, lte, type SQL, sql } from 'drizzle-orm';
import type { DeliveryApp } from '../delivery/feature';
import { lockNotifier } from './desk';
import { forEachWorkspace, nextTick } from './each-workspace';
import type { Locked } from './locked';
import { notify, REMINDERS } from './notify';

const AT_ONCE = 2000;

/** Reminders, escalations, and the messages that a throttle, acknowledgement or silence has put off. */
export async function sendWhatIsDue(app: DeliveryApp, now: number): Promise<number | null> {
  const earliest = (condition: SQL, limit: number) =>
    app.database.db
      .select({ workspaceId: tracks.workspaceId, jobId: tracks.jobId, wakeAt: tracks.wakeAt })
      .from(tracks)
      .where(condition)
      .orderBy(tracks.wakeAt)
      .limit(limit);
  const due = await earliest(lte(tracks.wakeAt, now), AT_ONCE);
  const { failed } = await forEachWorkspace(
    app,
    'sending reminders',
    due.map(({ workspaceId }) => workspaceId),
    async (tx, workspaceId) => {
      await lockNotifier(tx, workspaceId);
      const jobIds = new Set(due.filter((track) => track.workspaceId === workspaceId).map(({ jobId }) => jobId));
      await notify(
        app,
        tx,
        workspaceId,
        [...jobIds].map((jobId) => ({ jobId, occurrence: { type: 'due' } })),
      );
      return {};
    },
  );
  const [next] = await earliest(isNotNull(tracks.wakeAt), 1);
  return nextTick(app, next?.wakeAt, failed);
}

/** Has open incidents looked at again, after a change to what they may be waiting for. */
export async function reconsider(app: DeliveryApp, { tx, workspaceId }: Locked, ruleId?: string) {
  const now = app.clock.now();
  afterCommit(tx, () => app.alarms.wake(REMINDERS, now));
  await tx
    .update(tracks)
    .set({ wakeAt: now })
    .where(and(eq(tracks.workspaceId, workspaceId), sql`unsettled`, ruleId ? eq(tracks.ruleId, ruleId) : undefined));
}
