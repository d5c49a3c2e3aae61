import { jobs } from '@belfry/db';
import type { EventsApp } from '../events/feature';
import type { AuditNote } from '../workspaces/changes/targets';
import { changeJobs, type Editor } from './changes';
import { type JobRow, lockJob, lockJobsAndScripts, thisJob } from './queries';
import { restartedSchedule } from './rows';
import { checkSlotQuota } from './slot-quota';

/** Does nothing if the job is already in that state, unless its schedule has an error to clear. */
export function setPaused(
  app: Pick<EventsApp, 'clock' | 'events' | 'signals' | 'supervisor'>,
  editor: Editor,
  name: string,
  paused: boolean,
  reason?: string | null,
) {
  const audit: AuditNote = { action: paused ? 'pauseJob' : 'resumeJob', target: `job:${name}`, reason };
  return changeJobs(app, editor, audit, async (tx, note): Promise<JobRow> => {
    if (!paused) await lockJobsAndScripts(tx, editor.workspace.id);
    const before = await lockJob(tx, editor.workspace.id, name);
    if (before.paused === paused && before.scheduleError === null) return before;
    const changes = {
      paused,
      executor: paused ? before.executor : editor.actor,
      ...restartedSchedule({ ...before, paused }, app.clock.now()),
    };
    await checkSlotQuota(app, tx, editor.workspace, [{ before, job: changes }]);
    await tx.update(jobs).set(changes).where(thisJob(before));
    const job = { ...before, ...changes };
    note(job, { change: paused ? 'paused' : 'resumed' });
    return job;
  });
}
