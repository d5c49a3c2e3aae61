import { jobs, runs } from '@belfry/db';
import { and, desc, eq, inArray, isNotNull, isNull } from 'drizzle-orm';
import { slotAfter } from '../../definition/dates';
import type { Command } from '../../engine/types';
import { readWindows } from '../../jobs/maintenance-windows';
import { MOST_MISSED_SLOTS } from '../../runs/admission/admission';
import { waitForWindow } from '../../runs/admission/windows';
import type { RunsApp } from '../../runs/feature';
import { groupBy } from '../../runtime/by-key';
import type { Runtime } from '../../runtime/runtime';
import { unmetUpstream, waitForUpstream } from './waits';

const ALARM = 'waiting runs';
const SWEEP_MS = 10_000;

function readWaiting({ database: { db } }: Pick<Runtime, 'database'>, workspaceIds?: string[]) {
  const { workspaceId, id, name, tags, after, schedule, timezone, missed } = jobs;
  return db
    .select({
      run: {
        id: runs.id,
        slot: runs.scheduledFor,
        createdAt: runs.createdAt,
        waitsFor: runs.waitsFor,
        reason: runs.reason,
      },
      job: { workspaceId, id, name, tags, after, schedule, timezone, missed },
    })
    .from(runs)
    .innerJoin(jobs, and(eq(jobs.workspaceId, runs.workspaceId), eq(jobs.id, runs.jobId)))
    .where(and(isNotNull(runs.waitsFor), isNull(runs.endedAt), workspaceIds && inArray(runs.workspaceId, workspaceIds)))
    .orderBy(desc(runs.id));
}

type WaitingRun = Awaited<ReturnType<typeof readWaiting>>[number];

interface WaitContext {
  now: number;
  window?: { endsAt: number; comment: string };
  /** The upstream jobs that have not succeeded yet. */
  unmet: string[];
  /** How many later slots of its job are held for maintenance. */
  laterSlotsHeld: number;
}

/** What a waiting run should do now, and until when that holds. */
function nextCommand(
  { run, job }: WaitingRun,
  { now, window, unmet, laterSlotsHeld }: WaitContext,
): { command: Command; until?: number } {
  if (run.waitsFor === 'maintenance' && laterSlotsHeld >= (job.missed === 'all' ? MOST_MISSED_SLOTS : 1)) {
    const reason = 'Dropped 1 missed slot: it was held for maintenance past the next slot.';
    return { command: { type: 'drop', state: 'SKIPPED', reason } };
  }
  if (window && window.endsAt > now) return { command: waitForWindow(window), until: window.endsAt };
  if (unmet.length === 0) return { command: { type: 'wait', waitsFor: null, reason: null } };
  // After downtime or maintenance the upstream is catching up too, so the next slot is counted from the end of that.
  const until = slotAfter(job, Math.max(run.createdAt, window?.endsAt ?? 0));
  if (until > now) return { command: waitForUpstream(unmet), until };
  const reason = `The upstream ${unmet.map((name) => `"${name}"`).join(', ')} had not succeeded by this job's next slot.`;
  return { command: { type: 'drop', state: 'FAILED', reason } };
}

/**
 * Releases, fails or drops the scheduled runs that wait for upstream jobs or maintenance. Returns a function that has
 * one workspace's runs checked at once, or everyone's.
 */
export function releaseWaitingRuns(app: RunsApp): (workspaceId?: string) => void {
  const { db } = app.database;
  /** The workspaces to check before the next sweep. */
  const changed = new Set<string>();
  /** All workspaces are checked at the next sweep, or sooner if a wait is due to end. */
  let sweepAt = 0;
  let dueAt = Infinity;

  /** Returns when the first of the remaining waits ends. */
  async function check(waiting: WaitingRun[], now: number): Promise<number> {
    if (waiting.length === 0) return Infinity;
    const oldest = waiting.reduce((least, { run }) => Math.min(least, run.createdAt), now);
    const [windowOver, unmet] = await Promise.all([
      readWindows(
        app.database.sql,
        waiting.map(({ job }) => job.workspaceId),
        oldest,
        now,
      ),
      unmetUpstream(
        db,
        waiting.map(({ job, run }) => ({ job, slot: run.slot ?? run.createdAt })),
      ),
    ]);
    const heldSoFar = new Map<string, number>();
    const decisions = waiting.map(({ run, job }, index) => {
      const laterSlotsHeld = heldSoFar.get(job.id) ?? 0;
      if (run.waitsFor === 'maintenance') heldSoFar.set(job.id, laterSlotsHeld + 1);
      return {
        run,
        job,
        ...nextCommand({ run, job }, { now, window: windowOver(job), unmet: unmet[index] ?? [], laterSlotsHeld }),
      };
    });
    const changes = decisions.filter(
      ({ run, command }) => command.type !== 'wait' || command.reason !== run.reason || !command.waitsFor,
    );
    // Oldest first. A run that cannot be changed is tried again at the next sweep, and holds up no other.
    const byWorkspace = groupBy(changes.reverse(), ({ job }) => job.workspaceId);
    await Promise.all(
      [...byWorkspace].map(([workspaceId, own]) =>
        app.supervisor
          .watch(ALARM, workspaceId)
          .run(() => Promise.all(own.map(({ run, command }) => app.runs.command(workspaceId, run.id, command)))),
      ),
    );
    return decisions.reduce((first, { until = Infinity }) => Math.min(first, until), Infinity);
  }

  app.alarms.registerLocal(ALARM, SWEEP_MS, async (now) => {
    // The clock may have gone back.
    if (sweepAt > now + SWEEP_MS) sweepAt = 0;
    const only = now < Math.min(sweepAt, dueAt) ? [...changed] : undefined;
    changed.clear();
    if (!only) [sweepAt, dueAt] = [now + SWEEP_MS, Infinity];
    try {
      if (only?.length !== 0) dueAt = Math.min(dueAt, await check(await readWaiting(app, only), now));
    } catch (error) {
      sweepAt = 0;
      throw error;
    }
    return changed.size > 0 ? now : Number.isFinite(dueAt) ? dueAt : null;
  });

  return (workspaceId) => {
    if (workspaceId) changed.add(workspaceId);
    else sweepAt = 0;
    app.alarms.wake(ALARM, app.clock.now());
  };
}
