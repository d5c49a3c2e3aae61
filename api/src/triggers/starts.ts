import { STORAGE_FULL_KEY } from '../runs/commit/quota';
import type { RunsApp } from '../runs/feature';
import type { StartRequest } from '../runs/types';
import { isRefusal, type Refusal } from '../runtime/errors';
import { StorageFull } from '../workspaces/storage/storage';

/** While storage is full, the refused runs of a job or a backfill share a key, so that only the first is stored. */
function asRefused(request: StartRequest, refusal: Refusal): StartRequest {
  const isShared = refusal instanceof StorageFull;
  const reason = isShared ? `${refusal.message} Further refusals are not recorded.` : refusal.message;
  const key = isShared ? `${STORAGE_FULL_KEY}${refusal.timesFull}:${request.backfillId ?? ''}` : request.key;
  return { ...request, key, first: { type: 'drop', state: 'FAILED', reason } };
}

/**
 * Starts a run for a trigger, which has no caller to return an error to. If a quota refuses the run, it is stored as a
 * failed one, which raises an alert. If the job has just been deleted, nothing happens.
 */
export async function startUnattended(app: RunsApp, request: StartRequest): Promise<void> {
  try {
    await app.runs.start(request);
  } catch (error) {
    if (isRefusal(error, 'LIMIT_EXCEEDED')) await app.runs.start(asRefused(request, error));
    else if (!isRefusal(error, 'NOT_FOUND')) throw error;
  }
}
