import { alertStates, incidentEntries, incidents, occurrences, type Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { insertRows, selectRows } from '../../runs/commit/table-sql';
import { type AlertState, isUnsettled } from '../decide/alert-state';
import { summaryOf } from '../decide/incidents';
import type { Occurrence, TimelineEntry } from '../decide/types';
import { ALERT_STATE, OCCURRENCE } from '../shapes';

type AlertStatesByJob = Map<string, readonly AlertState[]>;

/** What a batch of decisions changed, apart from its records. */
export interface Changes {
  before: AlertStatesByJob;
  after: AlertStatesByJob;
  entries: (TimelineEntry & { jobId: string })[];
  /** For backtests. */
  history: { jobId: string; occurrence: Occurrence }[];
}

const keyOf = ({ ruleId, subject }: AlertState) => `${ruleId} ${subject}`;

function alertStateRows(workspaceId: string, { before, after }: Changes, now: number) {
  const changed: (typeof alertStates.$inferSelect)[] = [];
  const removed: Partial<typeof alertStates.$inferSelect>[] = [];
  for (const [jobId, current] of after) {
    const old = new Set(before.get(jobId));
    for (const alertState of current) {
      const { ruleId, subject, wakeAt } = alertState;
      if (!old.has(alertState))
        changed.push({
          workspaceId,
          jobId,
          ruleId,
          subject,
          wakeAt,
          unsettled: isUnsettled(alertState),
          updatedAt: now,
          memory: ALERT_STATE.encode(alertState),
        });
    }
    const kept = new Set(current.map(keyOf));
    for (const alertState of old)
      if (!kept.has(keyOf(alertState))) removed.push({ jobId, ruleId: alertState.ruleId, subject: alertState.subject });
  }
  return { changed, removed };
}

function incidentRows(workspaceId: string, entries: Changes['entries'], now: number) {
  const latest = new Map(entries.map((entry) => [entry.incident.id, entry]));
  return [...latest.values()].map(({ jobId, rule, subject, incident, kind }): typeof incidents.$inferSelect => ({
    workspaceId,
    id: incident.id,
    jobId,
    ruleId: rule.id,
    ruleName: rule.name,
    subject,
    type: rule.type,
    runId: incident.cause.run?.id ?? null,
    task: incident.cause.fault?.task ?? null,
    summary: summaryOf(incident.cause),
    failureCount: incident.failureCount,
    flapping: incident.flapping,
    openedAt: incident.openedAt,
    closedAt: kind === 'CLOSED' ? now : null,
  }));
}

/** Writes the changes in one statement, whatever their number. Returns the earliest `wakeAt` that it wrote. */
export async function store(tx: Transaction, workspaceId: string, changes: Changes, now: number): Promise<number> {
  const { changed, removed } = alertStateRows(workspaceId, changes, now);
  const { entries, history } = changes;
  if (changed.length + removed.length + history.length === 0) return Infinity;
  const lines = entries.map(({ incident, kind, text, runId, by }) => {
    return { workspaceId, incidentId: incident.id, id: v7(), at: now, kind, text, runId, by };
  });
  const past = history.map(({ jobId, occurrence }) => ({
    workspaceId,
    id: v7(),
    jobId,
    at: now,
    data: OCCURRENCE.encode(occurrence),
  }));
  await tx.execute(sql`
    with removed as (
      delete from ${alertStates} t using (${selectRows(alertStates, removed)}) gone
      where t.workspace_id = ${workspaceId} and t.job_id = gone.job_id and t.rule_id = gone.rule_id and t.subject = gone.subject
    ), changed as (
      ${insertRows(alertStates, changed)}
      on conflict (workspace_id, job_id, rule_id, subject) do update set
        unsettled = excluded.unsettled, wake_at = excluded.wake_at, updated_at = excluded.updated_at, memory = excluded.memory
    ), shown as (
      ${insertRows(incidents, incidentRows(workspaceId, entries, now))}
      on conflict (workspace_id, id) do update set
        run_id = excluded.run_id, task = excluded.task, summary = excluded.summary,
        failure_count = excluded.failure_count, closed_at = excluded.closed_at
    ), lines as (
      ${insertRows(incidentEntries, lines)}
    )
    ${insertRows(occurrences, past)}`);
  return changed.reduce((earliest, { wakeAt }) => Math.min(earliest, wakeAt ?? Infinity), Infinity);
}
