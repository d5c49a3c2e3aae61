import { afterCommit, alertStates } from '@belfry/db';
import { and, eq, isNotNull, lte, type SQL, sql } from 'drizzle-orm';
import type { Runtime } from '../../runtime/runtime';
import type { DeliveryApp } from '../delivery/feature';
import { forEachWorkspace, nextTick } from './each-workspace';
import { lockNotifier } from './load';
import type { NotifierTransaction } from './locked';
import { notify, REMINDERS } from './notify';

const AT_ONCE = 2000;

/**
 * Decides again for every alert state whose `wakeAt` has come. That sends reminders, escalations, and messages that
 * were held back.
 */
export async function sendWhatIsDue(app: DeliveryApp, now: number): Promise<number | null> {
  const earliest = (condition: SQL, limit: number) =>
    app.database.db
      .select({ workspaceId: alertStates.workspaceId, jobId: alertStates.jobId, wakeAt: alertStates.wakeAt })
      .from(alertStates)
      .where(condition)
      .orderBy(alertStates.wakeAt)
      .limit(limit);
  const due = await earliest(lte(alertStates.wakeAt, now), AT_ONCE);
  const { failed } = await forEachWorkspace(
    app,
    'sending reminders',
    due.map(({ workspaceId }) => workspaceId),
    async (tx, workspaceId) => {
      await lockNotifier(tx, workspaceId);
      const jobIds = new Set(
        due.filter((alertState) => alertState.workspaceId === workspaceId).map(({ jobId }) => jobId),
      );
      await notify(
        app,
        tx,
        workspaceId,
        [...jobIds].map((jobId) => ({ jobId, occurrence: { type: 'due' } })),
      );
      return {};
    },
  );
  const [next] = await earliest(isNotNull(alertStates.wakeAt), 1);
  return nextTick(app, next?.wakeAt, failed);
}

/**
 * Makes open incidents due now, after a change to a rule, silence or setting that may have been holding their messages
 * back.
 */
export async function reconsider(
  app: Pick<Runtime, 'alarms' | 'clock'>,
  { tx, workspaceId }: NotifierTransaction,
  ruleId?: string,
) {
  const now = app.clock.now();
  afterCommit(tx, () => app.alarms.wake(REMINDERS, now));
  await tx
    .update(alertStates)
    .set({ wakeAt: now })
    .where(
      and(
        eq(alertStates.workspaceId, workspaceId),
        sql`unsettled`,
        ruleId ? eq(alertStates.ruleId, ruleId) : undefined,
      ),
    );
}
