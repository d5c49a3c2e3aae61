import { afterCommit, alertStates, epochMs } from '@belfry/db';
import { and, eq, lte, type SQL, sql } from 'drizzle-orm';
import type { Runtime } from '../../runtime/runtime';
import type { JobOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { type Piece, serveWhatIsDue, type WorkspaceLoop } from './each-workspace';
import { lockNotifier } from './load';
import type { NotifierTransaction } from './locked';
import { notifySome, REMINDERS } from './notify';

/** It steps through the index, a workspace at a time. */
function firstWakes({ database }: Pick<Runtime, 'database'>) {
  const first = (condition: SQL) => sql`(
    select workspace_id, wake_at from ${alertStates} where wake_at is not null and ${condition} order by 1, 2 limit 1)`;
  return database.db.execute<{ workspaceId: string; at: number }>(sql`
    with recursive own as (
      ${first(sql`true`)} union all select next.* from own, lateral ${first(sql`workspace_id > own.workspace_id`)} next
    )
    select workspace_id as "workspaceId", ${epochMs('wake_at')} as at from own`);
}

function wakeJobs(app: DeliveryApp, workspaceId: string, now: number): Piece {
  return async function piece(tx, most) {
    await lockNotifier(tx, workspaceId);
    const due = await tx
      .select({ jobId: alertStates.jobId })
      .from(alertStates)
      .where(and(eq(alertStates.workspaceId, workspaceId), lte(alertStates.wakeAt, Math.min(now, app.clock.now()))))
      .orderBy(alertStates.wakeAt)
      .limit(most);
    if (due.length === 0) return {};
    const jobIds = [...new Set(due.map(({ jobId }) => jobId))];
    const items = jobIds.map((jobId): JobOccurrence => ({ jobId, occurrence: { type: 'due' } }));
    const { left } = await notifySome(app, tx, workspaceId, items);
    return left.length > 0 || due.length === most ? { rest: piece } : {};
  };
}

/**
 * Decides again for every alert state whose `wakeAt` has come. That sends reminders, escalations, and messages that
 * were held back.
 */
export const sendWhatIsDue = (app: DeliveryApp, loop: WorkspaceLoop, now: number) =>
  serveWhatIsDue(
    app,
    loop,
    now,
    () => firstWakes(app),
    (workspaceId) => wakeJobs(app, workspaceId, now),
  );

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
