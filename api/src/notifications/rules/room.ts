import type { Transaction } from '@belfry/db';
import { sql } from 'drizzle-orm';
import { limitExceeded } from '../../runtime/errors';
import { MOST_DESTINATIONS } from '../decide/rule';

const MOST_RULES = 20_000;
/** Each of these is tried on every event. */
const MOST_FOR_ALL_JOBS = 200;
const MOST_FOR_ONE_JOB = 1000;

/** Call it once a rule for the job, or with null for all jobs, has been added. */
export async function checkRuleCounts(tx: Transaction, workspaceId: string, jobId: string | null) {
  const [{ all, wide, own } = { all: 0, wide: 0, own: 0 }] = await tx.execute<
    Record<'all' | 'wide' | 'own', number>
  >(sql`
    select count(*)::int as all, count(*) filter (where job_id is null)::int as wide,
      count(*) filter (where job_id = ${jobId}::uuid)::int as own
    from notification_rules where workspace_id = ${workspaceId}`);
  if (all > MOST_RULES || wide > MOST_FOR_ALL_JOBS)
    throw limitExceeded(`A workspace has at most ${MOST_RULES} rules, and ${MOST_FOR_ALL_JOBS} of them for all jobs.`);
  if (own > MOST_FOR_ONE_JOB) throw limitExceeded(`A job has at most ${MOST_FOR_ONE_JOB} rules of its own.`);
}

/**
 * Refuses a change after which the rules of the job, or with null of any job, lead to too many destinations. Call it
 * after the change, under the notifier's lock.
 */
export async function checkDestinations(tx: Transaction, workspaceId: string, jobId: string | null) {
  const [{ most } = { most: 0 }] = await tx.execute<{ most: number }>(sql`
    with sizes as materialized (select name, cardinality(channel_ids) as size from topics where workspace_id = ${workspaceId})
    select (coalesce(sum(total) filter (where job_id is null), 0) + coalesce(max(total) filter (where job_id is not null), 0))::int as most
    from (
      select job_id, sum(coalesce(size, jsonb_array_length(action #> '{owner,protocols}') * (1 + jsonb_array_length(action #> '{owner,cc}')), 1)) as total
      from notification_rules cross join jsonb_path_query(actions, 'strict $[*]') action left join sizes on sizes.name = action ->> 'topic'
      where workspace_id = ${workspaceId} and ${jobId ? sql`(job_id is null or job_id = ${jobId})` : sql`true`}
      group by job_id) each_job`);
  if (most > MOST_DESTINATIONS)
    throw limitExceeded(
      `The rules that cover a job lead to at most ${MOST_DESTINATIONS} destinations in all, and this would make it ${most}. Each action counts its channel, its topic's channels, or each way to each person.`,
    );
}
