import { amongIds, type NotificationType, notificationRules, records, type Transaction } from '@belfry/db';
import { and, eq, isNull, or, type SQL, sql } from 'drizzle-orm';
import { DAY } from '../../definition/duration';
import { groupBy } from '../../runtime/by-key';
import { limitExceeded } from '../../runtime/errors';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';
import type { Access } from '../../workspaces/access/access';
import { coveringRules } from '../decide/rule';
import type { RecordRow } from '../delivery/types';
import type { RuleRow } from '../rules/changes';

const RECORDS_SHOWN = 200;
const MOST_READ = 10_000;
const RECORD_BYTES = 1500;

/** A run, or an incident with its latest run. */
export interface Asked {
  jobId: string;
  runId: string | null;
  incidentId: string | null;
  /** When it was over, if it is. */
  endedAt: number | null;
}

const WAITS_FOR: Record<NotificationType, string> = {
  ABNORMAL: 'when a task fails for good or a run times out',
  BLOCKED: 'when a run is held for a person',
  UNCOMPLETED: 'when a run is late',
  BUSY: 'when a run or task waits too long',
  SUCCESS: 'when a run succeeds',
  RERUN: 'when a repaired run succeeds',
  CANCEL: 'when someone cancels a run or pauses the job',
  MODIFIED: 'when someone other than the owner changes the job',
};

/**
 * Why a rule has no record here. Every match leaves one, so the rule either matched nothing or was not active at the
 * time.
 */
function whySilent(
  rule: Pick<RuleRow, 'type' | 'enabled' | 'createdAt' | 'updatedAt'>,
  { endedAt }: Asked,
  now: number,
): string {
  if (endedAt !== null && rule.createdAt > endedAt) return 'The rule did not exist yet.';
  if (!rule.enabled) return 'The rule is switched off.';
  if (endedAt !== null && endedAt < now - 30 * DAY) return 'Records are kept for 30 days, and this is older.';
  const changed = endedAt !== null && rule.updatedAt > endedAt ? ' It has been changed or switched on since.' : '';
  return `It fires ${WAITS_FOR[rule.type]}, and saw no such thing here.${changed}`;
}

function summaryOf(own: RecordRow[], covered: boolean): string {
  const told = new Set(own.filter(({ status }) => status === 'SENT').map(({ destination }) => destination));
  if (told.size > 0) return `Told ${[...told].join(', ')}.`;
  if (own.some(({ status }) => status === 'PENDING')) return 'A message is on its way.';
  return covered || own.length > 0 ? 'Nobody was told.' : 'Nobody was told: no rule covers this job.';
}

/** The rules that sent something come first, and those that had nothing to say last. */
const bearing = (own: RecordRow[]) => Number(own.length > 0) + Number(own.some(({ status }) => status === 'SENT'));

function rulesCovering(tx: Transaction, workspaceId: string, jobIds: string[]) {
  const { id, jobId, name, type, enabled, createdAt, updatedAt } = notificationRules;
  return tx
    .select({ id, jobId, name, type, enabled, createdAt, updatedAt })
    .from(notificationRules)
    .where(and(eq(notificationRules.workspaceId, workspaceId), or(isNull(jobId), amongIds(jobId, jobIds))));
}

export async function explanationsOf(
  { clock, meter }: Pick<Runtime, 'clock' | 'meter'>,
  tx: Transaction,
  asked: readonly Asked[],
  { workspace }: Access,
) {
  const now = clock.now();
  const keys = JSON.stringify(asked.map(({ runId, incidentId }) => ({ run: runId, incident: incidentId })));
  const latest = (condition: SQL) =>
    sql`(select id from records where workspace_id = ${workspace.id} and ${condition} and not manual order by id desc limit ${RECORDS_SHOWN})`;
  const ids = sql`
    select distinct found.id from json_to_recordset(${keys}::text::json) as asked (run uuid, incident uuid),
      lateral (${latest(sql`run_id = asked.run`)} union ${latest(sql`incident_id = asked.incident`)}) found order by 1 limit ${MOST_READ + 1}`;
  const [rules, wanted] = await Promise.all([
    rulesCovering(
      tx,
      workspace.id,
      asked.map(({ jobId }) => jobId),
    ),
    tx.execute<{ id: string }>(ids),
  ]);
  if (wanted.length > MOST_READ)
    throw limitExceeded(`One request explains at most ${MOST_READ} records. Ask about fewer runs or incidents.`);
  const pacer = createPacer(meter, workspace.id, tx);
  const found: RecordRow[] = [];
  await pacer.inChunks(
    wanted.map(({ id }) => id),
    () => RECORD_BYTES,
    async (chunk) => {
      const which = and(eq(records.workspaceId, workspace.id), amongIds(records.id, chunk));
      found.push(...(await tx.select().from(records).where(which).orderBy(records.id)));
    },
  );
  const rulesOf = coveringRules(rules);
  return pacer.map(asked, (one) => {
    const own = found.filter(
      ({ runId, incidentId }) => (runId && runId === one.runId) || (incidentId && incidentId === one.incidentId),
    );
    const covering = rulesOf(one.jobId).sort((a, b) => (a.id < b.id ? -1 : 1));
    const byRule = groupBy(own, ({ ruleId }) => ruleId);
    const current = covering.map((rule) => {
      const records = byRule.get(rule.id) ?? [];
      return { name: rule.name, type: rule.type, records, note: records.length > 0 ? null : whySilent(rule, one, now) };
    });
    const former = own.filter(({ ruleId }) => ruleId && !covering.some(({ id }) => id === ruleId));
    const gone = [...new Map(former.map((record) => [record.ruleId, record])).values()].map(
      ({ ruleId, ruleName, type }) => ({
        name: ruleName,
        type,
        records: former.filter((record) => record.ruleId === ruleId),
        note: 'The rule has since been deleted, or no longer covers the job.',
      }),
    );
    const all = [...current, ...gone].sort((a, b) => bearing(b.records) - bearing(a.records));
    return { summary: summaryOf(own, covering.length > 0), rules: all };
  });
}
