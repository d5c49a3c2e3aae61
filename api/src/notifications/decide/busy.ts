import { formatDuration } from '../../definition/duration';
import { isRegular } from '../../runs/health';
import { waitingForOf, when } from './rule';
import { peek, type Step, touch } from './step';
import { REGULAR, type Track } from './track';
import type { Cause, Occurrence, Rule, Signal, Silence, Wait } from './types';

/** When a wait becomes too long. Time in a maintenance window does not count. */
function tooLongAt(rule: Pick<Rule, 'waitingFor'>, { since }: Wait, silences: readonly Silence[]): number {
  const patience = waitingForOf(rule);
  let due = since + patience;
  for (const { hold, startsAt, endsAt } of silences)
    if (hold && startsAt <= since && since < endsAt) due = Math.max(due, endsAt + patience);
  return due;
}

const keyOf = (wait: Wait) => `waiting:${wait.since}`;

/** When skipped slots will open an incident. A wait never does by a timer, since it may have ended unseen. */
export function busyAt(step: Step, rule: Rule, { incident, passedOver, reported }: Track): number | null {
  if (incident || !passedOver || reported.includes(keyOf(passedOver))) return null;
  return tooLongAt(rule, passedOver, step.situation.silences);
}

function causeOf(rule: Rule, track: Track, wait: Wait): Cause {
  const long = formatDuration(waitingForOf(rule));
  const { run, task, since } = wait;
  const detail = task ? `The task ${task} has waited for a slot or a worker since ${when(since)}.` : run.reason;
  return {
    key: 'busy',
    happened:
      wait === track.passedOver ? `has had its slots skipped or replaced for ${long}` : `has waited for ${long}`,
    run,
    details: detail ? [detail] : [],
  };
}

/** The track, brought up to date, if the occurrence says something about waiting. */
function observe(step: Step, rule: Rule, occurrence: Occurrence): Track | undefined {
  const known = peek(step, rule, REGULAR);
  if (occurrence.type === 'due') return known?.passedOver ? touch(step, rule, REGULAR) : undefined;
  if (occurrence.type === 'waiting') {
    const { wait } = occurrence;
    if (wait?.since === known?.wait?.since && (!wait || known?.incident)) return undefined;
    return Object.assign(touch(step, rule, REGULAR), { wait });
  }
  if (occurrence.type !== 'run' || !occurrence.notices.some((notice) => notice.type === 'ended')) return undefined;
  const { run, passedOver } = occurrence;
  if (!isRegular(run)) return undefined;
  if (passedOver && run.trigger === 'SCHEDULE') {
    const since = known?.passedOver?.since ?? step.situation.now;
    return Object.assign(touch(step, rule, REGULAR), { passedOver: { since, run, task: null } });
  }
  if (passedOver || run.state === 'SKIPPED' || !known?.passedOver) return undefined;
  return Object.assign(touch(step, rule, REGULAR), { passedOver: null });
}

/** BUSY is a state rather than an event, so its track remembers the longest wait and the first slot passed over. */
export function watchWaits(step: Step, rule: Rule, occurrence: Occurrence): Signal[] {
  const { now, silences, job } = step.situation;
  const track = job.continuous ? undefined : observe(step, rule, occurrence);
  if (!track) return [];
  const isLong = (wait: Wait | null): wait is Wait => wait !== null && tooLongAt(rule, wait, silences) <= now;
  const long = [track.wait, track.passedOver].filter(isLong);
  track.reported = track.reported.filter((key) => long.some((wait) => keyOf(wait) === key));
  if (long.length === 0) return [{ type: 'recover', subject: REGULAR, happened: 'is no longer kept waiting' }];

  const wait = occurrence.type === 'waiting' ? track.wait : track.passedOver;
  if (!rule.enabled || !isLong(wait)) return [];
  const anotherSlot = occurrence.type === 'run';
  const known = track.reported.includes(keyOf(wait));
  if (!known) track.reported = [...track.reported, keyOf(wait)];
  if (!anotherSlot && (known || track.incident)) return [];
  return [{ type: 'fire', subject: REGULAR, cause: causeOf(rule, track, wait) }];
}
