import { readFile } from 'node:fs/promises';
import { jobs } from '@belfry/db';
import { and, eq, inArray, sql } from 'drizzle-orm';
import { systemEditor } from '../jobs/changes';
import { liveJobsOf } from '../jobs/queries';
import { saveJobs } from '../jobs/save';
import { packagePath } from '../package';
import type { RunsApp } from '../runs/feature';
import { poll } from '../runtime/poll';
import { adminsOf } from '../workspaces/members/people';

const EXAMPLES = ['daily-report', 'failing-import', 'release-approval'];

/**
 * Gives the workspace `main` its example jobs, unless it has ever had a job. Their first runs wait for the first admin,
 * so that their alerts reach someone. With BELFRY_ADMIN_TOKEN set there may never be one, so they start at once.
 */
export function addExamples(app: RunsApp) {
  const { db } = app.database;
  /** The workspace whose examples have yet to be started. */
  let waiting: string | undefined;

  async function startOnceThereIsAnAdmin() {
    const workspaceId = waiting;
    if (!workspaceId || (!app.settings.adminToken && (await adminsOf(db, workspaceId)).length === 0)) return;
    const untouched = await db
      .select({ id: jobs.id })
      .from(jobs)
      .where(and(liveJobsOf(workspaceId), inArray(jobs.name, EXAMPLES), sql`updated_by->>'kind' = 'system'`));
    await Promise.all(
      untouched.map(({ id }) => app.runs.start({ workspaceId, jobId: id, trigger: 'MANUAL', key: 'example:first' })),
    );
    waiting = undefined;
  }

  app.lifecycle.onStart(async () => {
    const workspace = await app.workspaces.bySlug('main');
    if (workspace && (await db.$count(jobs, eq(jobs.workspaceId, workspace.id))) === 0) {
      const sources = await Promise.all(EXAMPLES.map((name) => readFile(packagePath(`examples/${name}.yaml`), 'utf8')));
      await saveJobs(app, systemEditor(app, workspace), sources, false);
    }
    waiting = workspace?.id;
    await startOnceThereIsAnAdmin();
  });
  poll(app, 'the first admin', 250, startOnceThereIsAnAdmin);
}
