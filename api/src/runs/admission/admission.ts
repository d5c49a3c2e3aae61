import { slotAfter } from '../../definition/dates';
import type { JobDefinition } from '../../definition/types';
import type { Command, RunState, RunTrigger } from '../../engine/types';

/** An unfinished run that is not a child. One that has not begun is listed only if it waits for nothing but its turn. */
export interface Contender {
  id: string;
  state: RunState;
  trigger: RunTrigger;
  reason: string | null;
  scheduledFor: number | null;
  backfillId: string | null;
  /** Its backfill's. */
  parallelism: number | null;
}

export const MOST_MISSED_SLOTS = 1000;

export const takesTurns = (definition: JobDefinition, run: { backfillId: string | null; parentRunId: string | null }) =>
  run.parentRunId === null && (run.backfillId !== null || definition.overlap !== 'allow');

const SKIPPED = 'Skipped, because an earlier run was unfinished.';
const REPLACED = 'Replaced by a newer run.';

/** Whether `overlap` is what ended the run. */
export const wasPassedOver = ({ state, reason }: Pick<Contender, 'state' | 'reason'>) =>
  state === 'SKIPPED' ? reason === SKIPPED : state === 'CANCELLED' && reason === REPLACED;

const isWaiting = (run: Contender) => run.state === 'QUEUED';
const isTest = (run: Contender) => run.trigger === 'TEST';

/** Decides which of a job's waiting runs begin, wait or are dropped. `contenders` are oldest first. */
export function admit(job: JobDefinition, contenders: Contender[], now: number): Map<string, Command> {
  const { overlap, missed } = job;
  const commands = new Map<string, Command>();
  const begin = (run: Contender) => commands.set(run.id, { type: 'begin' });
  const drop = (run: Contender, reason: string) => commands.set(run.id, { type: 'drop', state: 'SKIPPED', reason });
  const wait = (run: Contender, reason: string) =>
    run.reason === null && commands.set(run.id, { type: 'wait', waitsFor: null, reason });

  const regular = contenders.filter((run) => run.backfillId === null);
  const active = regular.filter((run) => !isWaiting(run));
  let waiting = regular.filter(isWaiting);

  if (overlap === 'allow') waiting.forEach(begin);
  else {
    const keep = (kept: Contender[], dropped: (run: Contender) => void) => {
      const stays = new Set(kept);
      for (const run of waiting) if (!stays.has(run)) dropped(run);
      waiting = kept;
    };
    // A test waits behind the real runs, so that it never has one skipped or replaced.
    const tests = waiting.filter(isTest);
    waiting = waiting.filter((run) => !isTest(run));
    if (overlap === 'skip') {
      keep(waiting.slice(0, active.every(isTest) ? 1 : 0), (run) => drop(run, SKIPPED));
    } else if (overlap === 'replace') {
      const replace = (run: Contender) => commands.set(run.id, { type: 'cancel', reason: REPLACED });
      keep(waiting.slice(-1), replace);
      if (waiting.length > 0) active.filter((run) => run.state !== 'CANCELLING').forEach(replace);
    } else {
      const slots = waiting.filter((run) => run.trigger === 'SCHEDULE');
      const overtaken = new Set(slots.slice(0, missed === 'all' ? -MOST_MISSED_SLOTS : -1));
      // After downtime or a pause, the next slot may have passed without leaving a run to overtake this one.
      const newest = missed === 'none' ? slots.at(-1) : undefined;
      if (newest?.scheduledFor && slotAfter(job, newest.scheduledFor) <= now) overtaken.add(newest);
      keep(
        waiting.filter((run) => !overtaken.has(run)),
        (run) => drop(run, 'Dropped 1 missed slot: the next one came before its run could begin.'),
      );
    }
    waiting.push(...tests);
    const free = contenders.every(isWaiting);
    for (const [i, run] of waiting.entries()) {
      if (free && i === 0) begin(run);
      else wait(run, 'Waiting for an earlier run of this job to end.');
    }
  }

  const behindRegular = overlap !== 'allow' && active.length + waiting.length > 0;
  const going = new Map<string | null, number>();
  for (const { backfillId } of contenders.filter((run) => !isWaiting(run)))
    going.set(backfillId, (going.get(backfillId) ?? 0) + 1);
  for (const run of contenders.filter((run) => run.backfillId !== null && isWaiting(run))) {
    const count = going.get(run.backfillId) ?? 0;
    if (behindRegular || count >= (run.parallelism ?? 1)) wait(run, 'Waiting for its turn in the backfill.');
    else {
      going.set(run.backfillId, count + 1);
      begin(run);
    }
  }
  return commands;
}
