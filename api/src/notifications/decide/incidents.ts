import { HOUR, MINUTE } from '../../definition/duration';
import { isAtOrAfter, orderOf, type RunOrder } from '../../runs/health';
import { announceEnd } from './follow-ups';
import { routesOf } from './routes';
import { repeatAfterOf } from './rule';
import { forget, note, peek, type Step, touch } from './step';
import { type Incident, isHold, progressOf, REGULAR, setProgress, setState, stateOf, type Track } from './track';
import type { Cause, Rule, Signal } from './types';

const FLAPS = 3;
const CALM = 30 * MINUTE;

type Failure = Extract<Signal, { type: 'fire' }>;

export const summaryOf = ({ happened, fault, error }: Cause) =>
  `It ${happened}${fault ? ` at ${fault.task}` : ''}${error ? `: ${error}` : '.'}`;

/** Counts a failure towards `afterFailures`, and says why it is not yet enough if it is not. */
export function belowThreshold(rule: Rule, track: Track, { run }: Cause): string | null {
  const needed = rule.afterFailures ?? 1;
  if (needed === 1 || !run) return null;
  if (!track.streak.includes(run.id)) track.streak = [...track.streak, run.id].slice(-needed);
  if (!track.streakOrder || isAtOrAfter(run, track.streakOrder)) track.streakOrder = orderOf(run);
  if (track.incident || track.streak.length >= needed) return null;
  return `This is failure ${track.streak.length} in a row, and the rule waits for ${needed}.`;
}

export function open(step: Step, rule: Rule, track: Track, { cause, order }: Failure) {
  const { now, newId } = step.situation;
  const recent = track.openings.filter((at) => at > now - HOUR).slice(-FLAPS);
  const flapping = rule.type === 'ABNORMAL' && track.subject === REGULAR && recent.length === FLAPS;
  track.openings = [...recent, now];
  track.incident = {
    id: newId(),
    openedAt: now,
    roundAt: now,
    lastFailureAt: now,
    failureCount: Math.max(1, track.streak.length),
    flapping,
    recovered: false,
    cause,
    order: order ?? null,
    progress: {},
    told: [],
  };
  note(step, rule, track, { kind: 'OPENED', text: summaryOf(cause), runId: cause.run?.id });
}

/**
 * A failure at least `repeatAfter` later ends an acknowledgement that has no duration, and restarts a spent count. Any
 * failure ends the wait after a message that reached nobody.
 */
function startNewRound(step: Step, rule: Rule, track: Track, incident: Incident) {
  const { now } = step.situation;
  const longAgo = now - repeatAfterOf(rule);
  for (const { key, action, everyFailure } of routesOf(step.situation, rule)) {
    const { ack } = stateOf(track, key);
    const lapsed = ack !== null && ack.until === null && ack.at <= longAgo;
    if (lapsed) setState(track, key, { ack: null });
    const { round, sent, lastAt } = progressOf(incident, key);
    const spent = !everyFailure && sent >= rule.maxNotifications && lastAt !== null && lastAt <= longAgo;
    setProgress(incident, key, { retryAt: null, ...(spent && { round: round + 1, sent: 0, heldBy: null }) });
    // Whoever acknowledged gets as long to answer as the first time, before it escalates.
    if (lapsed || (spent && action.escalateAfter === null && !isEscalating(step, rule, incident)))
      incident.roundAt = now;
  }
}

/** Whether an escalation's wait is running, which a new round must not put off. */
function isEscalating(step: Step, rule: Rule, incident: Incident): boolean {
  return rule.actions.some(
    ({ escalateAfter }) => escalateAfter !== null && step.situation.now < incident.roundAt + escalateAfter,
  );
}

export function join(step: Step, rule: Rule, track: Track, incident: Incident, { cause, order }: Failure) {
  const sameLateRun = rule.type === 'UNCOMPLETED' && cause.run !== null && cause.run.id === incident.cause.run?.id;
  if (!sameLateRun) incident.failureCount += 1;
  Object.assign(incident, { cause, lastFailureAt: step.situation.now, recovered: false });
  if (order && (!incident.order || isAtOrAfter(order, incident.order))) incident.order = order;
  startNewRound(step, rule, track, incident);
  note(step, rule, track, { kind: 'FAILED_AGAIN', text: summaryOf(cause), runId: cause.run?.id });
}

/** Takes back the reminders that have not been delivered, which then no longer count towards a throttle. */
export function dropReminders(
  step: Step,
  track: Track,
  routes: { key: string; action: string }[] | null,
  verdict: { status: 'ACKED' | 'SUPPRESSED'; reason: string },
) {
  const { incident } = track;
  if (!incident) return;
  for (const key of routes?.map((route) => route.key) ?? Object.keys(track.actions))
    setState(track, key, { sends: stateOf(track, key).sends.filter((send) => !send.reminder) });
  step.drops.push({ incidentId: incident.id, actionNames: routes?.map((route) => route.action), ...verdict });
}

interface Ending {
  /** For the timeline. */
  text: string;
  /** What those who were told hear now. Null tells PagerDuty alone. */
  cause: Pick<Cause, 'happened' | 'run'> | null;
  by?: string;
}

export function close(step: Step, rule: Rule, track: Track, { text, cause, by }: Ending) {
  const { incident } = track;
  if (!incident) return;
  note(step, rule, track, { kind: 'CLOSED', text, runId: cause?.run?.id, by });
  dropReminders(step, track, null, { status: 'SUPPRESSED', reason: 'The incident closed before it was delivered.' });
  announceEnd(step, rule, incident, cause);
  for (const key of Object.keys(track.actions)) setState(track, key, { ackable: false, ack: null });
  track.incident = null;
  if (!isHold(track.subject)) return;
  // A hold never comes back, so only its actions' last executions are kept, as the job's.
  touch(step, rule, REGULAR).actions = track.actions;
  forget(step, track);
}

/** When a flapping incident that has recovered closes. */
export const calmAt = ({ recovered, lastFailureAt }: Incident) => (recovered ? lastFailureAt + CALM : null);

export function closeIfCalm(step: Step, rule: Rule, track: Track) {
  const at = track.incident && calmAt(track.incident);
  if (at === null || at > step.situation.now) return;
  const happened = 'has not failed for 30 minutes';
  close(step, rule, track, { text: `It ${happened}.`, cause: { happened, run: null } });
}

export function recover(step: Step, rule: Rule, { subject, happened, run }: Extract<Signal, { type: 'recover' }>) {
  const known = peek(step, rule, subject);
  const isAfter = (order?: RunOrder | null) => !run || !order || isAtOrAfter(run, order);
  if (known?.streak.length && isAfter(known.streakOrder))
    Object.assign(touch(step, rule, subject), { streak: [], streakOrder: undefined });
  if (!known?.incident || known.incident.recovered || !isAfter(known.incident.order)) return;
  const track = touch(step, rule, subject);
  const { incident } = track;
  if (!incident?.flapping || incident.lastFailureAt + CALM <= step.situation.now)
    return close(step, rule, track, { text: `It ${happened}.`, cause: { happened, run: run ?? null } });
  incident.recovered = true;
  const text = `It ${happened}, but it is flapping: closing the incident takes 30 minutes without a failure.`;
  note(step, rule, track, { kind: 'RECOVERED', text, runId: run?.id });
}
