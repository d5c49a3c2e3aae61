import type { Pieces } from '../../runtime/meter/pacer';
import type { Destination } from '../delivery/types';
import { type AlertState, type Incident, progressOf, routeStateOf, setProgress, setRouteState } from './alert-state';
import type { Evaluation, Proposal } from './evaluation';
import { inhibitionOf, inhibitorAt, mailboxesOf } from './inhibition';
import { filteredBy, type Route } from './routes';
import { outcomeOf } from './rule';
import type { Decision, RouteTarget, Rule, Verdict } from './types';

const SENDS_KEPT = 5;

const typeRank = ({ type }: Rule) => (type === 'BLOCKED' || type === 'SUCCESS' ? 1 : 0);

/** Of the messages for one event and address, the first in this order is sent. */
const precedence = ({ rule: one }: Proposal, { rule: other }: Proposal) =>
  Number(one.jobId === null) - Number(other.jobId === null) ||
  typeRank(one) - typeRank(other) ||
  Number(one.id > other.id) - Number(one.id < other.id);

function whyNotSent({ hold, rule, kind }: Proposal, target: RouteTarget): Verdict | null {
  if (hold?.status === 'SUPPRESSED') return hold;
  const filtered = kind === 'RECOVERY' ? null : filteredBy(target, outcomeOf(rule.type));
  if (filtered) return { status: 'FILTERED', reason: filtered };
  return target.unreachable === null ? hold : { status: 'SUPPRESSED', reason: target.unreachable };
}

/**
 * Holds back a message that a job is late or waiting, if the destination has been told of an upstream job's open
 * incident.
 */
function whyInhibited(
  evaluation: Evaluation,
  { rule, route, alertState }: Proposal,
  destination: Destination,
): Verdict | null {
  if ((rule.type !== 'BUSY' && rule.type !== 'UNCOMPLETED') || !alertState || route.everyFailure) return null;
  const root = inhibitorAt(evaluation.context, destination);
  if (!root) return null;
  return { status: 'GROUPED', reason: `It waits for ${root}, whose open incident was already announced here.` };
}

/** A destination, and the record that reaches it: the proposal's own, or the one that it was GROUPED under. */
interface Reached {
  destination: Destination;
  sentAs: Decision;
}

function rememberSend(
  alertState: AlertState,
  { incident, route, kind, wasInhibited }: Proposal,
  reached: Reached[],
  at: number,
) {
  const send = {
    at,
    incidentId: incident?.id ?? null,
    round: incident && !wasInhibited ? progressOf(incident, route.key).round : null,
    reminder: kind === 'REMINDER',
    records: [...new Set(reached.map(({ sentAs }) => sentAs.id))],
    failed: [],
  };
  const { sends } = routeStateOf(alertState, route.key);
  setRouteState(alertState, route.key, { sends: [...sends, send].slice(-SENDS_KEPT) });
}

function rememberAnnouncements(incident: Incident, { key, action }: Route, reached: Reached[]) {
  const own = new Map(
    incident.announcements.filter((one) => one.route === key).map((one) => [one.destination.address, one]),
  );
  for (const { destination, sentAs } of reached) {
    const before = own.get(destination.address);
    const status = before?.status === 'SENT' ? 'SENT' : 'PENDING';
    const incidentIds = [...new Set([before?.incidentIds ?? [], sentAs.incident?.id ?? []].flat())];
    own.delete(destination.address);
    own.set(destination.address, {
      route: key,
      action: action.name,
      destination,
      recordId: sentAs.id,
      incidentIds,
      status,
    });
  }
  incident.announcements = [...incident.announcements.filter((one) => one.route !== key), ...own.values()];
}

/** Updates the route's state for a message that nothing held back. An inhibited message counts as sent too. */
function countAsSent(
  now: number,
  proposal: Proposal,
  reached: Reached[],
  inhibited: RouteTarget[],
  decisions: Decision[],
) {
  const { alertState, incident, route, wasInhibited } = proposal;
  if (!alertState) return;
  const { key } = route;
  if (reached.length + inhibited.length === 0) {
    // It had nowhere to go, and stays due.
    const reason = decisions.find(({ status }) => status === 'SUPPRESSED')?.reason;
    if (reason) setRouteState(alertState, key, { lastExecution: { at: now, successful: false, reason } });
    if (incident) setProgress(incident, key, { heldBy: 'SUPPRESSED', inhibition: null });
    return;
  }
  if (reached.length > 0) rememberSend(alertState, proposal, reached, now);
  // No delivery will follow to make the route acknowledgeable.
  else setRouteState(alertState, key, { ackable: true });
  if (!incident) return;
  const sent = progressOf(incident, key).sent + (wasInhibited ? 0 : 1);
  setProgress(incident, key, { sent, lastAt: now, heldBy: null, inhibition: inhibitionOf(inhibited, now) });
  if (reached.length > 0) rememberAnnouncements(incident, route, reached);
}

/**
 * Reserves for this decision the destination's mailboxes that no earlier decision about the event has, and returns it.
 * If all are taken, returns the earlier decision instead.
 */
function claimMailboxes(taken: Map<string, Decision>, decision: Decision, destination: Destination): Decision {
  const keyOf = (mailbox: string) =>
    `${decision.status} ${decision.kind === 'RECOVERY'} ${decision.cause.key} ${mailbox}`;
  const all = mailboxesOf(destination);
  const free = all.filter((mailbox) => !taken.has(keyOf(mailbox)));
  if (free.length === 0) return taken.get(keyOf(all[0] ?? '')) ?? decision;
  for (const mailbox of free) taken.set(keyOf(mailbox), decision);
  if (free.length < all.length) decision.only = free;
  return decision;
}

/**
 * Turns each proposal into one decision for each of its destinations. An address gets at most one message about an
 * event.
 */
export function* address(evaluation: Evaluation): Pieces {
  const taken = new Map<string, Decision>();
  for (const proposal of evaluation.proposals.sort(precedence)) {
    const { rule, route, kind, cause, incident, trial } = proposal;
    const reached: Reached[] = [];
    const inhibitedTargets: RouteTarget[] = [];
    const decideFor = (target: RouteTarget): Decision => {
      const decision: Decision = {
        id: evaluation.context.newId(),
        kind,
        rule,
        action: route.action.name,
        target,
        cause,
        incident,
        manual: trial !== undefined,
        status: trial === 'simulated' ? 'SIMULATED' : 'PENDING',
        reason: null,
      };
      const refused = whyNotSent(proposal, target);
      if (refused || target.address === undefined)
        return Object.assign(decision, { status: refused?.status, reason: refused?.reason });
      const inhibitedVerdict = whyInhibited(evaluation, proposal, target);
      if (inhibitedVerdict) {
        inhibitedTargets.push(target);
        return Object.assign(decision, inhibitedVerdict);
      }
      const first = claimMailboxes(taken, decision, target);
      reached.push({ destination: target, sentAs: first });
      if (first === decision) return decision;
      const reason = `The action ${first.action} of the rule ${first.rule.name} tells the same address.`;
      return Object.assign(decision, { status: 'GROUPED', reason });
    };
    const decisions: Decision[] = [];
    for (const target of route.targets) {
      decisions.push(decideFor(target));
      yield;
    }
    evaluation.decisions.push(...decisions);
    if (!proposal.hold) countAsSent(evaluation.context.now, proposal, reached, inhibitedTargets, decisions);
  }
}
