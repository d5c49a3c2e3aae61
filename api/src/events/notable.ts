import { epochMs, type Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import type { Meter } from '../runtime/meter/meter';
import { EVENT_DATA } from './shapes';
import type { EventKind, LoggedEvent } from './types';

/** A page ends with the event that takes it past this size. */
const PAGE_BYTES = 1024 * 1024;

/** A consumer's next events: at most `most`, and fewer if they are large. `more` says whether others may follow. */
export async function notablePage(meter: Meter, tx: Transaction, workspaceId: string, after: number, most: number) {
  const rows = await tx.execute<{ position: number; at: number; kind: EventKind; data: string; bytes: number }>(sql`
    select position::float8, ${epochMs('at')} as at, kind, data, bytes::float8 from (
      select *, sum(octet_length(data)) over (order by position rows unbounded preceding) as bytes from events
      where workspace_id = ${workspaceId} and position > ${after} and notable order by position limit ${most}) page
    where bytes - octet_length(data) < ${PAGE_BYTES} order by page.position`);
  await meter.slice(workspaceId, 'first');
  const events = rows.map(
    ({ position, at, kind, data }) =>
      ({ workspaceId, position, at, kind, data: EVENT_DATA[kind].decode(JSON.parse(data)) }) as LoggedEvent,
  );
  return { events, more: rows.length === most || (rows.at(-1)?.bytes ?? 0) >= PAGE_BYTES };
}
