import { slotAfter } from '../../definition/dates';
import type { JobDefinition } from '../../definition/types';
import { NOT_TAKEN } from '../../engine/missed';
import type { Command, RunHead, RunState, RunTrigger } from '../../engine/types';
import { groupBy } from '../../runtime/by-key';
import { isRegular } from '../health';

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
  /** See `stepsAside`. */
  aside: boolean;
  /** It was created after its backfill was cancelled. */
  unwanted: boolean;
}

export const MOST_MISSED_SLOTS = 1000;

export const takesTurns = (definition: JobDefinition, run: { backfillId: string | null; parentRunId: string | null }) =>
  run.parentRunId === null && (run.backfillId !== null || definition.overlap !== 'allow');

/** A test or a backfill's run that waits for a person does not hold up the job's other runs. */
export const stepsAside = (run: Pick<RunHead, 'trigger' | 'state' | 'memory'>) =>
  !isRegular(run) && (run.state === 'BLOCKED' || run.state === 'PAUSED' || run.memory.heldBelow !== undefined);

const SKIPPED = 'Skipped, because an earlier run was unfinished.';
const REPLACED = 'Replaced by a newer run.';

/** Whether the run was ended to make way for a newer one. */
export const wasPassedOver = ({ state, reason }: Pick<Contender, 'state' | 'reason'>) =>
  state === 'SKIPPED' ? reason === SKIPPED || reason === NOT_TAKEN : state === 'CANCELLED' && reason === REPLACED;

const isWaiting = (run: Contender) => run.state === 'QUEUED';
const waitingFor = (run: Contender) => `Waiting for run ${run.id} to end.`;
const isTest = (run: Contender) => run.trigger === 'TEST';

/** Decides which of a job's waiting runs begin, wait or are dropped. `contenders` are oldest first. */
export function admit(job: JobDefinition, contenders: Contender[], now: number): Map<string, Command> {
  const { overlap, missed } = job;
  const commands = new Map<string, Command>();
  const begin = (run: Contender) => commands.set(run.id, { type: 'begin' });
  const drop = (run: Contender, reason: string) => commands.set(run.id, { type: 'drop', state: 'SKIPPED', reason });
  const wait = (run: Contender, reason: string) =>
    run.reason !== reason && commands.set(run.id, { type: 'wait', waitsFor: null, reason });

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
    let ahead = contenders.find((run) => !isWaiting(run) && !run.aside);
    for (const run of waiting) {
      if (ahead) wait(run, waitingFor(ahead));
      else begin(run);
      ahead = run;
    }
  }

  const regularAhead = overlap === 'allow' ? undefined : (waiting.at(-1) ?? active.find((run) => !run.aside));
  const going = groupBy(
    contenders.filter((run) => !isWaiting(run)),
    (run) => run.backfillId,
  );
  const named = new Set<string | null>();
  for (const run of contenders.filter((run) => run.backfillId !== null && isWaiting(run))) {
    const own = going.get(run.backfillId) ?? [];
    const ahead = regularAhead ?? (own.length >= (run.parallelism ?? 1) ? own[0] : undefined);
    if (run.unwanted) commands.set(run.id, { type: 'cancel', reason: 'Its backfill was cancelled.' });
    else if (ahead) {
      wait(run, named.has(run.backfillId) ? 'Waiting for its turn in the backfill.' : waitingFor(ahead));
      named.add(run.backfillId);
    } else {
      own.push(run);
      going.set(run.backfillId, own);
      begin(run);
    }
  }
  return commands;
}
