import { jobs } from '@belfry/db';
import { and, sql } from 'drizzle-orm';
import { type Schedule, scheduleOf } from '../../definition/cron';
import { thisJob } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import type { StartRequest } from '../../runs/types';
import { messageOf } from '../../runtime/errors';
import { createPacer } from '../../runtime/meter/pacer';
import { type Pass, registerPasses } from '../passes';
import { FIRST_PIECE } from '../pieces';
import { startUnattended } from '../starts';
import { type DueJob, dueJobs, type Move, type Page, type WatermarkColumn } from './due-jobs';
import { createSlotRate } from './rate';

const SWEEP_MS = 5000;
/** The most slots of one piece, and the most that its page may cost. */
const PIECE = 1000;

type DueRun = Omit<StartRequest, 'workspaceId' | 'jobId'> & { scheduledFor: number };

/** The runs to create for one job, oldest first, and the watermark's new value once they exist. */
export interface DueRuns {
  /** It stands for the slots that are dropped, which came before those of `runs`. */
  dropped?: { run: DueRun; reason: string };
  runs: DueRun[];
  next: number | null;
}

type Decide = (job: DueJob, schedule: Schedule) => DueRuns;

interface Watermark {
  alarm: string;
  /** What to call this work when telling a workspace's admins that it keeps failing. */
  about: string;
  column: WatermarkColumn;
  /** Reads what it needs to know about a page of due jobs, and returns a pure function that decides for each. */
  plan(workspaceId: string, page: DueJob[], now: number): Promise<Decide>;
  onCreated?(job: DueJob, due: DueRuns): void;
}

/**
 * Creates the runs of every job whose watermark has passed, and then advances the watermark. After a crash between the
 * two, the runs are requested again, and their slots' unique keys keep them from being created twice.
 */
export function followWatermark(app: RunsApp, { alarm, about, column, plan, onCreated }: Watermark) {
  const { dueWorkspaces, read, advance } = dueJobs(app, column);
  const rateOf = createSlotRate(app);

  /** Stops a schedule that cannot be evaluated. It gets a failed run, so that the job's rules raise an alert. */
  async function setAside(job: DueJob, error: unknown) {
    app.log.error({ err: error, workspaceId: job.workspaceId, job: job.name }, 'A schedule was set aside');
    const reason = `The schedule was set aside until the job is saved again: ${messageOf(error)}`;
    const due = new Date(job.due).toISOString();
    await startUnattended(app, {
      workspaceId: job.workspaceId,
      jobId: job.id,
      trigger: 'SCHEDULE',
      key: `aside:${job.due}`,
      dates: { date: due.slice(0, 10), previousDate: due.slice(0, 10) },
      first: { type: 'drop', state: 'FAILED', reason },
    });
    await app.database.db
      .update(jobs)
      .set({ nextFireAt: null, pingDueAt: null, scheduleError: reason })
      .where(and(thisJob(job), sql`${sql.identifier(column)} <= ${due}::timestamptz`));
  }

  /** Creates the first `most` of the job's runs, and returns where its watermark then goes. */
  async function createRuns(job: DueJob, due: DueRuns, most: number, whyLate?: string): Promise<number | null> {
    const start = (run: DueRun) => startUnattended(app, { ...run, workspaceId: job.workspaceId, jobId: job.id });
    const { dropped, runs } = due;
    const reason = [dropped?.reason, whyLate].join(' ').trim();
    await Promise.all([
      dropped && start({ ...dropped.run, first: { type: 'drop', state: 'SKIPPED', reason } }),
      ...runs.slice(0, most).map(start),
    ]);
    onCreated?.(job, due);
    const left = runs[most];
    // Only a heartbeat job has a grace, and its runs are due that long after their slots.
    return left ? left.scheduledFor + (job.grace ?? 0) : due.next;
  }

  /** Reads what it takes to decide for the page's jobs. */
  async function prepare(workspaceId: string, page: DueJob[]) {
    const [decide] = await Promise.all([
      plan(workspaceId, page, app.clock.now()),
      // Loads the jobs into the cache, or the commit loop would stop to read those of each batch.
      Promise.allSettled(page.map((job) => app.jobs.byId(workspaceId, job.id))),
    ]);
    return decide;
  }

  /**
   * Requests the runs of the page's first jobs, until it has `most` slots. `done` resolves when they exist and the
   * watermarks have moved, with the errors of the jobs that stay due instead.
   */
  async function fire(workspaceId: string, page: DueJob[], decide: Decide, most: number, whyLate?: string) {
    const moves: Move[] = [];
    const errors: unknown[] = [];
    let slots = 0;
    let isLastJobCut = false;

    async function fireJob(job: DueJob) {
      const room = most - slots++;
      let schedule: Schedule;
      let due: DueRuns;
      try {
        schedule = scheduleOf(job.schedule ?? '', job.timezone);
        due = decide(job, schedule);
      } catch (error) {
        return setAside(job, error);
      }
      slots += Math.max(0, Math.min(room, due.runs.length) - 1);
      isLastJobCut = due.runs.length > room;
      moves.push({ job, next: await createRuns(job, due, room, whyLate), slotsPerHour: schedule.slotsPerHour });
    }

    const note = (error: unknown) => errors.push(error);
    const firing = await createPacer(app.meter, workspaceId).map(page, (job) =>
      slots < most ? [fireJob(job).catch(note)] : [],
    );
    const done = Promise.all(firing.flat())
      .then(() => advance(workspaceId, moves).catch(note))
      .then(() => errors);
    return { taken: firing.flat().length, slots, isLastJobCut, done };
  }

  /** Each page is read while the runs of the one before are being committed. */
  async function work({ workspaceId, goOn }: Pass) {
    const rate = await rateOf(workspaceId);
    const [until, { skew }] = [app.clock.now(), app.clock.jumps];
    let asked: Page = { workspaceId, until, skew, mostJobs: FIRST_PIECE, mostCost: FIRST_PIECE };
    let errors: Promise<unknown[]> = Promise.resolve([]);
    try {
      while (rate.allowed() > 0 && goOn()) {
        const page = await read(asked);
        if (page.length === 0) break;
        const [decide, earlier] = await Promise.all([prepare(workspaceId, page), errors]);
        const most = Math.min(PIECE, rate.allowed());
        const { taken, slots, isLastJobCut, done } = await fire(workspaceId, page, decide, most, rate.reason());
        errors = done.then((own) => (earlier.length > 0 ? earlier : own));
        // The next page must find it at its new watermark.
        if (isLastJobCut) await done;
        await rate.fired(slots, done);
        const past = page[taken - 1];
        if (slots < most && page.length < asked.mostJobs && (past?.costSoFar ?? 0) < asked.mostCost) break;
        asked = { ...asked, past, mostJobs: Math.min(PIECE, rate.allowed(), 8 * taken), mostCost: PIECE };
      }
    } finally {
      await errors;
    }
    const failures = await errors;
    if (failures.length > 0) throw failures[0];
  }

  async function find(now: number) {
    const { due, next } = await dueWorkspaces(now);
    // Where the watermarks of those that are due will go is not known yet, but no slot comes before the next second.
    const nextSecond = (Math.floor(now / 1000) + 1) * 1000;
    return { due, next: due.length > 0 ? Math.min(next ?? Infinity, nextSecond) : next };
  }

  registerPasses(app, { alarm, about, sweepMs: SWEEP_MS, find, work });
}
