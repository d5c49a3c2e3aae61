import { alertStates, lanes, notifiers, records, type Transaction } from '@belfry/db';
import { type AnyColumn, isNotNull, sql } from 'drizzle-orm';
import { selectRows } from '../runs/commit/table-sql';
import { shiftAlertState } from './decide/clock-jump';
import { ALERT_STATE } from './shapes';

/** After a jump of the clock, keeps the length of every reminder, throttle, acknowledgement and pause between tries. */
export async function shiftNotifications(tx: Transaction, by: number) {
  const shifted = (column: AnyColumn) => sql`${column} + ${by}::float8 * interval '1 millisecond'`;
  const allShifted = (column: AnyColumn) =>
    sql`(select coalesce(jsonb_agg(at::float8 + ${by}::float8), '[]') from jsonb_array_elements(${column}) as at)`;

  // No server decides for any workspace meanwhile.
  await tx.update(notifiers).set({ revision: sql`${notifiers.revision} + 1` });
  const states = (await tx.select().from(alertStates)).map((row) => ({
    ...row,
    memory: ALERT_STATE.encode(shiftAlertState(ALERT_STATE.decode(row.memory), by)),
  }));
  await tx.execute(sql`
    update ${alertStates} set memory = moved.memory, wake_at = ${shifted(alertStates.wakeAt)}
    from (${selectRows(alertStates, states)}) moved
    where (${alertStates.workspaceId}, ${alertStates.jobId}, ${alertStates.ruleId}, ${alertStates.subject})
      = (moved.workspace_id, moved.job_id, moved.rule_id, moved.subject)`);

  await tx.update(lanes).set({
    tried: allShifted(lanes.tried),
    told: allShifted(lanes.told),
    heldUntil: shifted(lanes.heldUntil),
    digestAt: shifted(lanes.digestAt),
  });
  await tx
    .update(records)
    .set({ dueAt: shifted(records.dueAt), giveUpAt: shifted(records.giveUpAt) })
    .where(isNotNull(records.dueAt));
}
