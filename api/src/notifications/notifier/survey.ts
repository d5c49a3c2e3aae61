import { alertStates, incidents, jobs, notificationRules, runs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull, ne, or, sql } from 'drizzle-orm';
import { mergeLate } from '../decide/deadline';
import { STAYED_UP } from '../decide/rule';
import type { DeliveryApp } from '../delivery/feature';
import { type Findings, forEachWorkspace, nextTick } from './each-workspace';
import { findExpectedLate, findOverlong, stillUnfinished } from './late-runs';
import { lockNotifier, runFactColumns } from './load';
import { notify } from './notify';
import { findWaits } from './waits';

// The survey polls for what no event reports: a run that has waited or run for too long, and a continuous job that is
// up again.

export const SURVEY = 'survey';
export const SURVEY_MS = 15_000;

/** The least time between two surveys. */
const REST_MS = 1000;

const isDown = and(isNull(incidents.closedAt), eq(incidents.type, 'ABNORMAL'), eq(jobs.continuous, true));
const itsJob = and(eq(jobs.workspaceId, incidents.workspaceId), eq(jobs.id, incidents.jobId));

async function findRestarts(tx: Transaction, workspaceId: string, now: number): Promise<Findings> {
  const rows = await tx
    .select({ jobId: runs.jobId, startedAt: runs.startedAt, run: runFactColumns })
    .from(incidents)
    .innerJoin(jobs, itsJob)
    .innerJoin(
      runs,
      and(
        eq(runs.workspaceId, workspaceId),
        eq(runs.jobId, jobs.id),
        isNull(runs.endedAt),
        ne(runs.id, incidents.runId),
      ),
    )
    .where(and(eq(incidents.workspaceId, workspaceId), isDown, eq(runs.state, 'RUNNING')));
  const upAt = ({ startedAt }: (typeof rows)[number]) => (startedAt ?? now) + STAYED_UP;
  return {
    items: rows
      .filter((row) => upAt(row) <= now)
      .map(({ jobId, run }) => ({ jobId, occurrence: { type: 'stayedUp', run } })),
    later: rows.map(upAt),
  };
}

const watchesRuns = or(isNotNull(notificationRules.longerThan), eq(notificationRules.warnEarly, true));

async function surveyWorkspace(app: DeliveryApp, tx: Transaction, workspaceId: string, now: number) {
  // One survey of a workspace at a time, so that older findings never overwrite newer ones. This lock does not block
  // the notifier.
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${`survey ${workspaceId}`}, 0))`);
  const rules = await tx
    .select()
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspaceId), or(eq(notificationRules.type, 'BUSY'), watchesRuns)));
  const [waits, long, expected, restarts] = await Promise.all([
    findWaits(tx, workspaceId, rules, now),
    findOverlong(tx, workspaceId, rules, now),
    findExpectedLate(app, tx, workspaceId, rules, now),
    findRestarts(tx, workspaceId, now),
  ]);
  const next = [waits, long, restarts]
    .flatMap(({ later }) => later)
    .reduce((a, b) => (b > now && b < a ? b : a), Infinity);
  const late = mergeLate([...long.items, ...expected]);
  if (waits.items.length + late.length + restarts.items.length === 0) return { next };
  await lockNotifier(tx, workspaceId);
  const items = [...restarts.items, ...(await stillUnfinished(tx, workspaceId, late)), ...waits.items];
  await notify(app, tx, workspaceId, items);
  return { next };
}

export async function survey(app: DeliveryApp, now: number): Promise<number | null> {
  const { db } = app.database;
  const [candidates, [shortest]] = await Promise.all([
    db.execute<{ id: string }>(sql`
      select id from workspaces w where
        exists (select from runs where workspace_id = w.id and state = 'QUEUED')
        or exists (select from tasks where workspace_id = w.id and rank is not null)
        or exists (select from notification_rules where workspace_id = w.id and enabled and type = 'UNCOMPLETED' and ${watchesRuns})
        or exists (select from jobs join incidents on ${itsJob} where jobs.workspace_id = w.id and jobs.deleted_at is null and ${isDown})
        or exists (
          select from notification_rules r join ${alertStates} t on t.workspace_id = r.workspace_id and t.rule_id = r.id
          where r.workspace_id = w.id and r.type = 'BUSY' and t.unsettled)`),
    db
      .select({ limit: sql<number | null>`min(least(waiting_for, longer_than))::float8` })
      .from(notificationRules)
      .where(sql`enabled and type in ('BUSY', 'UNCOMPLETED')`),
  ]);
  const ids = candidates.map(({ id }) => id);
  const { next, failed } = await forEachWorkspace(app, 'noticing late and waiting runs', ids, (tx, id) =>
    surveyWorkspace(app, tx, id, now),
  );
  // Survey again within the shortest limit of any rule, so that a run which starts now is seen before it passes that
  // limit.
  const soon = shortest?.limit && shortest.limit < SURVEY_MS ? now + shortest.limit : Infinity;
  return nextTick(app, Math.max(Math.min(next, soon), now + REST_MS), failed);
}
