import { HOUR, MINUTE } from '../../definition/duration';
import { isAtOrAfter, isOnTime, makesUpFor, orderOf, type RunOrder } from '../../runs/health';
import {
  type AlertState,
  type Incident,
  isHold,
  progressOf,
  REGULAR,
  routeStateOf,
  setProgress,
  setRouteState,
} from './alert-state';
import type { Cause } from './cause';
import { addToTimeline, type Evaluation, editAlertState, findAlertState, removeAlertState } from './evaluation';
import { announceEnd } from './follow-ups';
import { routesOf } from './routes';
import { repeatAfterOf } from './rule';
import type { Match, Rule } from './types';

const FLAPS = 3;
const CALM = 30 * MINUTE;

type Failure = Extract<Match, { type: 'fire' }>;

export const summaryOf = ({ happened, fault, error }: Cause) =>
  `It ${happened}${fault ? ` at ${fault.task}` : ''}${error ? `: ${error}` : '.'}`;

/** Counts a failure towards `afterFailures`. Returns the reason for not opening an incident yet, or null. */
export function countTowardsThreshold(rule: Rule, alertState: AlertState, { run }: Cause): string | null {
  const needed = rule.afterFailures ?? 1;
  if (needed === 1 || !run) return null;
  if (!alertState.streak.includes(run.id)) alertState.streak = [...alertState.streak, run.id].slice(-needed);
  if (!alertState.streakOrder || isAtOrAfter(run, alertState.streakOrder)) alertState.streakOrder = orderOf(run);
  if (alertState.incident || alertState.streak.length >= needed) return null;
  return `This is failure ${alertState.streak.length} in a row, and the rule waits for ${needed}.`;
}

export function openIncident(evaluation: Evaluation, rule: Rule, alertState: AlertState, { cause, order }: Failure) {
  const { now, newId } = evaluation.context;
  const recent = alertState.openings.filter((at) => at > now - HOUR).slice(-FLAPS);
  const flapping = rule.type === 'ABNORMAL' && alertState.subject === REGULAR && recent.length === FLAPS;
  alertState.openings = [...recent, now];
  alertState.incident = {
    id: newId(),
    openedAt: now,
    roundAt: now,
    lastFailureAt: now,
    failureCount: Math.max(1, alertState.streak.length),
    flapping,
    recovered: false,
    cause,
    order: order ?? null,
    progress: {},
    announcements: [],
  };
  addToTimeline(evaluation, rule, alertState, { kind: 'OPENED', text: summaryOf(cause), runId: cause.run?.id });
}

/** Whether the job's current work fails, in an incident that was only about runs for other dates. */
const reachesToday = ({ order: known }: Incident, order?: RunOrder) =>
  known?.scheduledFor === null && !isOnTime(known) && order !== undefined && isOnTime(order);

/**
 * Applies a new failure to each route. If `repeatAfter` has passed, it ends an acknowledgement that has no duration,
 * and resets a count that had reached the maximum. It always ends the wait after a lost message.
 */
function startNewRound(
  evaluation: Evaluation,
  rule: Rule,
  alertState: AlertState,
  incident: Incident,
  repeatAfter: number,
) {
  const { now } = evaluation.context;
  const longAgo = now - repeatAfter;
  for (const { key, action, everyFailure } of routesOf(evaluation.context, rule)) {
    const { ack } = routeStateOf(alertState, key);
    const lapsed = ack !== null && ack.until === null && ack.at <= longAgo;
    if (lapsed) setRouteState(alertState, key, { ack: null });
    const { round, sent, lastAt } = progressOf(incident, key);
    const spent = !everyFailure && sent >= rule.maxNotifications && lastAt !== null && lastAt <= longAgo;
    setProgress(incident, key, { retryAt: null, ...(spent && { round: round + 1, sent: 0, heldBy: null }) });
    // A new round starts the wait before an escalation again.
    if (lapsed || (spent && action.escalateAfter === null && !isEscalating(evaluation, rule, incident)))
      incident.roundAt = now;
  }
}

/** Whether an action is still waiting to escalate. Restarting that wait with each round could put it off for ever. */
function isEscalating(evaluation: Evaluation, rule: Rule, incident: Incident): boolean {
  return rule.actions.some(
    ({ escalateAfter }) => escalateAfter !== null && evaluation.context.now < incident.roundAt + escalateAfter,
  );
}

export function joinIncident(
  evaluation: Evaluation,
  rule: Rule,
  alertState: AlertState,
  incident: Incident,
  { cause, order }: Failure,
) {
  const sameLateRun = rule.type === 'UNCOMPLETED' && cause.run !== null && cause.run.id === incident.cause.run?.id;
  if (!sameLateRun) incident.failureCount += 1;
  const repeatAfter = reachesToday(incident, order) ? 0 : repeatAfterOf(rule);
  Object.assign(incident, { lastFailureAt: evaluation.context.now, recovered: false });
  // The incident stays about its latest run, since the repair of an earlier one would not close it.
  if (!order || !incident.order || isAtOrAfter(order, incident.order))
    Object.assign(incident, { cause, order: order ?? incident.order });
  startNewRound(evaluation, rule, alertState, incident, repeatAfter);
  addToTimeline(evaluation, rule, alertState, { kind: 'FAILED_AGAIN', text: summaryOf(cause), runId: cause.run?.id });
}

/** Takes back the reminders that have not been delivered, which then no longer count towards a throttle. */
export function dropReminders(
  evaluation: Evaluation,
  alertState: AlertState,
  routes: { key: string; action: string }[] | null,
  verdict: { status: 'ACKED' | 'SUPPRESSED'; reason: string },
) {
  const { incident } = alertState;
  if (!incident) return;
  for (const key of routes?.map((route) => route.key) ?? Object.keys(alertState.routes))
    setRouteState(alertState, key, { sends: routeStateOf(alertState, key).sends.filter((send) => !send.reminder) });
  evaluation.drops.push({ incidentId: incident.id, actionNames: routes?.map((route) => route.action), ...verdict });
}

interface Ending {
  /** For the timeline. */
  text: string;
  /** What the recovery message says. With null there is none, and only open alerts are resolved. */
  cause: Pick<Cause, 'happened' | 'run'> | null;
  by?: string;
}

export function closeIncident(evaluation: Evaluation, rule: Rule, alertState: AlertState, { text, cause, by }: Ending) {
  const { incident } = alertState;
  if (!incident) return;
  addToTimeline(evaluation, rule, alertState, { kind: 'CLOSED', text, runId: cause?.run?.id, by });
  dropReminders(evaluation, alertState, null, {
    status: 'SUPPRESSED',
    reason: 'The incident closed before it was delivered.',
  });
  announceEnd(evaluation, rule, incident, cause);
  for (const key of Object.keys(alertState.routes)) setRouteState(alertState, key, { ackable: false, ack: null });
  alertState.incident = null;
  if (!isHold(alertState.subject)) return;
  // A hold's subject is never used again, so its state is deleted. The job's regular state takes over its routes, for
  // the API to show.
  editAlertState(evaluation, rule, REGULAR).routes = alertState.routes;
  removeAlertState(evaluation, alertState);
}

/** When a flapping incident that has recovered closes. */
export const calmAt = ({ recovered, lastFailureAt }: Incident) => (recovered ? lastFailureAt + CALM : null);

export function closeIfCalm(evaluation: Evaluation, rule: Rule, alertState: AlertState) {
  const at = alertState.incident && calmAt(alertState.incident);
  if (at === null || at > evaluation.context.now) return;
  const happened = 'has not failed for 30 minutes';
  closeIncident(evaluation, rule, alertState, { text: `It ${happened}.`, cause: { happened, run: null } });
}

export function recoverIncident(
  evaluation: Evaluation,
  rule: Rule,
  { subject, happened, run, mends }: Extract<Match, { type: 'recover' }>,
) {
  const known = findAlertState(evaluation, rule, subject);
  if (known?.streak.length && (!run || !known.streakOrder || isAtOrAfter(run, known.streakOrder)))
    Object.assign(editAlertState(evaluation, rule, subject), { streak: [], streakOrder: undefined });
  if (!known?.incident || known.incident.recovered) return;
  const { order } = known.incident;
  if (!(mends ?? (!run || !order || makesUpFor(run, order)))) return;
  const alertState = editAlertState(evaluation, rule, subject);
  const { incident } = alertState;
  if (!incident?.flapping || incident.lastFailureAt + CALM <= evaluation.context.now)
    return closeIncident(evaluation, rule, alertState, {
      text: `It ${happened}.`,
      cause: { happened, run: run ?? null },
    });
  incident.recovered = true;
  const text = `It ${happened}, but it is flapping: closing the incident takes 30 minutes without a failure.`;
  addToTimeline(evaluation, rule, alertState, { kind: 'RECOVERED', text, runId: run?.id });
}
