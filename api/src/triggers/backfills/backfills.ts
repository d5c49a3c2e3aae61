import { backfills, jobs, runs } from '@belfry/db';
import { and, desc, eq, isNull, lt } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { v7 } from 'uuid';
import { scheduleOf } from '../../definition/cron';
import { parseDay, startOfDay } from '../../definition/dates';
import type { JobRow } from '../../jobs/queries';
import { liveJobsOf, thisJob } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import { badInput, isRefusal, limitExceeded, messageOf, notFound } from '../../runtime/errors';
import type { Meter } from '../../runtime/meter/meter';
import type { Access } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import { type Pass, registerPasses } from '../passes';
import { inPieces, listSlots } from '../pieces';
import { startUnattended } from '../starts';

export type BackfillRow = typeof backfills.$inferSelect;

const MOST_SLOTS = 10_000;
const MOST_PARALLEL = 1000;
const SWEEP_MS = 5000;
/** If its runs do not all exist after this long, the server that was creating them has probably stopped. */
const ABANDONED_MS = 10_000;

/** Oldest first. A job without a schedule has one slot at the start of each day. */
export async function backfillSlots(
  meter: Meter,
  { workspaceId, schedule, timezone }: Pick<JobRow, 'workspaceId' | 'schedule' | 'timezone'>,
  from: string,
  to: string,
) {
  const [first, last] = [parseDay(from, 'from'), parseDay(to, 'to')];
  if (last < first) throw badInput({ path: 'to', message: `It cannot be before "from", which is ${from}.` });
  const [start, end] = [startOfDay(first, timezone), startOfDay(last + 1, timezone)];
  const slots = await listSlots(meter, workspaceId, scheduleOf(schedule ?? '@daily', timezone), [
    start - 1,
    end - 1,
    MOST_SLOTS + 1,
  ]);
  if (slots.length > MOST_SLOTS) throw limitExceeded('A backfill has at most 10,000 slots. Choose a shorter range.');
  return slots;
}

const thisBackfill = ({ workspaceId, id }: BackfillRow) =>
  and(eq(backfills.workspaceId, workspaceId), eq(backfills.id, id));

/** A workspace's backfills are created one after another, so that each counts the runs of those before it against the quota. */
const oneAtATime = new LRUCache<string, LimitFunction>({ max: 1000, memoMethod: () => pLimit(1) });

/** Each run has an idempotency key, so this can be repeated from the start after a crash. */
async function createRuns(app: RunsApp, backfill: BackfillRow, slots: number[], goOn = () => true) {
  const { workspaceId, jobId, id: backfillId, startedBy } = backfill;
  const { db } = app.database;
  const isWanted = async () =>
    goOn() && (await db.$count(backfills, and(thisBackfill(backfill), isNull(backfills.filledAt)))) > 0;
  const isComplete = await inPieces(app.meter, workspaceId, slots, isWanted, (scheduledFor) =>
    startUnattended(app, {
      workspaceId,
      jobId,
      backfillId,
      startedBy,
      scheduledFor,
      trigger: 'BACKFILL',
      key: `backfill:${backfillId}:${scheduledFor}`,
    }),
  );
  if (isComplete) await db.update(backfills).set({ filledAt: app.clock.now() }).where(thisBackfill(backfill));
}

export const startBackfill: typeof createBackfill = (app, access, ...rest) =>
  oneAtATime.memo(access.workspace.id)(() => createBackfill(app, access, ...rest));

async function createBackfill(
  app: RunsApp,
  access: Access,
  name: string,
  from: string,
  to: string,
  parallelism: number,
) {
  if (parallelism < 1 || parallelism > MOST_PARALLEL) {
    throw badInput({ path: 'parallelism', message: `It must be from 1 to ${MOST_PARALLEL}.` });
  }
  const { id: workspaceId, quotas } = access.workspace;
  // The administrator is let in, and a backfill that is stored gets its runs once the workspace is resumed.
  app.suspensions.refuse(workspaceId);
  const [job] = await access.read((tx) =>
    tx
      .select()
      .from(jobs)
      .where(and(liveJobsOf(workspaceId), eq(jobs.name, name))),
  );
  if (!job) throw notFound('job', name);
  if (job.continuous || job.grace !== null) {
    throw badInput({
      path: 'job',
      message: `A ${job.continuous ? 'continuous' : 'heartbeat'} job cannot be backfilled.`,
    });
  }
  const slots = await backfillSlots(app.meter, job, from, to);
  if (slots.length === 0) throw badInput({ path: 'from', message: `The schedule has no slot from ${from} to ${to}.` });
  const audit: AuditNote = { action: 'startBackfill', target: `job:${name}`, part: `${from} to ${to}` };
  const backfill = await access.change(audit, async (tx) => {
    const unfinished = quotas ? await tx.$count(runs, and(eq(runs.workspaceId, workspaceId), isNull(runs.endedAt))) : 0;
    if (quotas && unfinished + slots.length > quotas.unfinishedRuns) {
      throw limitExceeded(
        `${slots.length} more runs would pass this workspace's limit of ${quotas.unfinishedRuns} unfinished runs.`,
      );
    }
    const backfill: BackfillRow = {
      workspaceId,
      id: v7(),
      jobId: job.id,
      firstDate: from,
      lastDate: to,
      parallelism,
      filledAt: null,
      cancelledAt: null,
      startedBy: access.actor,
      createdAt: app.clock.now(),
    };
    await tx.insert(backfills).values(backfill);
    return backfill;
  });
  await createRuns(app, backfill, slots);
  return backfill;
}

/** Cancels the newest first, so that no waiting run begins in the place of one that was just cancelled. */
export async function cancelBackfill(
  app: Pick<RunsApp, 'clock' | 'meter' | 'runs'>,
  access: Access,
  backfill: BackfillRow,
  reason?: string | null,
) {
  const { workspaceId, id } = backfill;
  const unfinished = await access.change({ action: 'cancelBackfill', target: `backfill:${id}`, reason }, async (tx) => {
    // Runs are admitted under this lock. So each is either listed below, or created later and cancelled by admission.
    await tx
      .select({ id: jobs.id })
      .from(jobs)
      .where(thisJob({ workspaceId, id: backfill.jobId }))
      .for('no key update');
    const now = app.clock.now();
    await tx
      .update(backfills)
      .set({ filledAt: backfill.filledAt ?? now, cancelledAt: now })
      .where(thisBackfill(backfill));
    return tx
      .select({ id: runs.id })
      .from(runs)
      .where(
        and(eq(runs.workspaceId, workspaceId), eq(runs.backfillId, id), isNull(runs.endedAt), isNull(runs.parentRunId)),
      )
      .orderBy(desc(runs.id));
  });
  // The command has no `by`, since each run would then raise its own CANCEL notification.
  const command = {
    type: 'cancel',
    reason: `${access.actor.name} cancelled the backfill${reason ? `: ${reason}` : '.'}`,
  } as const;
  await inPieces(
    app.meter,
    workspaceId,
    unfinished,
    () => true,
    (run) =>
      app.runs.command(workspaceId, run.id, command).catch((error) => {
        if (!isRefusal(error, 'CONFLICT')) throw error;
      }),
  );
}

/** Finishes the backfills whose server stopped while it was creating their runs. */
export function resumeBackfills(app: RunsApp) {
  const { db } = app.database;
  const isAbandoned = () => and(isNull(backfills.filledAt), lt(backfills.createdAt, app.clock.now() - ABANDONED_MS));

  async function resume({ workspaceId, goOn }: Pass) {
    const { name, schedule, timezone } = jobs;
    const abandoned = await db
      .select({ backfill: backfills, job: { workspaceId: jobs.workspaceId, name, schedule, timezone } })
      .from(backfills)
      .innerJoin(jobs, and(eq(jobs.workspaceId, backfills.workspaceId), eq(jobs.id, backfills.jobId)))
      .where(and(eq(backfills.workspaceId, workspaceId), isAbandoned()));
    for (const { backfill, job } of abandoned) {
      const slots = await backfillSlots(app.meter, job, backfill.firstDate, backfill.lastDate).catch((error) => {
        const range = `${backfill.firstDate} to ${backfill.lastDate}`;
        const message = `The backfill of "${job.name}" from ${range} lacks some of its runs, since its server stopped and the job has changed. ${messageOf(error)}`;
        app.supervisor.tellAdmins({ about: 'a backfill', message, workspaceId, error });
        return [];
      });
      await createRuns(app, backfill, slots, goOn);
    }
  }

  registerPasses(app, {
    alarm: 'backfills',
    about: 'creating the runs of a backfill',
    sweepMs: SWEEP_MS,
    async find() {
      const rows = await db.selectDistinct({ workspaceId: backfills.workspaceId }).from(backfills).where(isAbandoned());
      return { due: rows.map(({ workspaceId }) => workspaceId), next: null };
    },
    work: (pass) => oneAtATime.memo(pass.workspaceId)(() => resume(pass)),
  });
}
