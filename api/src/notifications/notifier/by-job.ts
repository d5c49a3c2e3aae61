import { alertStates, amongIds, epochMs, notificationRules, type Transaction } from '@belfry/db';
import { and, eq, sql } from 'drizzle-orm';
import { groupBy } from '../../runtime/by-key';
import type { Pacer } from '../../runtime/meter/pacer';
import type { AlertState } from '../decide/alert-state';
import { ALERT_STATE } from '../shapes';

// One job's rules or alert states can take megabytes, while most take next to nothing. So they are read when a job
// needs them, in pages that bring along those of the next jobs as far as there is room.

const JOBS_IN_PAGE = 500;
const STATES_IN_PAGE = 1000;
const PAGE_BYTES = 1024 * 1024;
const RULES_IN_PAGE = 250;
const ACTION_BYTES = 200;

/** The rows of these jobs, in the jobs' order, without the first `skip`. */
type ReadPage<T> = (jobIds: string[], skip: number) => Promise<{ rows: T[]; more: boolean; bytes: number }>;

function readerOf<T extends { jobId: string | null }>(expected: Iterable<string>, readPage: ReadPage<T>) {
  const unread = new Set(expected);
  const read = new Map<string, T[]>();
  let bytes = 0;

  async function readFrom(jobId: string, likely: Iterable<string>) {
    const ids = [...new Set([jobId, ...likely])].filter((id) => !read.has(id)).slice(0, JOBS_IN_PAGE);
    const rows: T[] = [];
    let cutAt: string | null | undefined;
    do {
      const page = await readPage(ids, rows.length);
      rows.push(...page.rows);
      bytes += page.bytes;
      cutAt = page.more ? page.rows.at(-1)?.jobId : null;
    } while (cutAt === jobId);
    const byJob = groupBy(rows, (row) => row.jobId);
    for (const id of ids) {
      if (id === cutAt) break;
      read.set(id, byJob.get(id) ?? []);
      unread.delete(id);
    }
  }

  return {
    bytes: () => bytes,
    /** Hands a job's rows over, and forgets them. `likely` are the jobs that will be asked for next. */
    async take(jobId: string, likely: Iterable<string> = unread): Promise<T[]> {
      if (!read.has(jobId)) await readFrom(jobId, likely);
      const rows = read.get(jobId) ?? [];
      read.delete(jobId);
      return rows;
    },
  };
}

/** Reads the rules that name one job. */
export const ownRulesReader = (tx: Transaction, workspaceId: string, expected: Iterable<string>) =>
  readerOf(expected, async (jobIds, skip) => {
    const rows = await tx
      .select()
      .from(notificationRules)
      .where(and(eq(notificationRules.workspaceId, workspaceId), amongIds(notificationRules.jobId, jobIds)))
      .orderBy(sql`array_position(${sql.param(jobIds)}::uuid[], job_id)`, notificationRules.id)
      .offset(skip)
      .limit(RULES_IN_PAGE);
    const sizes = rows.map(({ actions, message }) => actions.length * ACTION_BYTES + (message?.content.length ?? 0));
    return { rows, more: rows.length === RULES_IN_PAGE, bytes: sizes.reduce((sum, size) => sum + size, 0) };
  });

/** Reads jobs' alert states, of every rule unless `ruleIds` are given. */
export function alertStatesReader(
  tx: Transaction,
  pacer: Pacer,
  workspaceId: string,
  expected: Iterable<string>,
  ruleIds?: string[],
) {
  const reader = readerOf(expected, async (jobIds, skip) => {
    const rows = await tx.execute<{ jobId: string; wakeAt: number | null; memory: string; bytes: number }>(sql`
      select job_id as "jobId", ${epochMs('wake_at')} as "wakeAt", memory, bytes::float8 from (
        select *, sum(octet_length(memory)) over (order by nth, rule_id, subject rows unbounded preceding) as bytes from (
          select * from unnest(${sql.param(jobIds)}::uuid[]) with ordinality as job (id, nth), lateral (
            select job_id, rule_id, subject, wake_at, memory from ${alertStates}
            where workspace_id = ${workspaceId} and job_id = job.id and ${ruleIds ? amongIds(alertStates.ruleId, ruleIds) : sql`true`}
            order by rule_id, subject limit ${skip + STATES_IN_PAGE}) own
          order by nth, rule_id, subject offset ${skip} limit ${STATES_IN_PAGE}) page) weighed
      where bytes - octet_length(memory) < ${PAGE_BYTES} order by nth, rule_id, subject`);
    const bytes = rows.at(-1)?.bytes ?? 0;
    return { rows, more: rows.length === STATES_IN_PAGE || bytes >= PAGE_BYTES, bytes };
  });
  return {
    bytes: reader.bytes,
    take: async (jobId: string, likely?: Iterable<string>): Promise<AlertState[]> =>
      pacer.map(await reader.take(jobId, likely), ({ memory, wakeAt }) => ({
        ...ALERT_STATE.decode(JSON.parse(memory)),
        wakeAt,
      })),
  };
}
