import { epochMs } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { Schedule } from '../../definition/cron';
import { formatDuration } from '../../definition/duration';
import type { RunsApp } from '../../runs/feature';
import type { DueJob } from '../cron/due-jobs';
import { createMissedCheck, dueSlots } from '../cron/missed';
import { runsOfSlots } from '../cron/slots';
import { type DueRuns, followWatermark } from '../cron/watermark';
import { batched } from '../pieces';
import { EARLY_MS } from './pings';

/** Once a slot's grace is over, gives it a failed run unless a ping has come for it or for a later slot. */
export function watchHeartbeats(app: RunsApp) {
  const isMissed = createMissedCheck(app);

  const pingedSlots = batched(async (pages: readonly DueJob[][]) => {
    const keys = pages.flat().map(({ workspaceId, id }) => ({ workspace: workspaceId, job: id }));
    const rows = await app.database.db.execute<{ job: string; slot: number }>(sql`
      select job, ${epochMs('r.scheduled_for')} as slot
      from json_to_recordset(${JSON.stringify(keys)}::text::json) as w (workspace uuid, job uuid), lateral (
        select scheduled_for from runs
        where workspace_id = workspace and job_id = job and trigger = 'PING'
          and scheduled_for <= to_timestamp(${(app.clock.now() + EARLY_MS) / 1000})
        order by scheduled_for desc limit 1) r`);
    const byJob = new Map(rows.map(({ job, slot }) => [job, slot]));
    return pages.map(() => byJob);
  });

  async function plan(workspaceId: string, page: DueJob[], now: number) {
    const lastPinged = await pingedSlots(page);
    return (job: DueJob, schedule: Schedule): DueRuns => {
      const grace = job.grace ?? 0;
      const first = schedule.next(Math.max(job.due - grace - 1, lastPinged.get(job.id) ?? 0));
      const following = schedule.next(now - grace);
      const next = following === null ? null : following + grace;
      if (first === null || first + grace > now) return { runs: [], next };
      const wasDown = (slot: number) => isMissed(workspaceId, slot + grace, now);
      const slots = dueSlots(schedule, job.missed, first, now - grace, wasDown);
      const late = `No ping came within ${formatDuration(grace)} of the slot.`;
      function reason(slot: number) {
        if (slot < (app.suspensions.resumedAt(workspaceId) ?? 0))
          return `${late} The workspace was suspended or on hold, so it may have been refused.`;
        return wasDown(slot) ? `${late} Belfry was down, and may have missed it.` : late;
      }
      return {
        ...runsOfSlots(slots, app.clock.jumps, (slot) => ({ type: 'drop', state: 'FAILED', reason: reason(slot) })),
        next,
      };
    };
  }

  followWatermark(app, { alarm: 'heartbeats', about: 'watching heartbeats', column: 'ping_due_at', plan });
}
