import type { RunsApp } from '../runs/feature';
import type { StartRequest } from '../runs/types';
import { isRefusal } from '../runtime/errors';

/**
 * Starts a run that no caller is waiting to hear about. Past the workspace's quota it becomes a failed run, so that
 * someone is told. A job that has just been deleted gets none.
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
