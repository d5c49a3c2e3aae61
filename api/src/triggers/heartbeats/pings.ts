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
import { requestMeter } from '../../workspaces/access/request-rate';
import { storedKey } from './ping-key';

export interface Ping {
  key: string;
  /** A result ends a run. */
  says: 'start' | 'log' | AttemptResult;
  /** Pairs a start with its finish. */
  rid?: string;
  body: string;
}

type OpenRun = { runId: string; attempt: number; key: string | null };

type Target = {
  pingKey: string;
  workspaceId: string;
  jobId: string;
  name: string;
  schedule: string;
  timezone: string;
  paused: boolean;
  /** The runs that wait for a finishing ping, newest first. */
  open: OpenRun[];
};

/** The sender's clock may be this far ahead of ours. */
export const EARLY_MS = 5000;
const ANONYMOUS = 'start:';
/** Such a run waits for no ping: the one that created it is about to end it. */
const FAILING = 'fail:';
const keyOf = (rid: string) => `rid:${rid}`;

function slotOf({ schedule, timezone }: Target, now: number): number | null {
  const slots = scheduleOf(schedule, timezone);
  const second = Math.floor(now / 1000) * 1000;
  const [latest, next] = [slots.latest(second), slots.next(second)];
  return latest !== null && next !== null && next - now <= Math.min(EARLY_MS, (next - latest) / 10) ? next : latest;
}

/** Returns the function that turns a ping into a run, or ends one. It answers once that is durable. */
export function pingReceiver(app: WorkersApp): (ping: Ping) => Promise<void> {
  const { db, sql: pool } = app.database;
  const countRequest = requestMeter();

  const targets = new DataLoader<string, Target | null>(
    async (keys) => {
      const rows = await pool<Target[]>`
        select ping_key as "pingKey", workspace_id as "workspaceId", id as "jobId", name, schedule, timezone, paused,
          (select coalesce(json_agg(o), '[]') from (
            select r.id as "runId", t.attempt_count as attempt,
              (select key from run_keys where workspace_id = r.workspace_id and run_id = r.id limit 1) as key
            from runs r, lateral (select attempt_count from tasks
              where workspace_id = r.workspace_id and run_id = r.id and state = 'RUNNING' limit 1) t
            where r.workspace_id = j.workspace_id and r.job_id = j.id and r.ended_at is null
            order by r.id desc limit 1000) o) as open
        from unnest(${[...new Set(keys)]}::uuid[]) as k, lateral (select * from jobs where ping_key = k limit 1) j
        where grace is not null`;
      return inOrder(keys, rows, (row) => row.pingKey);
    },
    { cache: false, batchScheduleFn: setImmediate },
  );

  const log = (
    { workspaceId }: Target,
    { runId, attempt }: Pick<OpenRun, 'runId' | 'attempt'>,
    body: string,
    isFirst = false,
  ) =>
    body &&
    app.appendLog({ workspaceId, runId, task: PING_TASK, attempt }, body.endsWith('\n') ? body : `${body}\n`, isFirst);

  async function create(target: Target, body: string, extra: { key?: string; first?: Command[] }) {
    const { workspaceId, jobId } = target;
    const scheduledFor = slotOf(target, app.clock.now());
    const { run, changed } = await app.runs.start({ workspaceId, jobId, trigger: 'PING', scheduledFor, ...extra });
    await log(target, { runId: run.id, attempt: 1 }, body, changed);
    return run.id;
  }

  const start = (target: Target, { rid, body }: Ping) =>
    create(target, body, { key: rid ? keyOf(rid) : ANONYMOUS + v7() });

  /** A result shows that the job is alive, and no ping can name the starts before it that have no `rid`. */
  async function cancelEarlierStarts({ workspaceId, open }: Target, finishedRunId: string) {
    for (const { runId } of open.filter(({ runId, key }) => runId < finishedRunId && key?.startsWith(ANONYMOUS))) {
      await app.runs
        .command(workspaceId, runId, { type: 'cancel', reason: 'A later run has reported its result.' })
        .catch((error) => {
          if (!isRefusal(error, 'CONFLICT')) throw error;
        });
    }
  }

  const openRunOf = ({ open }: Target, rid?: string) =>
    open.find(({ key }) => (rid ? key === keyOf(rid) : !key?.startsWith(FAILING)));

  /** Returns the id of the run that took the result. */
  async function finish(target: Target, { rid, body }: Ping, result: AttemptResult) {
    const report = (attempt: number): Command => ({ type: 'report', task: PING_TASK, attempt, result });
    const open = openRunOf(target, rid);
    if (open) {
      await log(target, open, body);
      if ((await app.runs.command(target.workspaceId, open.runId, report(open.attempt))).changed) return open.runId;
    }
    if (result.ok || !body) return create(target, body, { first: [{ type: 'begin' }, report(1)] });
    // A failure's message quotes the log, so that is stored first.
    const runId = await create(target, body, { key: FAILING + v7(), first: [{ type: 'begin' }] });
    await app.runs.command(target.workspaceId, runId, report(1));
    return runId;
  }

  async function lastRunOf({ workspaceId, jobId }: Target) {
    const [last] = await db.execute<Pick<OpenRun, 'runId' | 'attempt'>>(sql`
      select r.id as "runId", t.attempt_count as attempt
      from (select id from runs where workspace_id = ${workspaceId} and job_id = ${jobId} and trigger = 'PING' order by id desc limit 1) r
      join tasks t on t.workspace_id = ${workspaceId} and t.run_id = r.id`);
    return last;
  }

  return async (ping) => {
    const target = await targets.load(storedKey(app.vault, ping.key));
    const workspace = target && (await app.workspaces.byId(target.workspaceId));
    if (!target || !workspace) throw notFound('heartbeat', ping.key);
    countRequest(workspace, 'OPERATOR');
    if (ping.says === 'log') {
      const run = openRunOf(target, ping.rid) ?? (await lastRunOf(target));
      if (run) await log(target, run, ping.body);
      return;
    }
    if (target.paused) await setPaused(app, systemEditor(app, workspace), target.name, false, 'A ping came.');
    if (ping.says === 'start') await start(target, ping);
    else await cancelEarlierStarts(target, await finish(target, ping, ping.says));
  };
}
