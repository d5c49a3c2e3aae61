import { formatDuration } from '../../definition/duration';
import { isRegular } from '../../runs/health';
import { type AlertState, REGULAR } from './alert-state';
import type { Cause, Wait } from './cause';
import { type Evaluation, editAlertState, findAlertState } from './evaluation';
import { waitingForOf, when } from './rule';
import type { Match, Occurrence, Rule, Silence } from './types';

/** When a wait becomes too long. Time in a maintenance window does not count. */
function tooLongAt(rule: Pick<Rule, 'waitingFor'>, { since }: Wait, silences: readonly Silence[]): number {
  const limit = waitingForOf(rule);
  let due = since + limit;
  for (const { hold, startsAt, endsAt } of silences)
    if (hold && startsAt <= since && since < endsAt) due = Math.max(due, endsAt + limit);
  return due;
}

const keyOf = (wait: Wait) => `waiting:${wait.since}`;

/**
 * When the job's slots will have been skipped for too long. A queued run gets no such timer: only the survey can tell
 * whether it still waits.
 */
export function busyAt(
  evaluation: Evaluation,
  rule: Rule,
  { incident, passedOver, reported }: AlertState,
): number | null {
  if (incident || !passedOver || reported.includes(keyOf(passedOver))) return null;
  return tooLongAt(rule, passedOver, evaluation.context.silences);
}

function causeOf(rule: Rule, alertState: AlertState, wait: Wait): Cause {
  const long = formatDuration(waitingForOf(rule));
  const { run, task, since } = wait;
  const detail = task ? `The task ${task} has waited for a slot or a worker since ${when(since)}.` : run.reason;
  return {
    key: 'busy',
    happened:
      wait === alertState.passedOver ? `has had its slots skipped or replaced for ${long}` : `has waited for ${long}`,
    run,
    details: detail ? [detail] : [],
  };
}

/** Stores what the occurrence says about waiting. Returns the alert state, or nothing if there was nothing new. */
function observe(evaluation: Evaluation, rule: Rule, occurrence: Occurrence): AlertState | undefined {
  const known = findAlertState(evaluation, rule, REGULAR);
  if (occurrence.type === 'due') return known?.passedOver ? editAlertState(evaluation, rule, REGULAR) : undefined;
  if (occurrence.type === 'waiting') {
    const { wait } = occurrence;
    if (wait?.since === known?.wait?.since && (!wait || known?.incident)) return undefined;
    return Object.assign(editAlertState(evaluation, rule, REGULAR), { wait });
  }
  if (occurrence.type !== 'run' || !occurrence.notices.some((notice) => notice.type === 'ended')) return undefined;
  const { run, passedOver } = occurrence;
  if (!isRegular(run)) return undefined;
  if (passedOver && run.trigger === 'SCHEDULE') {
    const since = known?.passedOver?.since ?? evaluation.context.now;
    return Object.assign(editAlertState(evaluation, rule, REGULAR), { passedOver: { since, run, task: null } });
  }
  if (passedOver || run.state === 'SKIPPED' || !known?.passedOver) return undefined;
  return Object.assign(editAlertState(evaluation, rule, REGULAR), { passedOver: null });
}

/**
 * Matches a BUSY rule, which fires once the job's longest wait, or its run of skipped slots, has lasted `waitingFor`.
 */
export function watchWaits(evaluation: Evaluation, rule: Rule, occurrence: Occurrence): Match[] {
  const { now, silences, job } = evaluation.context;
  const alertState = job.continuous ? undefined : observe(evaluation, rule, occurrence);
  if (!alertState) return [];
  const isLong = (wait: Wait | null): wait is Wait => wait !== null && tooLongAt(rule, wait, silences) <= now;
  const long = [alertState.wait, alertState.passedOver].filter(isLong);
  alertState.reported = alertState.reported.filter((key) => long.some((wait) => keyOf(wait) === key));
  if (long.length === 0) return [{ type: 'recover', subject: REGULAR, happened: 'is no longer kept waiting' }];

  const wait = occurrence.type === 'waiting' ? alertState.wait : alertState.passedOver;
  if (!rule.enabled || !isLong(wait)) return [];
  const anotherSlot = occurrence.type === 'run';
  const known = alertState.reported.includes(keyOf(wait));
  if (!known) alertState.reported = [...alertState.reported, keyOf(wait)];
  if (!anotherSlot && (known || alertState.incident)) return [];
  return [{ type: 'fire', subject: REGULAR, cause: causeOf(rule, alertState, wait) }];
}
