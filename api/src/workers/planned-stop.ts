import { sql } from 'drizzle-orm';
import type { RunsApp } from '../runs/feature';
import { onAWorker } from './leases';

const REASON = 'Its worker was stopped. A new run takes its place.';

/**
 * Cancels the runs of continuous jobs that have a task on a worker which is shutting down. Such a task would not end by
 * itself: it would hold up the shutdown, and then fail and raise an alert, though the job restarts anyway.
 */
export async function cancelContinuousRuns(app: Pick<RunsApp, 'database' | 'runs'>, workerId: string) {
  const found = await app.database.db.execute<{ workspaceId: string; id: string }>(sql`
    with recursive affected (workspace_id, id) as (
      select workspace_id, run_id from tasks where ${onAWorker} and worker_id = ${workerId}
      union select workspace_id, parent_run_id from affected join runs using (workspace_id, id))
    select r.workspace_id as "workspaceId", r.id
    from affected join runs r using (workspace_id, id) join jobs j on (j.workspace_id, j.id) = (r.workspace_id, r.job_id)
    where j.continuous and r.trigger = 'SCHEDULE' and r.state <> 'CANCELLING'`);
  // One that has just ended refuses.
  await Promise.allSettled(
    found.map(({ workspaceId, id }) => app.runs.command(workspaceId, id, { type: 'cancel', reason: REASON })),
  );
}
