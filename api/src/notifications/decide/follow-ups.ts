import type { RecordKind } from '@belfry/db';
import { can } from '../channels/catalogue';
import { silenced } from './holds';
import type { Step } from './step';
import type { Incident, Told } from './track';
import type { Cause, Decision, Rule } from './types';

const isPager = (told: Told) => can(told.destination.medium, 'keepsAlertsOpen');
const oncePer = (key: 'address' | 'name', told: Told[]) => [
  ...new Map(told.map((one) => [one.destination[key], one])).values(),
];

/** Follows up those of `told` that PagerDuty has under this incident's key. Nothing holds this back, or its alert would stay open. */
export function tellPagers(
  step: Step,
  rule: Rule,
  incident: Incident,
  told: readonly Told[],
  kind: RecordKind,
  cause: Cause,
) {
  for (const { action, destination } of oncePer(
    'address',
    told.filter((one) => isPager(one) && one.through.includes(incident.id)),
  ))
    step.decisions.push({
      id: step.situation.newId(),
      kind,
      rule,
      action,
      place: destination,
      cause,
      incident,
      manual: false,
      status: 'PENDING',
      reason: null,
    });
}

/** A page that belongs to no incident, such as a test or a success, has nothing to close it, so its resolve follows at once. */
export function resolveLonePages({ decisions, situation }: Step) {
  const isLonePage = ({ status, place, incident }: Decision) =>
    status === 'PENDING' && !incident && place.address !== undefined && can(place.medium, 'keepsAlertsOpen');
  for (const trigger of decisions.filter(isLonePage)) {
    trigger.incident = { id: trigger.id, failureCount: 1, flapping: false };
    decisions.push({ ...trigger, id: situation.newId(), kind: 'RECOVERY' });
  }
}

/** Tells PagerDuty that an incident is over and, if there is an `ending` and the rule asks for it, all others who knew. */
export function announceEnd(
  step: Step,
  rule: Rule,
  incident: Incident,
  ending: Pick<Cause, 'happened' | 'run'> | null,
) {
  const cause = { key: incident.cause.key, ...(ending ?? { happened: 'is no longer watched', run: null }) };
  tellPagers(step, rule, incident, incident.told, 'RECOVERY', cause);
  if (!ending || !rule.sendResolved || !rule.enabled) return;
  const hold = silenced(step.situation);
  // By name, since a channel that was edited meanwhile has two addresses that now lead to one place.
  for (const told of oncePer(
    'name',
    incident.told.filter((one) => !isPager(one) && one.status !== 'FAILED'),
  )) {
    const action = rule.actions.find(({ name }) => name === told.action);
    if (!action) continue;
    const route = { key: told.route, action, everyFailure: false, places: [told.destination] };
    step.intents.push({ rule, route, kind: 'RECOVERY', cause, track: null, incident, hold });
  }
}
