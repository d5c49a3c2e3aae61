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

/** What one job is owed, and where its watermark goes once that exists. */
export interface Owed {
  runs: Omit<StartRequest, 'workspaceId' | 'jobId'>[];
  next: number | null;
}

interface Sweep {
  /** Names the work to the admins of a workspace in which it keeps failing. */
  work: string;
  column: typeof jobs.nextFireAt | typeof jobs.pingDueAt;
  /** Reads what it needs to know about a page of jobs, and returns the pure function that decides for each. */
  plan(page: DueJob[], now: number): Promise<(job: DueJob, schedule: Schedule) => Owed>;
  /** Called once a job's runs exist. */
  done?(job: DueJob, owed: Owed): void;
}

/**
 * The tick over a column of `jobs` that says how far a schedule has been served. Runs are created first, each under
 * its slot's key, and the column is moved after: a crash in between repeats starts, which the keys make harmless.
 */
export function sweepWatermark(app: RunsApp, { work, column, plan, done }: Sweep): Tick {
  const { db } = app.database;
  const columnName = sql.identifier(column === jobs.nextFireAt ? 'next_fire_at' : 'ping_due_at');

  /** Moves only the watermarks that no save or pause has moved meanwhile. */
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

  /** A failed run makes sure that the job's people hear of it. */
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

  /** Serves as many jobs as make one batch of runs. Returns the last of them. */
  async function servePage(now: number, only: SQL | undefined): Promise<DueJob | undefined> {
    const rows = await db
      .select({ ...COLUMNS, due: column })
      .from(jobs)
      .where(and(lte(column, now), only))
      .orderBy(asc(column), asc(jobs.id))
      .limit(JOBS_AT_ONCE);
    const page = rows.map((row) => ({ ...row, due: row.due ?? now }));
    if (page.length === 0) return undefined;
    const owedTo = await plan(page, now);
    const moves: Parameters<typeof advance>[0] = [];
    let started = 0;

    async function serve(job: DueJob) {
      let owed: Owed;
      try {
        owed = owedTo(job, scheduleOf(job.schedule ?? '', job.timezone));
      } catch (error) {
        return setAside(job, error);
      }
      started += owed.runs.length;
      // The commit loop would otherwise stop to read the jobs of each of its batches.
      if (owed.runs.length > 0) await app.jobs.byId(job.workspaceId, job.id);
      await Promise.all(
        owed.runs.map((run) => startUnattended(app, { ...run, workspaceId: job.workspaceId, jobId: job.id })),
      );
      moves.push({ job, next: owed.next });
      done?.(job, owed);
    }

    const serving: Promise<void>[] = [];
    for (const job of page) if (started < RUNS_AT_ONCE) serving.push(serve(job));
    const results = await Promise.allSettled(serving);
    const failures = new Map<string, PromiseRejectedResult | undefined>();
    for (const [index, { workspaceId }] of page.slice(0, results.length).entries()) {
      const result = results[index];
      failures.set(workspaceId, result?.status === 'rejected' ? result : failures.get(workspaceId));
    }
    for (const [workspaceId, failure] of failures) {
      const watch = app.supervisor.watch(work, workspaceId);
      if (failure) watch.failed(failure.reason);
      else watch.succeeded();
    }
    await advance(moves);
    return page[serving.length - 1];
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
    for (let last = await servePage(now, sameClock); last; ) {
      const past = sql`(${column}, ${jobs.id}) > (${new Date(last.due).toISOString()}::timestamptz, ${last.id}::uuid)`;
      last = await servePage(now, and(sameClock, past));
    }
    const next = await earliest();
    if (next === null || next > now) return next;
    return Math.min(now + RETRY_MS, (await earliest(gt(column, now))) ?? Infinity);
  };
}
