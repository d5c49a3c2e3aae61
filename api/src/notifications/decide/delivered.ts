import { HOUR, MINUTE } from '../../definition/duration';
import type { Pieces } from '../../runtime/meter/pacer';
import type { Delivered } from '../delivery/types';
import {
  type AlertState,
  type Incident,
  isLost,
  progressOf,
  REGULAR,
  routeStateOf,
  type Send,
  setProgress,
  setRouteState,
} from './alert-state';
import { type Evaluation, editAlertState, ruleOf } from './evaluation';
import { routesOf } from './routes';
import { intervalOf } from './rule';
import type { Rule } from './types';

const SHORTEST_RETRY = 5 * MINUTE;
const LONGEST_RETRY = 4 * HOUR;

/** Whether the end of this record's delivery changes an alert state. */
export const isCounted = ({ kind, manual }: Delivered) => !manual && (kind === 'ALERT' || kind === 'REMINDER');

/**
 * Corrects the count of messages when one turns out to have reached nobody, or arrives after all. After each loss in a
 * row, the wait before the next message doubles.
 */
function recount(rule: Rule, incident: Incident, route: string, send: Send, { at, status }: Delivered) {
  const { round, sent, lost } = progressOf(incident, route);
  if (send.round !== round) return;
  if (!isLost(send)) return setProgress(incident, route, { sent: sent + 1 });
  if (status === 'WITHDRAWN') return setProgress(incident, route, { sent: sent - 1, lastAt: null });
  const wait = Math.min(Math.max(intervalOf(rule), SHORTEST_RETRY) * 2 ** lost, LONGEST_RETRY);
  setProgress(incident, route, { sent: sent - 1, lost: lost + 1, retryAt: at + wait });
}

function apply(rule: Rule, alertState: AlertState, route: string, record: Delivered, incidentId: string | null) {
  const state = routeStateOf(alertState, route);
  const successful = record.status === 'SENT';
  const lastExecution = { at: record.at, successful, reason: successful ? null : record.reason };
  const incident = alertState.incident?.id === incidentId ? alertState.incident : null;
  const sends = state.sends.map((before) => {
    if (!before.records.includes(record.id)) return before;
    const others = before.failed.filter((id) => id !== record.id);
    const send = { ...before, failed: successful || record.partly ? others : [...others, record.id] };
    if (incident && isLost(send) !== isLost(before)) recount(rule, incident, route, send, record);
    return send;
  });
  setRouteState(alertState, route, record.status === 'WITHDRAWN' ? { sends } : { lastExecution, sends });
  if (successful) {
    if (incident) setProgress(incident, route, { lost: 0, retryAt: null });
    setRouteState(alertState, route, {
      lastSuccessfulExecution: lastExecution,
      deliveredAt: Math.max(state.deliveredAt ?? -Infinity, record.createdAt),
      ackable: state.ackable || incident !== null,
    });
  }
  if (!incident) return;
  incident.announcements = incident.announcements.map((told) => {
    const same = told.route === route && (told.recordId === record.id || told.destination.address === record.address);
    const settles = successful || (told.recordId === record.id && told.status === 'PENDING');
    return same && settles ? { ...told, status: successful ? 'SENT' : 'FAILED' } : told;
  });
}

/** For a record too old to be among a route's `sends`: finds its route by the rule, action and address. */
function applyToSender(evaluation: Evaluation, rule: Rule, record: Delivered) {
  const subject = record.incidentId
    ? evaluation.alertStates.find((alertState) => alertState.incident?.id === record.incidentId)?.subject
    : REGULAR;
  const routes = routesOf(evaluation.context, rule).filter(({ action }) => action.name === record.actionName);
  const route = routes.find(({ targets }) => targets.some(({ address }) => address === record.address)) ?? routes[0];
  if (subject !== undefined && route)
    apply(rule, editAlertState(evaluation, rule, subject), route.key, record, record.incidentId);
}

/** Notes how a delivery ended, on the route that sent it and on every route whose own message was GROUPED under it. */
export function* noteDelivery(evaluation: Evaluation, record: Delivered): Pieces {
  if (!isCounted(record)) return;
  let remembered = false;
  for (const alertState of evaluation.alertStates) {
    for (const [route, { sends }] of Object.entries(alertState.routes)) {
      const send = sends.find(({ records }) => records.includes(record.id));
      const rule = send && ruleOf(evaluation, alertState.ruleId);
      if (!send || !rule) continue;
      apply(rule, editAlertState(evaluation, rule, alertState.subject), route, record, send.incidentId);
      remembered ||= rule.id === record.ruleId;
    }
    yield;
  }
  const sender = ruleOf(evaluation, record.ruleId);
  if (sender && !remembered) applyToSender(evaluation, sender, record);
}
