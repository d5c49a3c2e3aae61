import { slotAfter } from '../../definition/dates';
import type { JobDefinition } from '../../definition/types';
import type { Command, RunHead, RunState, RunTrigger } from '../../engine/types';
import { groupBy } from '../../runtime/by-key';
import { isRegular } from '../health';

// Admission decides when a run may begin, by its job's `overlap` and `missed`, or by its backfill's parallelism.

/** A run that has begun and not ended, or one that waits only to be admitted. Child runs need no admission. */
export interface Candidate {
  id: string;
  state: RunState;
  trigger: RunTrigger;
  reason: string | null;
  scheduledFor: number | null;
  backfillId: string | null;
  /** Its backfill's. */
  parallelism: number | null;
  /** It was created after its backfill had been cancelled. */
  cancelled: boolean;
  /** See `isHeldTestOrBackfill`. */
  held: boolean;
}

/** By run id. */
type Commands = Map<string, Command>;

export const MOST_MISSED_SLOTS = 1000;

export const needsAdmission = (definition: JobDefinition, run: Pick<RunHead, 'backfillId' | 'parentRunId'>) =>
  run.parentRunId === null && (run.backfillId !== null || definition.overlap !== 'allow');

/** Such a run waits for a person, perhaps for days, so it does not keep the job's other runs waiting. */
export const isHeldTestOrBackfill = (run: Pick<RunHead, 'trigger' | 'state' | 'memory'>) =>
  !isRegular(run) && (run.state === 'BLOCKED' || run.state === 'PAUSED' || run.memory.heldBelow !== undefined);

const SKIP: Command = {
  type: 'drop',
  state: 'SKIPPED',
  reasonCode: 'overlap',
  reason: 'Skipped, because an earlier run was unfinished.',
};
const REPLACE: Command = { type: 'cancel', reasonCode: 'replaced', reason: 'Replaced by a newer run.' };
const MISSED = 'Dropped 1 missed slot: the next one came before its run could begin.';

/** Whether the run was ended to make way for another run of its job. */
export const wasPassedOver = ({ state, reasonCode }: Pick<RunHead, 'state' | 'reasonCode'>) =>
  state === 'SKIPPED'
    ? reasonCode === 'overlap' || reasonCode === 'noWorker'
    : state === 'CANCELLED' && reasonCode === 'replaced';

const isWaiting = (run: Candidate) => run.state === 'QUEUED';
const isTest = (run: Candidate) => run.trigger === 'TEST';
const waitingFor = (run: Candidate) => `Waiting for run ${run.id} to end.`;

function keepWaiting(commands: Commands, run: Candidate, reason: string) {
  if (run.reason !== reason) commands.set(run.id, { type: 'wait', waitsFor: null, reason });
}

/** The scheduled runs that have waited past a later slot, and that `missed` drops. */
function missedSlots(job: JobDefinition, waiting: Candidate[], now: number): Candidate[] {
  const slots = waiting.filter((run) => run.trigger === 'SCHEDULE');
  if (job.missed === 'all') return slots.slice(0, -MOST_MISSED_SLOTS);
  // After downtime or a pause, the next slot may have passed without getting a run.
  const newest = slots.at(-1)?.scheduledFor;
  return job.missed === 'none' && newest && slotAfter(job, newest) <= now ? slots : slots.slice(0, -1);
}

/** The commands that end the runs for which `overlap` leaves no room. A waiting test never causes one. */
function applyOverlap(job: JobDefinition, runs: Candidate[], now: number): Commands {
  const waiting = runs.filter((run) => isWaiting(run) && !isTest(run));
  const begun = runs.filter((run) => !isWaiting(run));
  const forEach = (ended: Candidate[], command: Command) => new Map(ended.map((run) => [run.id, command]));
  switch (job.overlap) {
    case 'allow':
      return new Map();
    case 'queue':
      return forEach(missedSlots(job, waiting, now), { type: 'drop', state: 'SKIPPED', reason: MISSED });
    case 'skip':
      return forEach(waiting.slice(begun.every(isTest) ? 1 : 0), SKIP);
    case 'replace': {
      const going = waiting.length > 0 ? begun.filter((run) => run.state !== 'CANCELLING') : [];
      return forEach([...waiting.slice(0, -1), ...going], REPLACE);
    }
  }
}

/** Begins up to `parallelism` runs of one backfill, unless they have to wait for `ahead`. */
function admitBackfill(commands: Commands, runs: Candidate[], ahead: Candidate | undefined) {
  const going = runs.filter((run) => !isWaiting(run));
  let isFirstToWait = true;
  for (const run of runs.filter(isWaiting)) {
    const blocker = ahead ?? (going.length >= (run.parallelism ?? 1) ? going[0] : undefined);
    if (run.cancelled) {
      commands.set(run.id, { type: 'cancel', reason: 'Its backfill was cancelled.' });
    } else if (blocker) {
      // The others may be thousands, whose reasons would all have to be rewritten as the backfill goes on.
      keepWaiting(commands, run, isFirstToWait ? waitingFor(blocker) : 'Waiting for earlier runs of its backfill.');
      isFirstToWait = false;
    } else {
      commands.set(run.id, { type: 'begin' });
      going.push(run);
    }
  }
}

/**
 * Decides which of a job's waiting runs begin, wait or are dropped. `candidates` are oldest first. Unless `overlap` is
 * `allow`, regular runs go first, then tests, then backfills.
 */
export function admit(job: JobDefinition, candidates: Candidate[], now: number): Commands {
  const byBackfill = groupBy(candidates, (run) => run.backfillId);
  const others = byBackfill.get(null) ?? [];
  byBackfill.delete(null);
  const commands = applyOverlap(job, others, now);
  const waiting = others.filter((run) => isWaiting(run) && !commands.has(run.id));
  const queue = [...waiting.filter((run) => !isTest(run)), ...waiting.filter(isTest)];
  const firstGoing = (runs: Candidate[]) => runs.find((run) => !isWaiting(run) && !run.held);
  const mayOverlap = job.overlap === 'allow';

  for (const [index, run] of queue.entries()) {
    const ahead = mayOverlap ? undefined : (queue[index - 1] ?? firstGoing(candidates));
    if (ahead) keepWaiting(commands, run, waitingFor(ahead));
    else commands.set(run.id, { type: 'begin' });
  }
  const aheadOfBackfills = mayOverlap ? undefined : (queue.at(-1) ?? firstGoing(others));
  for (const runs of byBackfill.values()) admitBackfill(commands, runs, aheadOfBackfills);
  return commands;
}
