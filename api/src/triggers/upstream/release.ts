import { jobs, type Queryable, runs } from '@belfry/db';
import { and, desc, eq, isNotNull, isNull, lt } from 'drizzle-orm';
import { slotAfter } from '../../definition/dates';
import type { Command } from '../../engine/types';
import { readWindows } from '../../jobs/maintenance-windows';
import { MOST_MISSED_SLOTS } from '../../runs/admission/admission';
import { waitForWindow } from '../../runs/admission/windows';
import type { RunsApp } from '../../runs/feature';
import { createPacer } from '../../runtime/meter/pacer';
import { type Pass, registerLocalPasses } from '../passes';
import { FIRST_PIECE, firstWithin, inPieces } from '../pieces';
import { unmetUpstream, waitForUpstream } from './waits';

const SWEEP_MS = 10_000;
/** How many runs, and how many names of their upstream jobs, one piece checks. */
const PIECE = 500;

const IS_WAITING = and(isNotNull(runs.waitsFor), isNull(runs.endedAt));

/** Newest first. */
function readWaiting(db: Queryable, ownerId: string, before: string | undefined, most: number) {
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
    .where(and(IS_WAITING, eq(runs.workspaceId, ownerId), before ? lt(runs.id, before) : undefined))
    .orderBy(desc(runs.id))
    .limit(most);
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
  const { meter } = app;
  const { db } = app.database;

  /** `heldSoFar` counts, by job, the later runs that are held for maintenance. */
  async function decide(workspaceId: string, waiting: WaitingRun[], heldSoFar: Map<string, number>) {
    const now = app.clock.now();
    const oldest = waiting.reduce((least, { run }) => Math.min(least, run.createdAt), now);
    const slots = waiting.map(({ job, run }) => ({ after: job.after, slot: run.slot ?? run.createdAt }));
    const [windowOver, unmet] = await Promise.all([
      readWindows(app.database.sql, [workspaceId], oldest, now),
      unmetUpstream(app, workspaceId, slots),
    ]);
    return createPacer(meter, workspaceId).map(waiting, ({ run, job }, index) => {
      const laterSlotsHeld = heldSoFar.get(job.id) ?? 0;
      if (run.waitsFor === 'maintenance') heldSoFar.set(job.id, laterSlotsHeld + 1);
      const context = { now, window: windowOver(job), unmet: unmet[index] ?? [], laterSlotsHeld };
      return { run, ...nextCommand({ run, job }, context) };
    });
  }

  /** Returns when the first of the remaining waits ends. */
  async function check({ workspaceId, goOn }: Pass): Promise<number> {
    const heldSoFar = new Map<string, number>();
    const changes: { id: string; command: Command }[] = [];
    /** Many runs get the same command, which may name 100 jobs. */
    const commands = new Map<string, Command>();
    let next = Infinity;
    let before: string | undefined;
    for (let most = FIRST_PIECE; most > 0; ) {
      if (!goOn()) return next;
      const rows = await meter.connections.hold(workspaceId, 1, () => readWaiting(db, workspaceId, before, most));
      const waiting = firstWithin(rows, PIECE, ({ job }) => Math.max(1, job.after.length));
      if (waiting.length === 0) break;
      for (const { run, command, until = Infinity } of await decide(workspaceId, waiting, heldSoFar)) {
        next = Math.min(next, until);
        if (command.type === 'wait' && command.waitsFor && command.reason === run.reason) continue;
        const key = JSON.stringify(command);
        if (!commands.has(key)) commands.set(key, command);
        changes.push({ id: run.id, command: commands.get(key) ?? command });
      }
      before = waiting.at(-1)?.run.id;
      most = waiting.length === rows.length && rows.length < most ? 0 : Math.min(PIECE, 2 * waiting.length);
    }
    // Oldest first, so that they begin in the order of their slots.
    await inPieces(meter, workspaceId, changes.reverse(), goOn, ({ id, command }) =>
      app.runs.command(workspaceId, id, command),
    );
    return next;
  }

  return registerLocalPasses(app, {
    alarm: 'waiting runs',
    about: 'waiting runs',
    sweepMs: SWEEP_MS,
    async sweep() {
      const rows = await db.selectDistinct({ workspaceId: runs.workspaceId }).from(runs).where(IS_WAITING);
      return rows.map(({ workspaceId }) => workspaceId);
    },
    work: check,
  });
}
