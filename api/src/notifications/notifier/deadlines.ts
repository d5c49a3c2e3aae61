import { amongIds, jobs, notificationRules, notifiers, runs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull, lte, min, type SQL, sql } from 'drizzle-orm';
import { DAY } from '../../definition/duration';
import { liveJobsOf } from '../../jobs/queries';
import { selectRows } from '../../runs/commit/table-sql';
import { LATEST, latestRunId } from '../../runs/health';
import { createPacer, type Pacer } from '../../runtime/meter/pacer';
import { type DeadlineRuns, deadlinesOf, mergeLate, missedDeadline } from '../decide/deadline';
import { coveringRules } from '../decide/rule';
import { inCausalOrder } from '../decide/snapshot';
import type { DeliveryApp } from '../delivery/feature';
import { type Piece, serveWhatIsDue, type WorkspaceLoop } from './each-workspace';
import { jobsWhere, jobZone, loadDependencies, lockNotifier, runFactColumns, type WatchedJob } from './load';
import { notifySome } from './notify';

export const DEADLINES = 'deadlines';

const JOBS_IN_PIECE = 500;

async function deadlineRunsOf(
  tx: Transaction,
  workspaceId: string,
  asked: { jobId: string; deadline: number }[],
): Promise<DeadlineRuns[]> {
  const latest = (condition: SQL) => latestRunId(workspaceId, sql`asked."jobId"`, condition);
  const ids = await tx.execute<Record<keyof DeadlineRuns, string | null>>(sql`
    select
      (select id from runs where workspace_id = ${workspaceId} and job_id = asked."jobId" and counts_until is not null
        and scheduled_for >= to_timestamp((deadline - ${DAY}::float8) / 1000) and scheduled_for < to_timestamp(deadline / 1000)
        order by scheduled_for desc, id desc limit 1) as "ofSlot",
      ${latest(LATEST.run)} as latest,
      ${latest(LATEST.success)} as "latestSuccess"
    from rows from (json_to_recordset(${JSON.stringify(asked)}::text::json) as ("jobId" uuid, deadline float8))
      with ordinality as asked ("jobId", deadline, nth)
    order by nth`);
  const wanted = ids.flatMap((row) => Object.values(row)).filter((id) => id !== null);
  const rows = await tx
    .select({ ...runFactColumns, endedAt: runs.endedAt })
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), amongIds(runs.id, wanted)));
  const byId = new Map<string | null, (typeof rows)[number]>(rows.map((run) => [run.id, run]));
  return ids.map(({ ofSlot, latest, latestSuccess }) => {
    const success = byId.get(latestSuccess);
    return {
      ofSlot: byId.get(ofSlot) ?? null,
      latest: byId.get(latest) ?? null,
      latestSuccess: success?.endedAt ? { ...success, endedAt: success.endedAt } : null,
    };
  });
}

const dueRules = (tx: Transaction, workspaceId: string, at: number) => {
  const { id, jobId, dueBy, checkedAt } = notificationRules;
  return tx
    .select({ id, jobId, dueBy, checkedAt })
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspaceId), lte(notificationRules.checkAt, at)));
};

type DueRule = Awaited<ReturnType<typeof dueRules>>[number];

/** The deadlines on either side of `at`, each worked out once. `passed` is null if the rule has checked that one. */
function deadlinesAround(at: number) {
  const known = new Map<string, { latest: number; next: number }>();
  return ({ dueBy, checkedAt }: DueRule, zone: string) => {
    const key = `${dueBy} ${zone}`;
    const deadlines = () => deadlinesOf(dueBy ?? '', zone);
    const around = known.get(key) ?? { latest: deadlines().latest(at) ?? 0, next: deadlines().next(at) ?? Infinity };
    known.set(key, around);
    return { passed: around.latest > (checkedAt ?? at) ? around.latest : null, next: around.next };
  };
}

/** The rules' next checks, and the jobs that may have passed a deadline. */
async function outlookOf(tx: Transaction, pacer: Pacer, workspaceId: string, rules: DueRule[], at: number) {
  const named = rules.flatMap(({ jobId }) => jobId ?? []);
  const covered = await tx
    .select({ jobId: jobs.id, zone: jobZone })
    .from(jobs)
    .where(and(liveJobsOf(workspaceId), named.length === rules.length ? amongIds(jobs.id, named) : undefined));
  const zoneOf = new Map(covered.map(({ jobId, zone }) => [jobId, zone]));
  const allZones = [...new Set(zoneOf.values())];
  const around = deadlinesAround(at);
  /** Zones, and the ids of single jobs. */
  const passedIn = new Set<string>();
  const marks: { id: string; checkAt: number; checkedAt: number }[] = [];
  for (const rule of rules) {
    const zones = rule.jobId === null ? allZones : [zoneOf.get(rule.jobId) ?? []].flat();
    const nexts = await pacer.map(zones, (zone) => {
      const { passed, next } = around(rule, zone);
      if (passed !== null) passedIn.add(rule.jobId ?? zone);
      return next;
    });
    marks.push({ id: rule.id, checkAt: Math.min(at + DAY, ...nexts), checkedAt: at });
  }
  return { marks, passed: covered.filter(({ jobId, zone }) => passedIn.has(jobId) || passedIn.has(zone)) };
}

/** The deadlines that the jobs have passed, for as many of the jobs as it takes to find `most`. */
function* passedBy(candidates: (WatchedJob | undefined)[], rules: DueRule[], at: number, most: number) {
  const rulesOf = coveringRules(rules);
  const around = deadlinesAround(at);
  const passed: { rule: DueRule; job: WatchedJob; deadline: number }[] = [];
  let checked = 0;
  for (const job of candidates) {
    if (passed.length >= most) break;
    checked++;
    if (!job) continue;
    for (const rule of rulesOf(job.id)) {
      const deadline = around(rule, job.timezone).passed;
      if (deadline !== null) passed.push({ rule, job, deadline });
      yield;
    }
  }
  return { passed, checked };
}

function checkJobs(app: DeliveryApp, workspaceId: string, now: number): Piece {
  const own = eq(notifiers.workspaceId, workspaceId);

  /** Checks the first few of the jobs, and returns the others. */
  async function checkSome(tx: Transaction, jobIds: string[], rules: DueRule[], at: number, most: number) {
    const pacer = createPacer(app.meter, workspaceId, tx);
    const page = jobIds.slice(0, JOBS_IN_PIECE);
    const found = await jobsWhere(tx, workspaceId, and(isNull(jobs.deletedAt), amongIds(jobs.id, page)));
    const byId = new Map(found.map((job) => [job.id, job]));
    const { passed, checked } = await pacer.run(
      passedBy(
        page.map((id) => byId.get(id)),
        rules,
        at,
        most,
      ),
    );
    const asked = passed.map(({ job, deadline }) => ({ jobId: job.id, deadline }));
    const deadlineRuns = await deadlineRunsOf(tx, workspaceId, asked);
    const missed = await pacer.map(passed.entries(), ([index, { rule, job, deadline }]) => {
      const runs = deadlineRuns[index];
      const late = runs && missedDeadline(rule, job, deadline, runs);
      return late ? [{ jobId: job.id, occurrence: late }] : [];
    });
    const items = mergeLate(missed.flat()).map((item, index, all) => ({
      ...item,
      joined: all[index - 1]?.jobId === item.jobId,
    }));
    const { left } = items.length > 0 ? await notifySome(app, tx, workspaceId, items) : { left: [] };
    return [...new Set(left.map(({ jobId }) => jobId)), ...jobIds.slice(checked)];
  }

  return async function piece(tx, most) {
    await lockNotifier(tx, workspaceId);
    const pacer = createPacer(app.meter, workspaceId, tx);
    const [begun] = await tx.select().from(notifiers).where(own);
    const at = begun?.checkingAt ?? now;
    const rules = await dueRules(tx, workspaceId, at);
    const outlook = begun?.uncheckedJobs ? undefined : await outlookOf(tx, pacer, workspaceId, rules, at);
    const toCheck = outlook?.passed.length
      ? inCausalOrder(await loadDependencies(tx, workspaceId), outlook.passed).map(({ jobId }) => jobId)
      : (begun?.uncheckedJobs ?? []);
    const left = toCheck.length > 0 ? await checkSome(tx, toCheck, rules, at, most) : [];
    if (left.length > 0) {
      await tx.update(notifiers).set({ checkingAt: at, uncheckedJobs: left }).where(own);
      return { rest: piece };
    }
    const { marks } = outlook ?? (await outlookOf(tx, pacer, workspaceId, rules, at));
    await tx.execute(sql`
      update notification_rules rule set check_at = mark.check_at, checked_at = mark.checked_at
      from (${selectRows(notificationRules, marks)}) mark where rule.workspace_id = ${workspaceId} and rule.id = mark.id`);
    if (!outlook) await tx.update(notifiers).set({ checkingAt: null, uncheckedJobs: null }).where(own);
    return {};
  };
}

export function checkDeadlines(app: DeliveryApp, loop: WorkspaceLoop, now: number) {
  const { workspaceId, checkAt } = notificationRules;
  const firstChecks = () =>
    app.database.db
      .select({ workspaceId, at: min(checkAt) })
      .from(notificationRules)
      .where(isNotNull(checkAt))
      .groupBy(workspaceId);
  return serveWhatIsDue(app, loop, now, firstChecks, (id) => checkJobs(app, id, now));
}
