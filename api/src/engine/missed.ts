import { endRun, type StepDraft } from './draft';
import { end } from './results';
import { hasEnded } from './states';
import type { Task } from './types';

// A scheduled run can begin and still find no worker. If none has taken it by the next slot, its slot is missed.

const NOT_TAKEN = 'Dropped 1 missed slot: the next one came before a worker took its run.';

/** When to drop the run if no task has started: just before the next slot. Under `latest`, `overlap` may do that job. */
export function missedAt({ job, head }: StepDraft): number | null {
  if (job.missed === 'all' || (job.missed === 'latest' && job.overlap !== 'allow')) return null;
  const { trigger, scheduledFor, countsUntil, startedAt, memory } = head;
  if (trigger !== 'SCHEDULE' || scheduledFor === null || countsUntil === null || startedAt === null) return null;
  // A run that was released or repaired after its slot was over is wanted all the same.
  return startedAt >= countsUntil || memory.repairs !== undefined ? null : countsUntil;
}

const hasStarted = ({ state, attempt }: Task) => attempt !== null || !['PENDING', 'QUEUED', 'SKIPPED'].includes(state);

export function dropIfMissed(draft: StepDraft) {
  const at = missedAt(draft);
  if (at === null || at > draft.now || draft.head.state !== 'RUNNING' || draft.where(hasStarted).length > 0) return;
  for (const node of draft.where((task) => !hasEnded(task))) end(draft, node, 'SKIPPED', NOT_TAKEN);
  draft.updateHead({ reasonCode: 'noWorker' });
  endRun(draft, { state: 'SKIPPED', reason: NOT_TAKEN });
}
