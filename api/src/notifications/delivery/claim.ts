import { channels, epochMs, lanes, records, type Transaction } from '@belfry/db';
import { getTableColumns, type SQL, sql } from 'drizzle-orm';
import type { PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import { selectRows } from '../../runs/commit/table-sql';
import { createPacer } from '../../runtime/meter/pacer';
import type { Runtime } from '../../runtime/runtime';
import { RECORD_CONTENT } from '../shapes';
import { type LaneLimits, mayDigest, opensAt, plan } from './pacing';
import { LEASE } from './retry';
import type { RecordRow } from './types';

/** The records of one workspace that go to one address. */
export interface OutboxLane {
  workspaceId: string;
  address: string;
  medium: NonNullable<RecordRow['medium']>;
}

export const keyOf = ({ workspaceId, address }: Pick<RecordRow, 'workspaceId' | 'address'>) =>
  `${workspaceId} ${address}`;

/** Each once. */
export function lanesOf(rows: Pick<RecordRow, 'workspaceId' | 'address' | 'medium'>[]): OutboxLane[] {
  const found = new Map<string, OutboxLane>();
  for (const { workspaceId, address, medium } of rows)
    if (address && medium) found.set(keyOf({ workspaceId, address }), { workspaceId, address, medium });
  return [...found.values()];
}

export interface ClaimRequest extends OutboxLane {
  limits: LaneLimits;
  slots: number;
}

const LARGEST_DIGEST = 5000;
/** A claim ends with the lane that takes it past so many records. */
const CLAIMED_AT_ONCE = 500;
/** A generous guess at a leased record with its content. */
const RECORD_BYTES = 1500;

/** For each lane that has something pending, when its first record is due. It steps through the index, a lane at a time. */
export function pendingLanes(db: PostgresJsDatabase) {
  const first = (condition: SQL) => sql`(
    select workspace_id, address, medium, due_at from records
    where due_at is not null and ${condition} order by workspace_id, address, due_at limit 1)`;
  return db.execute<Pick<OutboxLane, keyof OutboxLane> & { dueAt: number }>(sql`
    with recursive lane as (
      ${first(sql`true`)}
      union all
      select next.* from lane, lateral ${first(sql`(workspace_id, address) > (lane.workspace_id, lane.address)`)} next
    )
    select workspace_id as "workspaceId", address, medium, ${epochMs('due_at')} as "dueAt" from lane`);
}

/**
 * Locks each lane's due records. One whose incident has an earlier record pending at that address is skipped, to keep
 * their order. `busy` are those that this server is still sending, even if their lease has run out.
 */
const dueRecords = (tx: Transaction, wanted: (OutboxLane & { most: number })[], busy: string[], now: number) =>
  tx.execute<{ workspaceId: string; address: string; id: string; createdAt: number }>(sql`
    select lane.workspace_id as "workspaceId", lane.address, id, ${epochMs('created_at')} as "createdAt"
    from unnest(
      ${sql.param(wanted.map((lane) => lane.workspaceId))}::uuid[],
      ${sql.param(wanted.map((lane) => lane.address))}::text[],
      ${sql.param(wanted.map((lane) => lane.most))}::int[]
    ) as lane (workspace_id, address, most),
    lateral (
      select id, created_at from records r
      where workspace_id = lane.workspace_id and address = lane.address and due_at <= ${sql.param(now, records.dueAt)}
        and id <> all(${sql.param(busy)}::uuid[])
        and (incident_id is null or id = (
          select id from records
          where workspace_id = r.workspace_id and incident_id = r.incident_id and address = r.address and due_at is not null
          order by id limit 1))
      order by due_at, id limit lane.most for update skip locked
    ) due
    order by id`);

const { message: _, ...claimedColumns } = getTableColumns(records);

const lease = (tx: Transaction, taken: { workspaceId: string; id: string }[], now: number) =>
  tx
    .update(records)
    .set({ dueAt: now + LEASE, deliveryAttempts: sql`${records.deliveryAttempts} + 1` })
    .where(
      sql`(${records.workspaceId}, ${records.id}) in (select workspace_id, id from (${selectRows(records, taken)}) taken)`,
    )
    .returning({
      ...claimedColumns,
      channel: sql<{ sealedConfig: string; type: string; gone: boolean } | null>`(
        select json_build_object('sealedConfig', c.sealed_config, 'type', c.type, 'gone', c.gone)
        from ${channels} c where c.workspace_id = records.workspace_id and c.id = records.channel_id)`,
      /** For an acknowledgement or recovery, the sealed configs with which its alert was opened. */
      alertConfigs: sql<string[]>`array(
        select distinct page.sealed_config from ${records} page
        where records.kind in ('ACKNOWLEDGEMENT', 'RECOVERY') and page.workspace_id = records.workspace_id
          and page.incident_id = records.incident_id and page.address = records.address and page.sealed_config is not null)`,
    });

/** In a digest, only the first has its `content`. */
export type Claimed = Awaited<ReturnType<typeof lease>>[number] & { only: string[] | undefined };

/**
 * Leases what one workspace may send now. Returns the messages, the lanes that have more, those that did not fit in this
 * claim, and when any of them next needs a look.
 */
export function claim(
  { database: { db }, meter }: Pick<Runtime, 'database' | 'meter'>,
  workspaceId: string,
  requests: ClaimRequest[],
  busy: string[],
  now: number,
) {
  const keys = selectRows(
    lanes,
    requests.map(({ workspaceId, address }) => ({ workspaceId, address })),
  );
  return db.transaction(async (tx) => {
    const locked = await tx
      .insert(lanes)
      .select(sql`select workspace_id, address, '[]', '[]', null, null from (${keys}) lane order by 1, 2`)
      .onConflictDoUpdate({ target: [lanes.workspaceId, lanes.address], set: { address: sql`excluded.address` } })
      .returning();
    const paces = new Map(locked.map((row) => [keyOf(row), row]));
    const instants: (number | null)[] = [];
    const postponed: ClaimRequest[] = [];
    let room = CLAIMED_AT_ONCE;
    const open = requests.flatMap((request) => {
      const pace = paces.get(keyOf(request));
      if (!pace) return [];
      const opens = opensAt(pace, request.limits);
      if (opens > now) instants.push(opens);
      else if (room <= 0) postponed.push(request);
      if (opens > now || room <= 0) return [];
      const most = mayDigest(pace, request.limits, request.slots, now) ? LARGEST_DIGEST : request.slots + 1;
      room -= most;
      return { ...request, pace, most, due: [] as { workspaceId: string; id: string; createdAt: number }[] };
    });
    const byKey = new Map(open.map((lane) => [keyOf(lane), lane]));
    if (open.length > 0) for (const row of await dueRecords(tx, open, busy, now)) byKey.get(keyOf(row))?.due.push(row);

    const plans = open
      .filter(({ due }) => due.length > 0)
      .map((lane) => ({ lane, ...plan(lane.pace, lane.limits, lane.due, lane.slots, now) }));
    const taken = plans.flatMap(({ messages }) => messages.flat()).map(({ workspaceId, id }) => ({ workspaceId, id }));
    const paced = plans
      .filter(({ lane }) => lane.limits.rates || !lane.limits.takesEveryMessage)
      .map(({ lane, pace }) => ({ ...lane.pace, ...pace }));
    const firsts = new Set(plans.flatMap(({ messages }) => messages.map(([first]) => first?.id)));
    const rows = new Map<string, Claimed>();
    const pacer = createPacer(meter, workspaceId, tx);
    await pacer.inChunks(
      taken,
      () => RECORD_BYTES,
      async (chunk) =>
        pacer.map(await lease(tx, chunk, now), (row) => {
          const only = row.content ? RECORD_CONTENT.decode(row.content).only : undefined;
          rows.set(row.id, { ...row, only, content: firsts.has(row.id) ? row.content : null });
        }),
    );
    meter.charge(workspaceId, { rowsWritten: taken.length + requests.length });
    if (paced.length > 0)
      await tx.execute(sql`
        update lanes set tried = new.tried, told = new.told, digest_at = new.digest_at from (${selectRows(lanes, paced)}) new
        where lanes.workspace_id = new.workspace_id and lanes.address = new.address`);
    const [later] = await tx.execute<{ at: number | null }>(sql`
      select ${epochMs('min(due_at)')} as at from (
        select (select min(due_at) from records
          where workspace_id = lane.workspace_id and address = lane.address and due_at > ${sql.param(now, records.dueAt)}) as due_at
        from (${keys}) lane) soonest`);

    return {
      postponed,
      messages: plans.flatMap(({ messages }) => messages.map((due) => due.flatMap(({ id }) => rows.get(id) ?? []))),
      unfinished: new Set(
        plans.filter(({ lane, messages }) => lane.due.length > messages.length).map(({ lane }) => keyOf(lane)),
      ),
      next: Math.min(...[...instants, later?.at, ...plans.map(({ next }) => next)].map((at) => at ?? Infinity)),
    };
  });
}
