import { jobs, runs, type Transaction } from '@belfry/db';
import { and, eq, gt, isNotNull, isNull, sql } from 'drizzle-orm';
import { cronProblem, type Schedule, scheduleOf } from '../../definition/cron';
import { HOUR, MINUTE } from '../../definition/duration';
import { zoneName } from '../../definition/zones';
import type { RunsApp } from '../../runs/feature';

const LONGEST_WAIT_MS = 3 * HOUR;

interface Jump {
  from: number;
  to: number;
  /** If the clock has gone back before: how far schedules had been served by then. */
  servedUntil: number | null;
}

/**
 * After a jump back, a schedule either waits for its next new slot or goes through the repeated ones again. It waits
 * unless that would leave it silent for many of its periods.
 */
const longestWait = (schedule: Schedule) => (schedule.slotsPerHour > 1 ? 5 * MINUTE : LONGEST_WAIT_MS);

/** Where a schedule's watermark goes. The slots that a jump forward passes are left due, as after downtime. */
function nextSlotAfterJump(schedule: Schedule, due: number, { from, to, servedUntil }: Jump): number | null {
  if (to < from) return due > to && from - to > longestWait(schedule) ? schedule.next(to) : due;
  return servedUntil !== null && due <= Math.min(servedUntil, to) ? schedule.next(Math.min(servedUntil, to)) : due;
}

/** No ping could have come for the slots that a jump forward passes, so they are not missed. */
function pingDueAfterJump(schedule: Schedule, due: number, grace: number, jump: Jump): number | null {
  const slot = nextSlotAfterJump(schedule, due - grace, jump);
  const watched = jump.to > jump.from && slot !== null && slot + grace <= jump.to ? schedule.next(jump.to) : slot;
  return watched === null ? null : watched + grace;
}

export async function moveSchedules(tx: Transaction, jump: Jump) {
  const { workspaceId, id, schedule, timezone, grace, nextFireAt, pingDueAt } = jobs;
  const scheduled = await tx
    .select({ workspaceId, id, schedule, timezone, grace, nextFireAt, pingDueAt })
    .from(jobs)
    .where(isNotNull(nextFireAt))
    .orderBy(workspaceId, id)
    .for('no key update');
  const moves = scheduled.flatMap(({ workspaceId, id, schedule: cron, timezone, grace, nextFireAt, pingDueAt }) => {
    // One that cannot be evaluated is set aside when it comes due.
    if (!cron || nextFireAt === null || !zoneName(timezone) || cronProblem(cron, timezone)) return [];
    const schedule = scheduleOf(cron, timezone);
    const fire = nextSlotAfterJump(schedule, nextFireAt, jump);
    const ping = pingDueAt === null ? null : pingDueAfterJump(schedule, pingDueAt, grace ?? 0, jump);
    return { workspace: workspaceId, job: id, fire, ping };
  });
  await tx.execute(sql`
    update jobs set next_fire_at = to_timestamp(fire / 1000), ping_due_at = to_timestamp(ping / 1000)
    from json_to_recordset(${JSON.stringify(moves)}::text::json) as (workspace uuid, job uuid, fire float8, ping float8)
    where workspace_id = workspace and id = job`);
}

/** Once a leap forward has been taken back, skips the runs that it made too early and that have yet to begin. */
export async function skipEarlyRuns(app: Pick<RunsApp, 'clock' | 'database' | 'runs'>) {
  const now = app.clock.now();
  const { repeatFrom, trustedAt } = app.clock.jumps;
  if (repeatFrom === null || trustedAt === null || repeatFrom < trustedAt) return;
  const isWaiting = and(isNull(runs.endedAt), isNull(runs.startedAt), eq(runs.trigger, 'SCHEDULE'));
  const early = await app.database.db
    .select({ workspaceId: runs.workspaceId, id: runs.id })
    .from(runs)
    .where(and(isWaiting, gt(runs.scheduledFor, now + LONGEST_WAIT_MS)));
  const reason = 'It was created while the clock was ahead. Its slot will get a run when it comes.';
  await Promise.all(
    early.map(({ workspaceId, id }) => app.runs.command(workspaceId, id, { type: 'drop', state: 'SKIPPED', reason })),
  );
}
