import { amongIds, jobs, notificationRules, runs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull, lte, type SQL, sql } from 'drizzle-orm';
import { DAY } from '../../definition/duration';
import { selectRows } from '../../runs/commit/table-sql';
import { LATEST, latestRunId } from '../../runs/health';
import { type DeadlineRuns, deadlinesOf, mergeLate, missedDeadline } from '../decide/deadline';
import { ruleCovers } from '../decide/rule';
import type { DeliveryApp } from '../delivery/feature';
import { forEachWorkspace, nextTick } from './each-workspace';
import { jobsWhere, lockNotifier, runFactColumns } from './load';
import { notify } from './notify';

export const DEADLINES = 'deadlines';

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

async function checkWorkspace(app: DeliveryApp, tx: Transaction, workspaceId: string, now: number) {
  await lockNotifier(tx, workspaceId);
  const rules = await tx
    .select()
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspaceId), lte(notificationRules.checkAt, now)));
  if (rules.length === 0) return {};
  const named = rules.flatMap(({ jobId }) => jobId ?? []);
  const covered = await jobsWhere(
    tx,
    workspaceId,
    and(isNull(jobs.deletedAt), named.length === rules.length ? amongIds(jobs.id, named) : undefined),
  );

  const checks = rules.map((rule) => {
    const own = covered.filter((job) => ruleCovers(rule, job.id));
    const zones = [...new Set(own.map(({ timezone }) => timezone))].map(
      (zone) => [zone, deadlinesOf(rule.dueBy ?? '', zone)] as const,
    );
    const latest = new Map(zones.map(([zone, deadlines]) => [zone, deadlines.latest(now) ?? 0]));
    const passed = own
      .map((job) => ({ rule, job, deadline: latest.get(job.timezone) ?? 0 }))
      .filter(({ deadline }) => deadline > (rule.checkedAt ?? now));
    return {
      id: rule.id,
      passed,
      checkAt: Math.min(now + DAY, ...zones.map(([, deadlines]) => deadlines.next(now) ?? Infinity)),
    };
  });
  const marks = checks.map(({ id, checkAt }) => ({ id, checkAt, checkedAt: now }));
  await tx.execute(sql`
    update notification_rules rule set check_at = mark.check_at, checked_at = mark.checked_at
    from (${selectRows(notificationRules, marks)}) mark where rule.workspace_id = ${workspaceId} and rule.id = mark.id`);

  const passed = checks.flatMap((check) => check.passed);
  if (passed.length === 0) return {};
  const deadlineRuns = await deadlineRunsOf(
    tx,
    workspaceId,
    passed.map(({ job, deadline }) => ({ jobId: job.id, deadline })),
  );
  const items = passed.flatMap(({ rule, job, deadline }, index) => {
    const own = deadlineRuns[index];
    const late = own && missedDeadline(rule, job, deadline, own);
    return late ? [{ jobId: job.id, occurrence: late }] : [];
  });
  if (items.length > 0) await notify(app, tx, workspaceId, mergeLate(items));
  return {};
}

export async function checkDeadlines(app: DeliveryApp, now: number): Promise<number | null> {
  const earliest = (condition: SQL) =>
    app.database.db
      .select({ workspaceId: notificationRules.workspaceId, checkAt: notificationRules.checkAt })
      .from(notificationRules)
      .where(condition)
      .orderBy(notificationRules.checkAt);
  const due = await earliest(lte(notificationRules.checkAt, now));
  const workspaceIds = due.map(({ workspaceId }) => workspaceId);
  const { failed } = await forEachWorkspace(app, 'checking deadlines', workspaceIds, (tx, id) =>
    checkWorkspace(app, tx, id, now),
  );
  const [next] = await earliest(isNotNull(notificationRules.checkAt)).limit(1);
  return nextTick(app, next?.checkAt, failed);
}
