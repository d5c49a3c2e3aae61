import DataLoader from 'dataloader';
import { sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { scheduleOf } from '../../definition/cron';
import { PING_TASK } from '../../definition/tasks';
import type { AttemptResult, Command } from '../../engine/types';
import { systemEditor } from '../../jobs/changes';
import { setPaused } from '../../jobs/pause';
import { inOrder } from '../../runtime/by-key';
import { isRefusal, notFound } from '../../runtime/errors';
import type { WorkersApp } from '../../workers/feature';
import { requestLimiter } from '../../workspaces/access/request-rate';
import { storedKey } from './ping-key';

export interface Ping {
  key: string;
  /** A result is a success or a failure, and ends a run. */
  kind: 'start' | 'log' | AttemptResult;
  /** The sender's id for its run, which pairs a start with its result. */
  rid?: string;
  body: string;
}

type OpenRun = { runId: string; attempt: number; key: string | null };

type HeartbeatJob = {
  pingKey: string;
  workspaceId: string;
  jobId: string;
  name: string;
  schedule: string;
  timezone: string;
  paused: boolean;
  hasOpenRuns: boolean;
};

/** The sender's clock may be this far ahead of ours. */
export const EARLY_MS = 5000;
const MOST_OPEN = 1000;

// A run's key says what created it: a start with a `rid`, a start without one, or a failure that is about to end it.
const START_WITHOUT_RID = 'start:';
const FAILURE = 'fail:';
const keyOfRid = (rid: string) => `rid:${rid}`;

/** The slot that a ping is for: the latest, or the next if that is only moments away. */
function slotOfPing({ schedule, timezone }: HeartbeatJob, now: number): number | null {
  const slots = scheduleOf(schedule, timezone);
  const second = Math.floor(now / 1000) * 1000;
  const [latest, next] = [slots.latest(second), slots.next(second)];
  return latest !== null && next !== null && next - now <= Math.min(EARLY_MS, (next - latest) / 10) ? next : latest;
}

/** Returns the function that turns a ping into a run, or ends one. It answers once that is durable. */
export function pingReceiver(app: WorkersApp): (ping: Ping) => Promise<void> {
  const { db, sql: pool } = app.database;
  const countRequest = requestLimiter();

  const jobsByKey = new DataLoader<string, HeartbeatJob | null>(
    async (keys) => {
      const rows = await pool<HeartbeatJob[]>`
        select ping_key as "pingKey", workspace_id as "workspaceId", id as "jobId", name, schedule, timezone, paused,
          (select true from runs where workspace_id = j.workspace_id and job_id = j.id and ended_at is null limit 1)
            is not null as "hasOpenRuns"
        from unnest(${[...new Set(keys)]}::uuid[]) as k, lateral (select * from jobs where ping_key = k limit 1) j
        where grace is not null`;
      return inOrder(keys, rows, (row) => row.pingKey);
    },
    { cache: false, batchScheduleFn: setImmediate },
  );

  /** The runs that wait for a result, newest first. They may be many, so they are read only for a ping that is let in. */
  async function openRunsOf({ workspaceId, jobId, hasOpenRuns }: HeartbeatJob): Promise<OpenRun[]> {
    if (!hasOpenRuns) return [];
    const newest = sql`select id from runs where workspace_id = ${workspaceId} and job_id = ${jobId} and ended_at is null
      order by id desc limit ${MOST_OPEN}`;
    return app.meter.connections.hold(workspaceId, 1, () =>
      db.execute<OpenRun>(sql`
        select r.id as "runId", t.attempt_count as attempt,
          (select key from run_keys where workspace_id = ${workspaceId} and run_id = r.id limit 1) as key
        from (${newest}) r, lateral (select attempt_count from tasks
          where workspace_id = ${workspaceId} and run_id = r.id and state = 'RUNNING' limit 1) t
        order by r.id desc`),
    );
  }

  const log = (
    { workspaceId }: HeartbeatJob,
    { runId, attempt }: Pick<OpenRun, 'runId' | 'attempt'>,
    body: string,
    isFirst = false,
  ) =>
    body &&
    app.appendLog({ workspaceId, runId, task: PING_TASK, attempt }, body.endsWith('\n') ? body : `${body}\n`, isFirst);

  async function create(job: HeartbeatJob, body: string, extra: { key?: string; first?: Command[] }) {
    const { workspaceId, jobId } = job;
    const scheduledFor = slotOfPing(job, app.clock.now());
    const { run, changed } = await app.runs.start({ workspaceId, jobId, trigger: 'PING', scheduledFor, ...extra });
    await log(job, { runId: run.id, attempt: 1 }, body, changed);
    return run.id;
  }

  const start = (job: HeartbeatJob, { rid, body }: Ping) =>
    create(job, body, { key: rid ? keyOfRid(rid) : START_WITHOUT_RID + v7() });

  /** Without a `rid`, no ping can end them any more, and they would raise an alert for a job that has since reported. */
  async function cancelEarlierStarts({ workspaceId }: HeartbeatJob, open: OpenRun[], finishedRunId: string) {
    for (const { runId } of open.filter(
      ({ runId, key }) => runId < finishedRunId && key?.startsWith(START_WITHOUT_RID),
    )) {
      await app.runs
        .command(workspaceId, runId, { type: 'cancel', reason: 'A later run has reported its result.' })
        .catch((error) => {
          if (!isRefusal(error, 'CONFLICT')) throw error;
        });
    }
  }

  const openRunOf = (open: OpenRun[], rid?: string) =>
    open.find(({ key }) => (rid ? key === keyOfRid(rid) : !key?.startsWith(FAILURE)));

  /** Returns the id of the run that took the result. */
  async function finish(job: HeartbeatJob, open: OpenRun | undefined, body: string, result: AttemptResult) {
    const report = (attempt: number): Command => ({ type: 'report', task: PING_TASK, attempt, result });
    if (open) {
      await log(job, open, body);
      if ((await app.runs.command(job.workspaceId, open.runId, report(open.attempt))).changed) return open.runId;
    }
    if (result.ok || !body) return create(job, body, { first: [{ type: 'begin' }, report(1)] });
    // The alert quotes the log, so the body is stored before the run fails.
    const runId = await create(job, body, { key: FAILURE + v7(), first: [{ type: 'begin' }] });
    await app.runs.command(job.workspaceId, runId, report(1));
    return runId;
  }

  async function lastRunOf({ workspaceId, jobId }: HeartbeatJob) {
    const [last] = await db.execute<Pick<OpenRun, 'runId' | 'attempt'>>(sql`
      select r.id as "runId", t.attempt_count as attempt
      from (select id from runs where workspace_id = ${workspaceId} and job_id = ${jobId} and trigger = 'PING' order by id desc limit 1) r
      join tasks t on t.workspace_id = ${workspaceId} and t.run_id = r.id`);
    return last;
  }

  return async (ping) => {
    const job = await jobsByKey.load(storedKey(app.vault, ping.key));
    const workspace = job && (await app.workspaces.byId(job.workspaceId));
    if (!job || !workspace) throw notFound('heartbeat', ping.key);
    app.suspensions.refuse(workspace.id);
    countRequest(workspace, 'OPERATOR');
    const open = ping.kind === 'start' ? [] : await openRunsOf(job);
    const own = openRunOf(open, ping.rid);
    await app.meter.slice(job.workspaceId);
    if (ping.kind === 'log') {
      const run = own ?? (await lastRunOf(job));
      if (run) await log(job, run, ping.body);
      return;
    }
    if (job.paused) await setPaused(app, systemEditor(app, workspace), job.name, false, 'A ping came.');
    if (ping.kind === 'start') await start(job, ping);
    else await cancelEarlierStarts(job, open, await finish(job, own, ping.body, ping.kind));
  };
}
