import { jobs, runs, type Transaction, upstreamSuccesses } from '@belfry/db';
import { and, eq, isNull, sql } from 'drizzle-orm';
import type { EventsApp } from '../events/feature';
import { conflict } from '../runtime/errors';
import { changeJobs, type Editor } from './changes';
import { type JobRow, liveJobsOf, lockJob, lockJobsAndScripts, thisJob } from './queries';

export function quotedNames(rows: { name: string }[]): string {
  const names = rows.slice(0, 5).map((row) => `"${row.name}"`);
  return [...names, ...(rows.length > 5 ? [`${rows.length - 5} more`] : [])].join(', ');
}

async function checkUnused(tx: Transaction, job: JobRow) {
  const users = await tx
    .select({ name: jobs.name })
    .from(jobs)
    .where(and(liveJobsOf(job.workspaceId), sql`${job.name} = any(${jobs.after} || ${jobs.children})`))
    .orderBy(jobs.name);
  if (users.length > 0)
    throw conflict(`"${job.name}" is named by ${quotedNames(users)}. Change or delete those first.`);
  const unfinished = await tx.$count(
    runs,
    and(eq(runs.workspaceId, job.workspaceId), eq(runs.jobId, job.id), isNull(runs.endedAt)),
  );
  if (unfinished > 0) {
    const advice = job.continuous ? 'Pause the job first.' : 'Cancel or wait for them first.';
    throw conflict(`"${job.name}" has unfinished runs (${unfinished}). ${advice}`);
  }
}

export function deleteJob(app: Pick<EventsApp, 'clock' | 'events' | 'signals'>, editor: Editor, name: string) {
  const workspaceId = editor.workspace.id;
  return changeJobs(app, editor, { action: 'deleteJob', target: `job:${name}` }, async (tx, note) => {
    await lockJobsAndScripts(tx, workspaceId);
    const job = await lockJob(tx, workspaceId, name);
    await checkUnused(tx, job);
    const changes = {
      deletedAt: app.clock.now(),
      revision: job.revision + 1,
      nextFireAt: null,
      pingDueAt: null,
      pingKey: null,
      startKey: null,
    };
    await tx.update(jobs).set(changes).where(thisJob(job));
    await tx
      .delete(upstreamSuccesses)
      .where(and(eq(upstreamSuccesses.workspaceId, workspaceId), eq(upstreamSuccesses.jobId, job.id)));
    note({ ...job, ...changes }, { change: 'deleted' });
  });
}
