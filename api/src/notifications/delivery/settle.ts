import { amongIds, channels, lanes, records, type Transaction } from '@belfry/db';
import { and, eq, isNull, sql } from 'drizzle-orm';
import { selectRows } from '../../runs/commit/table-sql';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';
import { can } from '../channels/catalogue';
import { countDeliveries } from '../notifier/deliveries';
import { RECORD_CONTENT } from '../shapes';
import type { TryResult } from './attempt';
import type { Claimed } from './claim';
import { loadDestinations } from './destinations';
import type { DeliveryApp } from './feature';
import { noteHealth } from './health';
import { GIVE_UP_AFTER, nextTry } from './retry';
import type { NewRecord } from './types';
import { recordEvents, writeRecords } from './write';

const CHANGE_BYTES = 600;

/** How one try ended. */
export interface FinishedTry {
  first: Claimed;
  all: Claimed[];
  result: TryResult;
  at: number;
}

function updatesOf({ first, all, result, at }: FinishedTry) {
  const jitter = Math.random();
  const opensAlert = can(first.medium, 'keepsAlertsOpen') && (first.kind === 'ALERT' || first.kind === 'REMINDER');
  const sealedConfig = opensAlert ? (first.channel?.sealedConfig ?? null) : null;
  return all.map((record) => {
    const base = { ...record, content: first.content, at, reason: result.note ?? null, sentAt: null, dueAt: null };
    if (result.sent) return { ...base, status: 'SENT' as const, sentAt: at, sealedConfig };
    const dueAt = result.permanent ? null : nextTry({ ...record, giveUpAt: record.giveUpAt ?? at }, at, jitter);
    const recipients = result.remaining ?? record.recipients;
    if (dueAt !== null) return { ...base, status: 'PENDING' as const, dueAt, recipients };
    const reason = result.permanent ? result.note : `Gave up after 24 hours. ${result.note}`;
    // A channel's record has recipients of its own only once some of the channel's have got it.
    const partly = record.userId === null && recipients !== null;
    return { ...base, status: 'FAILED' as const, reason, recipients, partly };
  });
}

type RecordUpdate = ReturnType<typeof updatesOf>[number];

/** The last of each group, in the order of their keys, which is the order in which to lock them. */
function latestBy<T>(items: T[], keyOf: (item: T) => string | null) {
  const latest = new Map(items.map((item) => [keyOf(item), item]));
  return [...latest].flatMap(([key, item]) => (key ? { key, item } : [])).sort((a, b) => (a.key < b.key ? -1 : 1));
}

const causesWait = ({ result }: FinishedTry) => result.holdMs || !result.sent;

/** A try that failed while its channel was being mended must not make the new config wait. */
async function madeWithOldConfig(tx: Transaction, workspaceId: string, tries: FinishedTry[]) {
  if (!tries.some(causesWait)) return [];
  const ids = tries.flatMap(({ first }) => first.channelId ?? []);
  // Like `saveChannel`, this locks channels before lanes.
  const current = await tx
    .select({ id: channels.id, sealedConfig: channels.sealedConfig })
    .from(channels)
    .where(and(eq(channels.workspaceId, workspaceId), amongIds(channels.id, ids)))
    .orderBy(channels.id)
    .for('update');
  return tries.filter(({ first }) =>
    current.some(({ id, sealedConfig }) => id === first.channelId && sealedConfig !== first.channel?.sealedConfig),
  );
}

async function paceLanes(tx: Transaction, workspaceId: string, tries: FinishedTry[]) {
  const notable = tries.filter(causesWait);
  for (const { key } of latestBy(notable, ({ first }) => first.address)) {
    const own = notable.filter(({ first }) => first.address === key);
    const holds = own.flatMap(({ result, at }) => (result.holdMs ? at + Math.min(result.holdMs, GIVE_UP_AFTER) : []));
    const failures = own.filter(({ result }) => !result.sent).length;
    await tx
      .update(lanes)
      .set({
        heldUntil:
          holds.length > 0 ? sql`greatest(held_until, ${sql.param(Math.max(...holds), lanes.heldUntil)})` : undefined,
        // Failed tries do not count towards the ten messages that start a storm.
        told: sql`jsonb_path_query_array(told, '$[0 to last - $n]', jsonb_build_object('n', ${failures}::int))`,
      })
      .where(and(eq(lanes.workspaceId, workspaceId), eq(lanes.address, key)));
  }
}

/**
 * The inbox notices that tell admins of failed records. An admin with an unread notice about a destination gets no
 * second one.
 */
async function noticesOf(
  app: Pick<Runtime, 'database' | 'settings'>,
  tx: Transaction,
  workspaceId: string,
  failed: RecordUpdate[],
): Promise<NewRecord[]> {
  const { members, administrators } = await loadDestinations(app, tx, workspaceId);
  const admins = [...members.values()].filter(({ admin }) => admin);
  const unread = await tx
    .select({ userId: records.userId, about: records.actionName })
    .from(records)
    .where(
      and(
        eq(records.workspaceId, workspaceId),
        sql`medium = 'INBOX' and status = 'SENT'`,
        isNull(records.readAt),
        eq(records.kind, 'UNDELIVERED'),
      ),
    );
  return latestBy(failed, ({ destination }) => destination).flatMap(({ key: about, item }) => {
    const { workspace, job, type } = RECORD_CONTENT.decode(item.content).facts;
    const url = `${app.settings.url}/records?w=${workspace}&status=FAILED`;
    const happened = `could not be reported to ${about}`;
    return (admins.length > 0 ? admins : administrators)
      .filter(({ userId }) => !unread.some((notice) => notice.userId === userId && notice.about === about))
      .map(({ reach }) => ({
        createdAt: item.at,
        kind: 'UNDELIVERED',
        type,
        outcome: null,
        status: 'SENT',
        ruleName: item.ruleName,
        actionName: about,
        jobName: job,
        destination: reach.INBOX,
        facts: { workspace, job, type, happened, url, error: item.reason, alarmTime: item.at },
      }));
  });
}

/** Stores how one workspace's tries ended, in one commit. */
export async function settle(app: DeliveryApp, workspaceId: string, tries: FinishedTry[]) {
  const all = (await createPacer(app.meter, workspaceId).map(tries, updatesOf)).flat();
  const delivered = all.filter((update) => update.status !== 'PENDING');

  await app.database.db.transaction(async (tx) => {
    await countDeliveries(app, tx, workspaceId, delivered);
    const outdated = await madeWithOldConfig(tx, workspaceId, tries);
    await paceLanes(
      tx,
      workspaceId,
      tries.filter((tried) => !outdated.includes(tried)),
    );
    const retryAtOnce = new Set(outdated.flatMap((tried) => tried.all.map(({ id }) => id)));
    const changes = all.map(({ id, status, reason, sentAt, recipients, sealedConfig, deliveryAttempts, ...update }) => {
      const dueAt = status === 'PENDING' && retryAtOnce.has(id) ? update.at : update.dueAt;
      return { workspaceId, id, status, reason, dueAt, sentAt, recipients, sealedConfig, deliveryAttempts };
    });
    // A failure is stored only if no other server has claimed the record since. A success is always stored, even if the
    // record was withdrawn during the try.
    const update = (chunk: typeof changes) =>
      tx.execute<{ id: string }>(sql`
      update records r set status = new.status, reason = new.reason, due_at = new.due_at, sent_at = new.sent_at,
        recipients = new.recipients, sealed_config = new.sealed_config,
        content = case when new.status <> 'SENT' then r.content end
      from (${selectRows(records, chunk)}) new
      where r.workspace_id = new.workspace_id and r.id = new.id
        and (new.status = 'SENT' or (r.status = 'PENDING' and r.delivery_attempts = new.delivery_attempts))
      returning r.id`);
    const ids = new Set<string>();
    await createPacer(app.meter, workspaceId, tx).inChunks(
      changes,
      ({ sealedConfig }) => CHANGE_BYTES + (sealedConfig?.length ?? 0),
      async (chunk) => {
        for (const { id } of await update(chunk)) ids.add(id);
      },
    );
    app.meter.charge(workspaceId, { rowsWritten: 2 * ids.size });
    const byChannel = tries.filter(({ first }) =>
      first.alertConfigs.every((config) => config === first.channel?.sealedConfig),
    );
    for (const { key: id, item } of latestBy(byChannel, ({ first }) => first.channelId))
      if (item.first.channel) await noteHealth(tx, { workspaceId, id, ...item.first.channel }, item.result, item.at);
    const stored = all.filter(({ id }) => ids.has(id));
    const failed = stored.filter(({ status }) => status === 'FAILED');
    if (failed.length > 0) await writeRecords(app, tx, workspaceId, await noticesOf(app, tx, workspaceId, failed), []);
    app.events.append(tx, workspaceId, recordEvents(stored, app.clock.now()));
  });
}
