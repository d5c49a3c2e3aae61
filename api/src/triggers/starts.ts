import type { RunsApp } from '../runs/feature';
import type { StartRequest } from '../runs/types';
import { isRefusal } from '../runtime/errors';

/**
 * Starts a run for a trigger, which has no caller to return an error to. If the workspace's quota refuses the run, it is
 * stored as a failed one, which raises an alert. If the job has just been deleted, nothing happens.
 */
export async function startUnattended(app: RunsApp, request: StartRequest): Promise<void> {
  try {
    await app.runs.start(request);
  } catch (error) {
    if (isRefusal(error, 'LIMIT_EXCEEDED')) {
      await app.runs.start({ ...request, first: { type: 'drop', state: 'FAILED', reason: error.message } });
    } else if (!isRefusal(error, 'NOT_FOUND')) throw error;
  }
}
