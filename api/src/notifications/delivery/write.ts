import { records, type Transaction } from '@belfry/db';
import { and, eq, getTableColumns, isNotNull, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { insertRows } from '../../runs/commit/table-sql';
import { createPacer } from '../../runtime/meter/pacer';
import type { WorkspacesApp } from '../../workspaces/feature';
import { type Content, cleanFacts, compose, PLAIN, printable } from '../messages/render';
import { chooseText } from '../messages/template';
import { RECORD_CONTENT } from '../shapes';
import { logTails } from './log-tails';
import { GIVE_UP_AFTER } from './retry';
import type { Drop, NewRecord, RecordRow } from './types';

export const recordEvents = (changed: Pick<RecordRow, 'id' | 'medium' | 'status' | 'userId'>[], at: number) =>
  changed.map(({ id, medium, status, userId }) => ({
    kind: 'record' as const,
    at,
    data: medium === 'INBOX' && status === 'SENT' && userId ? { id, inboxOf: userId } : { id },
  }));

function dropReminders(tx: Transaction, workspaceId: string, drops: Drop[]) {
  const dropped = sql`json_to_recordset(${JSON.stringify(drops)}::text::json)
    as dropped ("incidentId" uuid, "actionNames" text[], status text, reason text)`;
  return tx
    .update(records)
    .set({ status: sql`dropped.status`, reason: sql`dropped.reason`, dueAt: null, content: null })
    .from(dropped)
    .where(
      and(
        eq(records.workspaceId, workspaceId),
        isNotNull(records.dueAt),
        eq(records.kind, 'REMINDER'),
        sql`incident_id = "incidentId" and ("actionNames" is null or action_name = any("actionNames"))`,
      ),
    )
    .returning(getTableColumns(records));
}

function rowOf(record: NewRecord, workspaceId: string, content: Content | undefined, now: number): RecordRow {
  const to = typeof record.destination === 'string' ? undefined : record.destination;
  const pending = record.status === 'PENDING';
  const ownTask = (record.facts?.logRunId ?? record.runId) === record.runId;
  return {
    workspaceId,
    id: record.id ?? v7(),
    createdAt: record.createdAt,
    kind: record.kind ?? 'ALERT',
    type: record.type,
    outcome: record.outcome,
    status: record.status,
    reason: record.reason ? printable(record.reason) : null,
    manual: record.manual ?? false,
    ruleId: record.ruleId ?? null,
    ruleName: record.ruleName,
    actionName: record.actionName,
    jobId: record.jobId ?? null,
    jobName: record.jobName,
    runId: record.runId ?? null,
    failedTask: ownTask ? (record.facts?.failedTask ?? null) : null,
    incidentId: record.incidentId ?? null,
    destination: to?.name ?? String(record.destination),
    medium: to?.medium ?? null,
    address: to?.address ?? null,
    channelId: to?.channelId ?? null,
    userId: to?.userId ?? null,
    recipients: to?.recipient ? [to.recipient] : null,
    // Whoever holds the link can acknowledge, and any viewer can read a record.
    message: content ? compose({ ...content, facts: { ...content.facts, acknowledgeUrl: null } }).render(PLAIN) : null,
    content: pending && content ? RECORD_CONTENT.encode(content) : null,
    sealedConfig: null,
    deliveryAttempts: 0,
    dueAt: pending ? now : null,
    giveUpAt: pending ? now + GIVE_UP_AFTER : null,
    sentAt: null,
    readAt: null,
  };
}

/** Its content is about as long as its message. */
const bytesOf = ({ message, reason }: RecordRow) => 1000 + 2 * (message?.length ?? 0) + (reason?.length ?? 0);

/** Returns the new rows, and the reminders that were dropped. */
export async function writeRecords(
  app: Pick<WorkspacesApp, 'clock' | 'events' | 'meter' | 'workspaces'>,
  tx: Transaction,
  workspaceId: string,
  added: NewRecord[],
  drops: Drop[],
) {
  const now = app.clock.now();
  const { mask } = await app.workspaces.secrets(workspaceId);
  const logOf = await logTails(
    tx,
    workspaceId,
    added.flatMap(({ facts }) => facts ?? []),
  );

  const pacer = createPacer(app.meter, workspaceId, tx);
  const rows = await pacer.map(added, (record) => {
    const { facts, template, destination } = record;
    const to = typeof destination === 'string' ? undefined : destination;
    if (record.status === 'PENDING' && !(facts && to))
      throw new Error('A PENDING record needs facts and a destination.');
    const content = facts && {
      facts: cleanFacts({ ...facts, log: facts.log ?? logOf(facts) }, mask),
      text: template ? chooseText(template, to?.medium, to?.scheme) : undefined,
      only: record.only,
    };
    return rowOf({ ...record, reason: record.reason && mask(record.reason) }, workspaceId, content, now);
  });

  await pacer.inChunks(rows, bytesOf, (chunk) => tx.execute(insertRows(records, chunk)));
  // One batch can hold both a reminder and the recovery that withdraws it.
  const dropped = drops.length > 0 ? await dropReminders(tx, workspaceId, drops) : [];
  app.meter.charge(workspaceId, { rowsWritten: 2 * (rows.length + dropped.length) });
  await pacer.pause();
  app.events.append(tx, workspaceId, recordEvents([...dropped, ...rows], now));
  return { rows, dropped };
}
