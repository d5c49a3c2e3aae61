import { epochMsText } from '@belfry/db';
import type postgres from 'postgres';

/**
 * A time in which the scheduled runs of some jobs wait. It is stored as a silence with `hold`, and this is the only place
 * below `notifications` that knows so.
 */
export interface MaintenanceWindow {
  workspaceId: string;
  /** With no job and no tag, it covers all jobs. */
  jobs: string[];
  tags: string[];
  endsAt: number;
  comment: string;
}

const READ_WINDOWS = `
  select workspace_id as "workspaceId", to_json(jobs) as jobs, to_json(tags) as tags, comment,
    ${epochMsText('ends_at')} as "endsAt"
  from silences
  where workspace_id = any(array(select json_array_elements_text($1::text::json)::uuid))
    and hold and ends_at > to_timestamp($2::float8 / 1000) and starts_at <= to_timestamp($3::float8 / 1000)
  order by ends_at`;

/**
 * Reads the windows that had begun by `now` and had not ended by `since`. Returns the function that finds, of those that
 * cover a job, the one that ends last.
 */
export async function readWindows(sql: postgres.ISql, workspaceIds: string[], since: number, now: number) {
  const values = [JSON.stringify([...new Set(workspaceIds)]), since, now];
  const windows = await sql.unsafe<MaintenanceWindow[]>(READ_WINDOWS, values, { prepare: true }).execute();
  return (job: { workspaceId: string; name: string; tags: string[] }) =>
    windows.findLast(
      ({ workspaceId, jobs: names, tags }) =>
        workspaceId === job.workspaceId &&
        (names.length + tags.length === 0 || names.includes(job.name) || tags.some((tag) => job.tags.includes(tag))),
    );
}
