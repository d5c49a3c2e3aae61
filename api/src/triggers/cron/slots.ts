import { jobs } from '@belfry/db';
import type { Schedule } from '../../definition/cron';
import type { Command } from '../../engine/types';
import { readWindows } from '../../jobs/maintenance-windows';
import { waitForWindow } from '../../runs/admission/windows';
import type { RunsApp } from '../../runs/feature';
import type { Tick } from '../../runtime/alarms';
import type { Jumps } from '../../runtime/server-clock';
import { unmetUpstream, waitForUpstream } from '../upstream/waits';
import { type DueSlots, dueSlots, missedTest } from './missed';
import { type DueJob, type Owed, sweepWatermark } from './watermark';

/** The runs of a job's due slots. The one that counts the dropped slots comes first, as it is the oldest. */
export function runsOf(
  { run, dropped }: DueSlots,
  { repeatUntil }: Jumps,
  first: (slot: number) => Command | undefined,
): Owed['runs'] {
  // After the clock has gone back, a slot that comes round again is a new one.
  const keyOf = (slot: number) => (slot <= (repeatUntil ?? -1) ? `slot:${slot}:${repeatUntil}` : `slot:${slot}`);
  const runOf = (slot: number, first: Command | undefined) =>
    ({ trigger: 'SCHEDULE', key: keyOf(slot), scheduledFor: slot, first }) as const;
  const skipped = dropped ? [runOf(dropped.slot, { type: 'drop', state: 'SKIPPED', reason: dropped.reason })] : [];
  return [...skipped, ...run.map((slot) => runOf(slot, first(slot)))];
}

/** Gives each due slot its run. `onWaiting` is told of the workspaces in which one has to wait. */
export function fireSlots(app: RunsApp, onWaiting: (workspaceId: string) => void): Tick {
  const { db } = app.database;
  const isMissed = missedTest(app.clock);

  async function plan(page: DueJob[], now: number) {
    const [windowOver, unmet] = await Promise.all([
      readWindows(
        app.database.sql,
        page.map((job) => job.workspaceId),
        now,
        now,
      ),
      unmetUpstream(
        db,
        page.map((job) => ({ job, slot: job.due })),
      ),
    ]);
    const waitsFor = new Map(page.map((job, index) => [job, unmet[index] ?? []]));

    /** After a long outage there are many slots to count, and many jobs share them. */
    const sorted = new Map<string, DueSlots>();

    function waitOf(job: DueJob, slot: number): Command | undefined {
      const window = windowOver(job);
      if (window) return waitForWindow(window);
      // Only the first slot was looked up. The later ones of a catch-up are released a moment after they exist.
      const upstream = slot === job.due ? (waitsFor.get(job) ?? []) : job.after;
      return upstream.length > 0 ? waitForUpstream(upstream) : undefined;
    }

    return (job: DueJob, schedule: Schedule): Owed => {
      const next = schedule.next(now);
      if (job.grace !== null) return { runs: [], next };
      const key = `${job.due} ${job.missed} ${job.timezone} ${job.schedule}`;
      const slots = sorted.get(key) ?? dueSlots(schedule, job.missed, job.due, now, (slot) => isMissed(slot, now));
      sorted.set(key, slots);
      return { runs: runsOf(slots, app.clock.jumps, (slot) => waitOf(job, slot)), next };
    };
  }

  return sweepWatermark(app, {
    work: 'starting scheduled runs',
    column: jobs.nextFireAt,
    plan,
    done(job, { runs }) {
      if (runs.some(({ first }) => first && 'waitsFor' in first)) onWaiting(job.workspaceId);
    },
  });
}
