import { alertStates, incidents, jobs, notificationRules, runs, type Transaction } from '@belfry/db';
import { and, eq, isNotNull, isNull, ne, or, sql } from 'drizzle-orm';
import { createPacer } from '../../runtime/meter/pacer';
import { STAYED_UP } from '../decide/rule';
import { inCausalOrder } from '../decide/snapshot';
import type { JobOccurrence } from '../decide/types';
import type { DeliveryApp } from '../delivery/feature';
import { type Findings, nextTick, type Piece, type WorkspaceLoop } from './each-workspace';
import { findExpectedLate, findOverlong, stillUnfinished } from './late-runs';
import { loadDependencies, lockNotifier, runFactColumns } from './load';
import { notifySome } from './notify';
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

/** Decides on what was found, in as many pieces as it takes. */
function report(app: DeliveryApp, workspaceId: string, found: JobOccurrence[], next: number): Piece {
  return async (tx, most) => {
    await lockNotifier(tx, workspaceId);
    const items = await stillUnfinished(tx, workspaceId, found.slice(0, most));
    const { left } = items.length > 0 ? await notifySome(app, tx, workspaceId, items) : { left: [] };
    const others = [...left, ...found.slice(most)];
    return others.length > 0 ? { rest: report(app, workspaceId, others, next) } : { next };
  };
}

async function surveyWorkspace(app: DeliveryApp, tx: Transaction, workspaceId: string, now: number, most: number) {
  // One survey of a workspace at a time, so that older findings never overwrite newer ones. This lock does not block
  // the notifier.
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${`survey ${workspaceId}`}, 0))`);
  const pacer = createPacer(app.meter, workspaceId, tx);
  const { id, jobId, type, enabled, dueBy, warnEarly, longerThan, waitingFor } = notificationRules;
  const rules = await tx
    .select({ id, jobId, type, enabled, dueBy, warnEarly, longerThan, waitingFor })
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspaceId), or(eq(notificationRules.type, 'BUSY'), watchesRuns)));
  const [waits, long, expected, restarts] = await Promise.all([
    findWaits(tx, pacer, workspaceId, rules, now),
    findOverlong(tx, pacer, workspaceId, rules, now),
    findExpectedLate(app, tx, pacer, workspaceId, rules, now),
    findRestarts(tx, workspaceId, now),
  ]);
  const first = [waits, long, restarts]
    .flatMap(({ later }) => later)
    .reduce((a, b) => (b > now && b < a ? b : a), Infinity);
  const next = Math.max(first, now + REST_MS);
  const items = [...restarts.items, ...long.items, ...expected, ...waits.items];
  if (items.length === 0) return { next };
  const ordered = items.length > most ? inCausalOrder(await loadDependencies(tx, workspaceId), items) : items;
  return report(app, workspaceId, ordered, next)(tx, most);
}

export async function survey(app: DeliveryApp, loop: WorkspaceLoop, now: number): Promise<number | null> {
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
  const { next, failed } = await loop.serve(ids, (id) => (tx, most) => surveyWorkspace(app, tx, id, now, most));
  // Survey again within the shortest limit of any rule, so that a run which starts now is seen before it passes that
  // limit.
  const soon = shortest?.limit && shortest.limit < SURVEY_MS ? now + shortest.limit : Infinity;
  return nextTick(app, Math.max(Math.min(next, soon), now + REST_MS), failed);
}
