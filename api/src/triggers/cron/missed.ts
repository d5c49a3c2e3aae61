import type { Schedule } from '../../definition/cron';
import type { JobDefinition } from '../../definition/types';
import { MOST_MISSED_SLOTS } from '../../runs/admission/admission';
import type { Runtime } from '../../runtime/runtime';

/** A slot that a running server reaches within this long is late, not missed. */
const LATE_MS = 60_000;
/** For a slot from before this server started or its workspace was resumed, only this long, which covers a quick restart. */
const HANDOVER_MS = 1000;
const MOST_COUNTED = 100_000;

export interface DueSlots {
  /** Oldest first. */
  run: number[];
  /** The newest of the slots that are dropped. It gets one SKIPPED run, whose reason counts them all. */
  dropped?: { slot: number; reason: string };
}

/** Call it as the server starts. The function that it returns says whether a slot counts as missed at `now`. */
export function createMissedCheck({ clock, suspensions }: Pick<Runtime, 'clock' | 'suspensions'>) {
  const { monotonic } = clock.machine;
  const started = monotonic.now();
  return (workspaceId: string, slot: number, now: number) => {
    const wasDown = now - slot > monotonic.now() - started || slot < (suspensions.resumedAt(workspaceId) ?? 0);
    return now - slot > (wasDown ? HANDOVER_MS : LATE_MS);
  };
}

function droppedFrom(schedule: Schedule, first: number, slot: number, missed: string): DueSlots['dropped'] {
  const count = schedule.between(first - 1, slot, MOST_COUNTED + 1).length;
  const [from, to] = [first, slot].map((instant) => new Date(instant).toISOString().replace('.000', ''));
  const number = count > MOST_COUNTED ? `more than ${MOST_COUNTED}` : count;
  const slots = count === 1 ? `1 missed slot, ${to}` : `${number} missed slots, ${from} to ${to}`;
  return { slot, reason: `Dropped ${slots} (missed: ${missed}).` };
}

/** Sorts the slots from `first` to `until` into those that get a run and those that `missed` drops. */
export function dueSlots(
  schedule: Schedule,
  missed: JobDefinition['missed'],
  first: number,
  until: number,
  wasMissed: (slot: number) => boolean,
): DueSlots {
  const isOnlyOne = (schedule.next(first) ?? Infinity) > until;
  const newest = isOnlyOne ? first : (schedule.latest(until) ?? first);
  const dropsNewest = missed === 'none' && wasMissed(newest);
  const most = missed === 'all' ? MOST_MISSED_SLOTS : dropsNewest ? 0 : 1;
  if (isOnlyOne && most > 0) return { run: [first] };
  const oldest = schedule.between(first - 1, until, most + 1);
  if (oldest.length > 0 && oldest.length <= most) return { run: oldest };
  const run: number[] = [];
  for (let slot: number | null = newest; slot !== null && slot >= first; slot = schedule.latest(slot - 1)) {
    if (run.length === most) return { run: run.reverse(), dropped: droppedFrom(schedule, first, slot, missed) };
    run.push(slot);
  }
  return { run: run.reverse() };
}
