import type { Schedule } from '../../definition/cron';
import type { Command } from '../../engine/types';
import { readWindows } from '../../jobs/maintenance-windows';
import { waitForWindow } from '../../runs/admission/windows';
import type { RunsApp } from '../../runs/feature';
import type { Jumps } from '../../runtime/server-clock';
import { batched } from '../pieces';
import { unmetUpstream, waitForUpstream } from '../upstream/waits';
import type { DueJob } from './due-jobs';
import { createMissedCheck, type DueSlots, dueSlots } from './missed';
import { type DueRuns, followWatermark } from './watermark';

/** The runs for a job's due slots, oldest first. `first` gives the command that a slot's run starts with, if any. */
export function runsOfSlots(
  { run, dropped }: DueSlots,
  { repeatUntil }: Jumps,
  first: (slot: number) => Command | undefined,
): Omit<DueRuns, 'next'> {
  // After the clock has gone back, a slot that comes round again is a new one.
  const keyOf = (slot: number) => (slot <= (repeatUntil ?? -1) ? `slot:${slot}:${repeatUntil}` : `slot:${slot}`);
  const runOf = (slot: number, first: Command | undefined) =>
    ({ trigger: 'SCHEDULE', key: keyOf(slot), scheduledFor: slot, first }) as const;
  return {
    dropped: dropped && { run: runOf(dropped.slot, undefined), reason: dropped.reason },
    runs: run.map((slot) => runOf(slot, first(slot))),
  };
}

/** Gives each due slot its run. `onWaiting` is told of the workspaces in which one has to wait. */
export function fireSlots(app: RunsApp, onWaiting: (workspaceId: string) => void) {
  const isMissed = createMissedCheck(app);
  const windows = batched(async (workspaceIds: readonly string[]) => {
    const now = app.clock.now();
    const windowOver = await readWindows(app.database.sql, [...workspaceIds], now, now);
    return workspaceIds.map(() => windowOver);
  });

  async function plan(workspaceId: string, page: DueJob[], now: number) {
    const [windowOver, unmet] = await Promise.all([
      windows(workspaceId),
      unmetUpstream(
        app,
        workspaceId,
        page.map((job) => ({ after: job.after, slot: job.due })),
      ),
    ]);
    const waitsFor = new Map(page.map((job, index) => [job, unmet[index] ?? []]));

    /** Jobs with the same schedule share the work of listing its slots, which after a long outage is considerable. */
    const slotsBySchedule = new Map<string, DueSlots>();

    function waitCommandOf(job: DueJob, slot: number): Command | undefined {
      const window = windowOver(job);
      if (window) return waitForWindow(window);
      // Upstream jobs were checked only for the oldest slot. Later ones start out waiting, and are checked right after.
      const upstream = slot === job.due ? (waitsFor.get(job) ?? []) : job.after;
      return upstream.length > 0 ? waitForUpstream(upstream) : undefined;
    }

    return (job: DueJob, schedule: Schedule): DueRuns => {
      const next = schedule.next(now);
      // A heartbeat job's runs come from its pings.
      if (job.grace !== null) return { runs: [], next };
      const key = `${job.due} ${job.missed} ${job.timezone} ${job.schedule}`;
      const slots =
        slotsBySchedule.get(key) ??
        dueSlots(schedule, job.missed, job.due, now, (slot) => isMissed(workspaceId, slot, now));
      slotsBySchedule.set(key, slots);
      return { ...runsOfSlots(slots, app.clock.jumps, (slot) => waitCommandOf(job, slot)), next };
    };
  }

  followWatermark(app, {
    alarm: 'slots',
    about: 'starting scheduled runs',
    column: 'next_fire_at',
    plan,
    onCreated(job, { runs }) {
      if (runs.some(({ first }) => first && 'waitsFor' in first)) onWaiting(job.workspaceId);
    },
  });
}
