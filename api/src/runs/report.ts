import { isTransient, Refusal } from '../runtime/errors';
import type { Runtime } from '../runtime/runtime';

/** Tells the admins of a run that cannot be read, changed or stored, unless the error is a refusal or will pass. */
export function reportStuckRun(
  { supervisor }: Runtime,
  { workspaceId, runId }: { workspaceId: string; runId?: string },
  error: unknown,
) {
  if (error instanceof Refusal || isTransient(error)) return;
  const message = `A change to ${runId ? `run ${runId}` : 'a run'} failed, so the run may be stuck. The server's log has the cause.`;
  supervisor.tellAdmins({ about: 'a run', message, workspaceId, error });
}
