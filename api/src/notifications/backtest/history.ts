import { amongIds, epochMs, occurrences, runs, type Transaction } from '@belfry/db';
import { and, desc, eq, gte, lt, type SQL, sql } from 'drizzle-orm';
import { DAY } from '../../definition/duration';
import { createdBetween } from '../../runs/run-id';
import type { Pacer } from '../../runtime/meter/pacer';
import type { Jumps } from '../../runtime/server-clock';
import type { Access } from '../../workspaces/access/access';
import { OCCURRENCE } from '../shapes';
import type { PastOccurrence, PastRun } from './timeline';

const PAGE = 5000;
/** Of a longer history, only the newest part is replayed. */
const MOST = 300_000;

/** Reads newest first, a page to a transaction. Returns the rows oldest first. */
async function readBack<T extends { id: string }>(
  access: Access,
  page: (tx: Transaction, before: string | undefined) => Promise<T[]>,
) {
  const pages: T[][] = [];
  let last: T | undefined;
  do {
    const rows = await access.read((tx) => page(tx, last?.id));
    pages.push(rows);
    last = rows.length === PAGE ? rows.at(-1) : undefined;
  } while (last && pages.length * PAGE < MOST);
  return { rows: pages.flat().reverse(), cutAt: last };
}

/** What happened to these jobs (default: all) since `from`, or since later if there is too much of it. */
export async function historyOf(access: Access, pacer: Pacer, jobIds: string[] | null, from: number, jumps: Jumps) {
  const workspaceId = access.workspace.id;
  const ofJobs = (column: typeof runs.jobId | typeof occurrences.jobId): SQL | undefined =>
    jobIds?.length === 1 && jobIds[0] ? eq(column, jobIds[0]) : jobIds ? amongIds(column, jobIds) : undefined;
  // A deadline looks back a day.
  const recent = createdBetween(jumps, from - DAY);
  const [ran, kept] = await Promise.all([
    readBack<PastRun>(access, (tx, before) =>
      tx.execute<Pick<PastRun, keyof PastRun>>(sql`
          select id, job_id as "jobId", trigger, state, reason, reason_code as "reasonCode", backfill_id as "backfillId",
            ${epochMs('scheduled_for')} as "scheduledFor", ${epochMs('counts_until')} as "countsUntil",
            ${epochMs('created_at')} as "createdAt",
            ${epochMs('started_at')} as "startedAt", ${epochMs('ended_at')} as "endedAt"
          from runs where ${and(eq(runs.workspaceId, workspaceId), ofJobs(runs.jobId), recent, before ? lt(runs.id, before) : undefined)}
          order by id desc limit ${PAGE}`),
    ),
    readBack(access, (tx, before) =>
      tx
        .select({ id: occurrences.id, jobId: occurrences.jobId, at: occurrences.at, occurrence: occurrences.data })
        .from(occurrences)
        .where(
          and(
            eq(occurrences.workspaceId, workspaceId),
            ofJobs(occurrences.jobId),
            gte(occurrences.at, from),
            before ? lt(occurrences.id, before) : undefined,
          ),
        )
        .orderBy(desc(occurrences.id))
        .limit(PAGE),
    ),
  ]);
  return {
    from: Math.max(from, ran.cutAt?.createdAt ?? from, kept.cutAt?.at ?? from),
    runs: ran.rows,
    kept: await pacer.map(
      kept.rows,
      (row): PastOccurrence => ({ ...row, occurrence: OCCURRENCE.decode(row.occurrence) }),
    ),
  };
}
