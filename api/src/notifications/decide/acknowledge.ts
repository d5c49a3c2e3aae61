import { formatDuration } from '../../definition/duration';
import type { Pieces } from '../../runtime/meter/pacer';
import { ackStateOf, routeStateOf, setRouteState } from './alert-state';
import { addToTimeline, type Evaluation, editAlertState, ruleOf } from './evaluation';
import { followUpAlerts } from './follow-ups';
import { dropReminders } from './incidents';
import { routesOf } from './routes';
import type { Acknowledgement } from './types';

/** Turns ACKABLE into ACKED, and leaves every other state as it is. */
export function* acknowledge(
  evaluation: Evaluation,
  { ruleId, subject, actions, duration, by }: Acknowledgement,
): Pieces {
  const { now } = evaluation.context;
  const rule = ruleOf(evaluation, ruleId);
  if (!rule) return;
  const chosen = routesOf(evaluation.context, rule)
    .filter((route) => (actions ? actions.includes(route.action.name) : !route.everyFailure))
    .map(({ key, action }) => ({ key, action: action.name }));
  for (const known of evaluation.alertStates) {
    if (known.ruleId !== ruleId || (subject !== null && known.subject !== subject)) continue;
    const routes = chosen.filter(({ key }) => ackStateOf(routeStateOf(known, key), now) === 'ACKABLE');
    const { incident } = known;
    if (!incident || routes.length === 0) continue;
    const alertState = editAlertState(evaluation, rule, known.subject);
    for (const { key } of routes)
      setRouteState(alertState, key, { ack: { at: now, until: duration === null ? null : now + duration, by } });
    dropReminders(evaluation, alertState, routes, {
      status: 'ACKED',
      reason: `Acknowledged by ${by} before it was delivered.`,
    });
    const told = incident.announcements.filter((one) => routes.some(({ key }) => key === one.route));
    const cause = { ...incident.cause, happened: `was acknowledged by ${by}` };
    // If this rule's message was GROUPED under another rule's, the service knows the alert by the other incident's id.
    const pagedIds = new Set(told.flatMap(({ incidentIds }) => incidentIds));
    for (const { incident: paged } of evaluation.alertStates)
      if (paged && pagedIds.has(paged.id)) followUpAlerts(evaluation, rule, paged, told, 'ACKNOWLEDGEMENT', cause);
    const names = [...new Set(routes.map(({ action }) => action))].join(', ');
    const text = `Acknowledged ${names}${duration === null ? '' : ` for ${formatDuration(duration)}`}.`;
    addToTimeline(evaluation, rule, alertState, { kind: 'ACKNOWLEDGED', text, by });
    yield;
  }
}
