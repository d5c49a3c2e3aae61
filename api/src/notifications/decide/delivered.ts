import { HOUR, MINUTE } from '../../definition/duration';
import type { Delivered } from '../delivery/types';
import { routesOf } from './routes';
import { intervalOf } from './rule';
import { ruleOf, type Step, touch } from './step';
import {
  type Incident,
  isLost,
  progressOf,
  REGULAR,
  type Send,
  setProgress,
  setState,
  stateOf,
  type Track,
} from './track';
import type { Rule } from './types';

const SHORTEST_RETRY = 5 * MINUTE;
const LONGEST_RETRY = 4 * HOUR;

/** Only these change an action's state. */
export const isCounted = ({ kind, manual }: Delivered) => !manual && (kind === 'ALERT' || kind === 'REMINDER');

/** A message that reached nobody does not count, unless it is sent again and arrives. Tries get rarer while none does. */
function recount(rule: Rule, incident: Incident, route: string, send: Send, { at, status }: Delivered) {
  const { round, sent, lost } = progressOf(incident, route);
  if (send.round !== round) return;
  if (!isLost(send)) return setProgress(incident, route, { sent: sent + 1 });
  if (status === 'WITHDRAWN') return setProgress(incident, route, { sent: sent - 1, lastAt: null });
  const wait = Math.min(Math.max(intervalOf(rule), SHORTEST_RETRY) * 2 ** lost, LONGEST_RETRY);
  setProgress(incident, route, { sent: sent - 1, lost: lost + 1, retryAt: at + wait });
}

function apply(rule: Rule, track: Track, route: string, record: Delivered, incidentId: string | null) {
  const state = stateOf(track, route);
  const successful = record.status === 'SENT';
  const lastExecution = { at: record.at, successful, reason: successful ? null : record.reason };
  const incident = track.incident?.id === incidentId ? track.incident : null;
  const sends = state.sends.map((before) => {
    if (!before.records.includes(record.id)) return before;
    const others = before.failed.filter((id) => id !== record.id);
    const send = { ...before, failed: successful || record.partly ? others : [...others, record.id] };
    if (incident && isLost(send) !== isLost(before)) recount(rule, incident, route, send, record);
    return send;
  });
  setState(track, route, record.status === 'WITHDRAWN' ? { sends } : { lastExecution, sends });
  if (successful) {
    if (incident) setProgress(incident, route, { lost: 0, retryAt: null });
    setState(track, route, {
      lastSuccessfulExecution: lastExecution,
      deliveredAt: Math.max(state.deliveredAt ?? -Infinity, record.createdAt),
      ackable: state.ackable || incident !== null,
    });
  }
  if (!incident) return;
  incident.told = incident.told.map((told) => {
    const same = told.route === route && (told.recordId === record.id || told.destination.address === record.address);
    const settles = successful || (told.recordId === record.id && told.status === 'PENDING');
    return same && settles ? { ...told, status: successful ? 'SENT' : 'FAILED' } : told;
  });
}

/** For a record that is older than the few sends that a track remembers. */
function applyToSender(step: Step, rule: Rule, record: Delivered) {
  const subject = record.incidentId
    ? step.tracks.find((track) => track.incident?.id === record.incidentId)?.subject
    : REGULAR;
  const routes = routesOf(step.situation, rule).filter(({ action }) => action.name === record.actionName);
  const route = routes.find(({ places }) => places.some(({ address }) => address === record.address)) ?? routes[0];
  if (subject !== undefined && route) apply(rule, touch(step, rule, subject), route.key, record, record.incidentId);
}

/** A message counts for the action that sent it, and for every action whose own was GROUPED under it. */
export function noteDelivery(step: Step, record: Delivered) {
  if (!isCounted(record)) return;
  let remembered = false;
  for (const track of step.tracks) {
    for (const [route, { sends }] of Object.entries(track.actions)) {
      const send = sends.find(({ records }) => records.includes(record.id));
      const rule = send && ruleOf(step, track.ruleId);
      if (!send || !rule) continue;
      apply(rule, touch(step, rule, track.subject), route, record, send.incidentId);
      remembered ||= rule.id === record.ruleId;
    }
  }
  const sender = ruleOf(step, record.ruleId);
  if (sender && !remembered) applyToSender(step, sender, record);
}
