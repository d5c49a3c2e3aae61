import { alertStates, incidentEntries, incidents, occurrences, type Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { insertRows, selectRows } from '../../runs/commit/table-sql';
import type { Pieces } from '../../runtime/meter/pacer';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';
import { type AlertState, isUnsettled } from '../decide/alert-state';
import { summaryOf } from '../decide/incidents';
import type { Occurrence, TimelineEntry } from '../decide/types';
import { ALERT_STATE, OCCURRENCE } from '../shapes';

type AlertStatesByJob = Map<string, readonly AlertState[]>;

/** What a batch of decisions changed, apart from its records. */
export interface Changes {
  /** Of the jobs that were decided on. */
  before: AlertStatesByJob;
  after: AlertStatesByJob;
  entries: (TimelineEntry & { jobId: string })[];
  /** For backtests. */
  history: { jobId: string; occurrence: Occurrence }[];
}

const keyOf = ({ ruleId, subject }: AlertState) => `${ruleId} ${subject}`;

type Rows = {
  changed?: typeof alertStates.$inferSelect;
  removed?: Partial<typeof alertStates.$inferSelect>;
  shown?: typeof incidents.$inferSelect;
  line?: typeof incidentEntries.$inferSelect;
  past?: typeof occurrences.$inferSelect;
};
/** One row, of one of the tables. */
type Write = Rows & { bytes: number };

const PART_BYTES = 400;

function* alertStateRows(workspaceId: string, { before, after }: Changes, now: number): Pieces<Write[]> {
  const writes: Write[] = [];
  for (const [jobId, earlier] of before) {
    const current = after.get(jobId) ?? [];
    if (current === earlier) continue;
    const old = new Set(earlier);
    for (const alertState of current) {
      if (old.has(alertState)) continue;
      const { ruleId, subject, wakeAt, routes, incident } = alertState;
      const memory = ALERT_STATE.encode(alertState);
      writes.push({
        changed: {
          workspaceId,
          jobId,
          ruleId,
          subject,
          wakeAt,
          unsettled: isUnsettled(alertState),
          updatedAt: now,
          memory,
        },
        bytes: PART_BYTES * (2 + Object.keys(routes).length + (incident?.announcements.length ?? 0)),
      });
      yield;
    }
    const kept = new Set(current.map(keyOf));
    for (const { ruleId, subject } of earlier.filter((alertState) => !kept.has(keyOf(alertState))))
      writes.push({ removed: { jobId, ruleId, subject }, bytes: PART_BYTES });
  }
  return writes;
}

const incidentRow = (
  workspaceId: string,
  { jobId, rule, subject, incident, kind }: Changes['entries'][number],
  now: number,
): typeof incidents.$inferSelect => ({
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
});

async function write(tx: Transaction, workspaceId: string, writes: Write[]) {
  const rowsOf = <K extends keyof Rows>(key: K) => writes.map((one) => one[key]).filter((row) => row !== undefined);
  await tx.execute(sql`
    with removed as (
      delete from ${alertStates} t using (${selectRows(alertStates, rowsOf('removed'))}) gone
      where t.workspace_id = ${workspaceId} and t.job_id = gone.job_id and t.rule_id = gone.rule_id and t.subject = gone.subject
    ), changed as (
      ${insertRows(alertStates, rowsOf('changed'))}
      on conflict (workspace_id, job_id, rule_id, subject) do update set
        unsettled = excluded.unsettled, wake_at = excluded.wake_at, updated_at = excluded.updated_at, memory = excluded.memory
    ), shown as (
      ${insertRows(incidents, rowsOf('shown'))}
      on conflict (workspace_id, id) do update set
        run_id = excluded.run_id, task = excluded.task, summary = excluded.summary,
        failure_count = excluded.failure_count, closed_at = excluded.closed_at
    ), lines as (
      ${insertRows(incidentEntries, rowsOf('line'))}
    )
    ${insertRows(occurrences, rowsOf('past'))}`);
}

/** Writes the changes, in one statement unless they are large. Returns the earliest `wakeAt` that it wrote. */
export async function store(
  { meter }: Pick<Runtime, 'meter'>,
  tx: Transaction,
  workspaceId: string,
  changes: Changes,
  now: number,
): Promise<number> {
  const pacer = createPacer(meter, workspaceId, tx);
  const writes = await pacer.run(alertStateRows(workspaceId, changes, now));
  await pacer.map(new Map(changes.entries.map((entry) => [entry.incident.id, entry])).values(), (entry) => {
    const shown = incidentRow(workspaceId, entry, now);
    writes.push({ shown, bytes: PART_BYTES + shown.summary.length });
  });
  await pacer.map(changes.entries, ({ incident, kind, text, runId, by }) => {
    const line = { workspaceId, incidentId: incident.id, id: v7(), at: now, kind, text, runId, by };
    writes.push({ line, bytes: PART_BYTES + text.length });
  });
  await pacer.map(changes.history, ({ jobId, occurrence }) => {
    const past = { workspaceId, id: v7(), jobId, at: now, data: OCCURRENCE.encode(occurrence) };
    writes.push({ past, bytes: PART_BYTES * (1 + (occurrence.type === 'run' ? occurrence.notices.length : 0)) });
  });
  await pacer.inChunks(
    writes,
    ({ bytes }) => bytes,
    (chunk) => write(tx, workspaceId, chunk),
  );
  meter.charge(workspaceId, { rowsWritten: writes.length });
  return writes.reduce((earliest, { changed }) => Math.min(earliest, changed?.wakeAt ?? Infinity), Infinity);
}
