import {
  contactPoints,
  invitations,
  jobs,
  notificationRules,
  runs,
  type Transaction,
  tries,
  workspaces,
} from '@belfry/db';
import { and, gt, isNotNull, isNull, sql } from 'drizzle-orm';
import { shiftNotifications } from '../../notifications/clock-jump';
import type { Jumps } from '../../runtime/server-clock';
import { moveSchedules } from '../../triggers/cron/clock-jump';
import { afterJump } from './rules';

/** The columns that start or end a length of time. Every other instant is history, or a date that someone chose. */
const LENGTHS = [
  [tries, 'expires_at'],
  [invitations, 'expires_at'],
  [contactPoints, 'code_expires_at'],
  [workspaces, 'deleted_at'],
] as const;

/**
 * Changes all that is stored, so that no length of time changes as Belfry's time jumps. The caller holds the lock on the
 * clock's row, and stores the result in it.
 */
export async function applyJump(tx: Transaction, before: Jumps, from: number, to: number): Promise<Jumps> {
  for (const [table, name] of LENGTHS) {
    const column = sql.identifier(name);
    await tx.execute(sql`update ${table} set ${column} = ${column} + ${to - from}::float8 * interval '1 millisecond'
      where ${column} is not null`);
  }
  await shiftNotifications(tx, to - from);
  await moveSchedules(tx, { from, to, servedUntil: before.repeatUntil });
  // These say "only what comes after this counts", so they must not lie in the future.
  await tx.update(jobs).set({ switchedAt: to }).where(gt(jobs.switchedAt, to));
  await tx.update(notificationRules).set({ checkedAt: to, checkAt: to }).where(gt(notificationRules.checkedAt, to));
  // Each run shifts its own timers at its next command, as `engine/clock-jump.ts` explains.
  await tx
    .update(runs)
    .set({ wakeAt: to })
    .where(and(isNull(runs.endedAt), isNotNull(runs.startedAt)));
  return afterJump(before, from, to);
}
