import type { RecordKind } from '@belfry/db';
import { can } from '../channels/catalogue';
import type { Announcement, Incident } from './alert-state';
import type { Cause } from './cause';
import type { Evaluation } from './evaluation';
import { silenced } from './holds';
import type { Decision, Rule } from './types';

const keepsAlertOpen = (told: Announcement) => can(told.destination.medium, 'keepsAlertsOpen');
const oncePer = (key: 'address' | 'name', told: Announcement[]) => [
  ...new Map(told.map((one) => [one.destination[key], one])).values(),
];

/**
 * Acknowledges or resolves the alerts that this incident opened at those announcements' destinations. No silence or
 * limit applies, or the alerts would stay open.
 */
export function followUpAlerts(
  evaluation: Evaluation,
  rule: Rule,
  incident: Incident,
  told: readonly Announcement[],
  kind: RecordKind,
  cause: Cause,
) {
  for (const { action, destination } of oncePer(
    'address',
    told.filter((one) => keepsAlertOpen(one) && one.incidentIds.includes(incident.id)),
  ))
    evaluation.decisions.push({
      id: evaluation.context.newId(),
      kind,
      rule,
      action,
      target: destination,
      cause,
      incident,
      manual: false,
      status: 'PENDING',
      reason: null,
    });
}

/**
 * Nothing would ever resolve an alert that has no incident, such as a test or a success, so its resolve is sent right
 * after it.
 */
export function resolveAlertsWithoutIncident({ decisions, context }: Evaluation) {
  const opensAlertWithoutIncident = ({ status, target, incident }: Decision) =>
    status === 'PENDING' && !incident && target.address !== undefined && can(target.medium, 'keepsAlertsOpen');
  for (const trigger of decisions.filter(opensAlertWithoutIncident)) {
    trigger.incident = { id: trigger.id, failureCount: 1, flapping: false };
    decisions.push({ ...trigger, id: context.newId(), kind: 'RECOVERY' });
  }
}

/**
 * Resolves the incident's open alerts. With an `ending` and `sendResolved`, it also tells every other destination that
 * was told of the incident.
 */
export function announceEnd(
  evaluation: Evaluation,
  rule: Rule,
  incident: Incident,
  ending: Pick<Cause, 'happened' | 'run'> | null,
) {
  const cause = { key: incident.cause.key, ...(ending ?? { happened: 'is no longer watched', run: null }) };
  followUpAlerts(evaluation, rule, incident, incident.announcements, 'RECOVERY', cause);
  if (!ending || !rule.sendResolved || !rule.enabled) return;
  const hold = silenced(evaluation.context);
  // By name, since a channel that was edited meanwhile has two addresses that now lead to one place.
  for (const told of oncePer(
    'name',
    incident.announcements.filter((one) => !keepsAlertOpen(one) && one.status !== 'FAILED'),
  )) {
    const action = rule.actions.find(({ name }) => name === told.action);
    if (!action) continue;
    const route = { key: told.route, action, everyFailure: false, targets: [told.destination] };
    evaluation.proposals.push({ rule, route, kind: 'RECOVERY', cause, alertState: null, incident, hold });
  }
}
