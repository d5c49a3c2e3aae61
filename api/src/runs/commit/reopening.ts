import type { CurrentJob, Jobs } from '../../jobs/cache';
import { conflict } from '../../runtime/errors';
import type { Budget } from './budget';
import type { Loaded } from './cache';
import type { StoredRun } from './stored-run';

/**
 * A job can be deleted once all its runs have ended, and none may be reopened after that. A round that changes an ended run
 * therefore depends on the run's job, and its write checks the job's revision, as it does for a new run.
 */
export type EndedRuns = Map<StoredRun, CurrentJob>;

export const jobWasDeleted = () => conflict('The job of this run has been deleted, so the run can only be read.');

export async function jobsOfEndedRuns(jobs: Jobs, loaded: Loaded, budget: Budget): Promise<EndedRuns> {
  const ended: EndedRuns = new Map();
  const reads: Promise<unknown>[] = [];
  for (const stored of loaded.values()) {
    if (stored instanceof Error || stored.run.head.endedAt === null) continue;
    const read = budget.waitFor(stored.workspaceId, jobs.byId(stored.workspaceId, stored.jobId), true);
    reads.push(
      read.then(
        (job) => job && ended.set(stored, job),
        (error: Error) => loaded.set(stored.run.head.id, error),
      ),
    );
  }
  await Promise.all(reads);
  return ended;
}
