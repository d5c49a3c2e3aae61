import { MINUTE } from '../../definition/duration';
import type { Destination } from '../delivery/types';
import { type AlertState, type Announcement, isBackfill, progressOf, setProgress } from './alert-state';
import type { Evaluation } from './evaluation';
import { holdOf } from './holds';
import { type IncidentRoute, planRoute } from './plan-route';
import type { DecisionContext, RouteTarget } from './types';

/** How often an inhibited route checks whether the upstream incident is still open. */
const CHECK_EVERY = 5 * MINUTE;

export const mailboxesOf = ({ mailboxes, address }: Destination) => mailboxes ?? [address];

/** A list of announcements is replaced, never changed, so its mailboxes are gathered only once. */
const mailboxesTold = new WeakMap<readonly Announcement[], Set<string>>();

function hasBeenTold({ subject, incident }: AlertState, destination: Destination): boolean {
  if (!incident || isBackfill(subject)) return false;
  const { announcements } = incident;
  const told =
    mailboxesTold.get(announcements) ??
    new Set(announcements.flatMap((one) => (one.status === 'FAILED' ? [] : mailboxesOf(one.destination))));
  mailboxesTold.set(announcements, told);
  return mailboxesOf(destination).every((mailbox) => told.has(mailbox));
}

/** The name of an upstream job with an open incident that the destination has been told of, if there is one. */
export const inhibitorAt = ({ upstream }: DecisionContext, destination: Destination) =>
  upstream().find(({ alertStates }) => alertStates.some((alertState) => hasBeenTold(alertState, destination)))?.name;

export const inhibitionOf = (targets: RouteTarget[], now: number, wasClear = false) =>
  targets.length > 0 ? { names: targets.map(({ name }) => name), checkAt: now + CHECK_EVERY, wasClear } : null;

/**
 * Sends the alert that an upstream incident inhibited, once that incident no longer covers one of its destinations. It
 * takes two such checks in a row, so that the jobs which the upstream recovery starts have time to recover too.
 */
export function checkUpstream(evaluation: Evaluation, subject: IncidentRoute) {
  const { context } = evaluation;
  const { rule, alertState, incident, route } = subject;
  const { inhibition } = progressOf(incident, route.key);
  if (!inhibition) return;
  const targets = route.targets.filter(
    (target): target is Destination => target.address !== undefined && inhibition.names.includes(target.name),
  );
  const isClear = targets.some((target) => !inhibitorAt(context, target));
  setProgress(incident, route.key, { inhibition: inhibitionOf(targets, context.now, isClear) });
  if (!isClear || !inhibition.wasClear) return;

  // Nobody on this route has heard of the incident, so it starts from its first message.
  if (!incident.announcements.some((told) => told.route === route.key))
    return setProgress(incident, route.key, { sent: 0, lastAt: null, inhibition: null });
  // A reminder that is due now reaches them anyway.
  if (holdOf(context, rule, alertState, route) || planRoute(context, subject, false).do === 'send') return;
  const { cause } = incident;
  evaluation.proposals.push({
    ...subject,
    route: { ...route, targets },
    kind: 'ALERT',
    cause,
    hold: null,
    wasInhibited: true,
  });
}
