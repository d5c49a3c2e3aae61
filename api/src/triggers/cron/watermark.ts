import { clockState, jobs } from '@belfry/db';
import { and, asc, gt, lte, type SQL, sql } from 'drizzle-orm';
import { type Schedule, scheduleOf } from '../../definition/cron';
import { thisJob } from '../../jobs/queries';
import type { RunsApp } from '../../runs/feature';
import type { StartRequest } from '../../runs/types';
import type { Tick } from '../../runtime/alarms';
import { messageOf } from '../../runtime/errors';
import { startUnattended } from '../starts';

const JOBS_AT_ONCE = 10_000;
const RUNS_AT_ONCE = 10_000;
const RETRY_MS = 1000;

const { workspaceId, id, name, tags, schedule, timezone, missed, after, grace } = jobs;
const COLUMNS = { workspaceId, id, name, tags, schedule, timezone, missed, after, grace };

export type DueJob = Pick<typeof jobs.$inferSelect, keyof typeof COLUMNS> & { due: number };

/** The runs to create for one job, and the watermark's new value once they exist. */
export interface DueRuns {
  runs: Omit<StartRequest, 'workspaceId' | 'jobId'>[];
  next: number | null;
}

/** A column of `jobs` that holds when a schedule is next due. Every slot before that has been dealt with. */
interface Watermark {
  column: typeof jobs.nextFireAt | typeof jobs.pingDueAt;
  /** What to call this work when telling a workspace's admins that it keeps failing. */
  work: string;
  /** Reads what it needs to know about a page of due jobs, and returns a pure function that decides for each. */
  plan(page: DueJob[], now: number): Promise<(job: DueJob, schedule: Schedule) => DueRuns>;
  onCreated?(job: DueJob, due: DueRuns): void;
}

/**
 * The tick that creates the runs of every job whose watermark has passed, and then advances the watermark. After a crash
 * between the two, the runs are requested again, and their slots' unique keys keep them from being created twice.
 */
export function watermarkTick(app: RunsApp, { column, work, plan, onCreated }: Watermark): Tick {
  const { db } = app.database;
  const columnName = sql.identifier(column === jobs.nextFireAt ? 'next_fire_at' : 'ping_due_at');

  /** Leaves alone a watermark that a save or a pause has changed meanwhile. Rows are locked in order, against deadlocks. */
  async function advance(moves: { job: DueJob; next: number | null }[]) {
    const rows = moves.map(({ job, next }) => ({ workspace: job.workspaceId, job: job.id, due: job.due, next }));
    await db.execute(sql`
      with moves as materialized (
        select m.* from (
          select * from json_to_recordset(${JSON.stringify(rows)}::text::json) as (workspace uuid, job uuid, due float8, next float8)
          order by workspace, job offset 0
        ) m, lateral (select from jobs where workspace_id = m.workspace and id = m.job for no key update) locked)
      update jobs set ${columnName} = to_timestamp(next / 1000) from moves
      where workspace_id = workspace and id = job and ${columnName} = to_timestamp(due / 1000)::timestamptz(3)`);
  }

  /** Stops a schedule that cannot be evaluated. It gets a failed run, so that the job's rules raise an alert. */
  async function setAside(job: DueJob, error: unknown) {
    app.log.error({ err: error, workspaceId: job.workspaceId, job: job.name }, 'A schedule was set aside');
    const reason = `The schedule was set aside until the job is saved again: ${messageOf(error)}`;
    const date = new Date(job.due).toISOString().slice(0, 10);
    await startUnattended(app, {
      workspaceId: job.workspaceId,
      jobId: job.id,
      trigger: 'SCHEDULE',
      key: `aside:${job.due}`,
      dates: { date, previousDate: date },
      first: { type: 'drop', state: 'FAILED', reason },
    });
    await db
      .update(jobs)
      .set({ nextFireAt: null, pingDueAt: null, scheduleError: reason })
      .where(and(thisJob(job), lte(column, job.due)));
  }

  /** Deals with due jobs, earliest first, until it has one batch of runs. Returns the last job that it took. */
  async function firePage(now: number, only: SQL | undefined): Promise<DueJob | undefined> {
    const rows = await db
      .select({ ...COLUMNS, due: column })
      .from(jobs)
      .where(and(lte(column, now), only))
      .orderBy(asc(column), asc(jobs.id))
      .limit(JOBS_AT_ONCE);
    const page = rows.map((row) => ({ ...row, due: row.due ?? now }));
    if (page.length === 0) return undefined;
    const decide = await plan(page, now);
    const moves: Parameters<typeof advance>[0] = [];
    /** By workspace, an error that kept a job from getting its runs. That job stays due. */
    const errors = new Map<string, unknown>();
    let requested = 0;

    async function createRuns(job: DueJob) {
      let due: DueRuns;
      try {
        due = decide(job, scheduleOf(job.schedule ?? '', job.timezone));
      } catch (error) {
        return setAside(job, error);
      }
      requested += due.runs.length;
      // Loads the job into the cache, or the commit loop would stop to read the jobs of each batch.
      if (due.runs.length > 0) await app.jobs.byId(job.workspaceId, job.id);
      await Promise.all(
        due.runs.map((run) => startUnattended(app, { ...run, workspaceId: job.workspaceId, jobId: job.id })),
      );
      moves.push({ job, next: due.next });
      onCreated?.(job, due);
    }

    const creating: Promise<unknown>[] = [];
    for (const job of page) {
      if (requested < RUNS_AT_ONCE) creating.push(createRuns(job).catch((error) => errors.set(job.workspaceId, error)));
    }
    await Promise.all(creating);
    for (const { job } of moves)
      if (!errors.has(job.workspaceId)) app.supervisor.watch(work, job.workspaceId).succeeded();
    for (const [workspaceId, error] of errors) app.supervisor.watch(work, workspaceId).failed(error);
    await advance(moves);
    return page[creating.length - 1];
  }

  async function earliest(condition?: SQL) {
    const [first] = await db
      .select({ due: column })
      .from(jobs)
      .where(and(sql`${column} is not null`, condition))
      .orderBy(asc(column))
      .limit(1);
    return first?.due ?? null;
  }

  return async (now) => {
    // If another server has followed a jump of the clock, `now` is out of date, and nothing may fire by it.
    const sameClock = sql`(select ${clockState.skew} from ${clockState}) = ${app.clock.jumps.skew}`;
    const first = await earliest();
    if (first === null || first > now) return first;
    for (let last = await firePage(now, sameClock); last; ) {
      const past = sql`(${column}, ${jobs.id}) > (${new Date(last.due).toISOString()}::timestamptz, ${last.id}::uuid)`;
      last = await firePage(now, and(sameClock, past));
    }
    // A job that is still due has failed. It is tried again in a moment, without delaying the others' slots.
    const next = await earliest();
    if (next === null || next > now) return next;
    return Math.min(now + RETRY_MS, (await earliest(gt(column, now))) ?? Infinity);
  };
}
