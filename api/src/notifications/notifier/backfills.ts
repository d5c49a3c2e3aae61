import { amongIds, runs, type Transaction } from '@belfry/db';
import { and, eq } from 'drizzle-orm';
import type { LoggedEvent } from '../../events/types';

type RunEvent = LoggedEvent<'run'>;

const isRepair = ({ data: { run, notices } }: RunEvent) =>
  run.state === 'SUCCESS' && notices.some((notice) => notice.type === 'ended' && notice.repaired);

/** For each repair of a backfill's run, whether none of its runs is still failed. Costs nothing where there are none. */
export async function mendedBackfills(tx: Transaction, workspaceId: string, events: RunEvent[]) {
  const repairs = events.filter((event) => event.data.run.backfillId !== null && isRepair(event));
  const ids = repairs.flatMap(({ data }) => data.run.backfillId ?? []);
  if (ids.length === 0) return new Map<RunEvent, boolean>();
  const rows = await tx
    .selectDistinct({ id: runs.backfillId })
    .from(runs)
    .where(and(eq(runs.workspaceId, workspaceId), amongIds(runs.backfillId, ids), eq(runs.result, 'FAILED')));
  const failing = new Set(rows.map(({ id }) => id));
  return new Map(repairs.map((event) => [event, !failing.has(event.data.run.backfillId)]));
}
