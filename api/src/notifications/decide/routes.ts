import type { Outcome, RuleAction } from '@belfry/db';
import { can } from '../channels/catalogue';
import type { Destinations, Person } from '../delivery/types';
import type { Cause } from './cause';
import type { JobFacts, RouteTarget, Rule } from './types';

/**
 * One action of a rule, with the destinations that it leads to now. Limits, throttles and acknowledgements apply to
 * each route. An action that reaches both archives and other channels, and does not set `everyFailure`, has two routes,
 * so that the archives get every failure.
 */
export interface Route {
  key: string;
  action: RuleAction;
  everyFailure: boolean;
  targets: RouteTarget[];
}

/** The key of the route whose state the API shows for an action. The prefix keeps names like `constructor` harmless. */
export const mainRoute = (action: string) => `action:${action}`;

interface Directory {
  job: Pick<JobFacts, 'owner' | 'updatedBy'>;
  destinations: Destinations;
}

type Audience = Pick<Cause, 'owner' | 'approvers'>;

function responsibleFor({ job, destinations }: Directory, audience: Audience): Person[] {
  const member = (address?: string | null) => (address ? destinations.members.get(address.toLowerCase()) : undefined);
  const person =
    member(audience.owner ?? job.owner) ?? member(job.updatedBy.kind === 'member' ? job.updatedBy.name : null);
  if (person) return [person];
  const admins = [...destinations.members.values()].filter(({ admin }) => admin);
  return admins.length > 0 ? admins : destinations.administrators;
}

function byOwner(directory: Directory, owner: NonNullable<RuleAction['owner']>, audience: Audience): RouteTarget[] {
  const people = new Map<string, Person | undefined>();
  for (const person of responsibleFor(directory, audience)) people.set(person.email, person);
  const targets: RouteTarget[] =
    people.size > 0
      ? []
      : [{ name: 'the owner', unreachable: 'The job has no owner, and the workspace has no admin.' }];
  const named = [audience.owner ?? directory.job.owner ?? [], owner.cc, audience.approvers ?? []].flat();
  for (const address of named.map((text) => text.toLowerCase()))
    if (!people.has(address)) people.set(address, directory.destinations.members.get(address));
  for (const [address, person] of people) {
    if (person) targets.push(...owner.protocols.map((protocol) => person.reach[protocol]));
    else targets.push({ name: address, unreachable: `${address} is not a member of the workspace.` });
  }
  return targets;
}

function targetsOf(directory: Directory, { channel, topic, owner }: RuleAction, audience: Audience): RouteTarget[] {
  const { channels, topics } = directory.destinations;
  if (owner) return byOwner(directory, owner, audience);
  if (channel !== null)
    return [channels.get(channel) ?? { name: channel, unreachable: 'The channel no longer exists.' }];
  const members = topics.get(topic ?? '');
  return members?.length ? members : [{ name: topic ?? '', unreachable: 'The topic has no channels.' }];
}

const isIndex = (target: RouteTarget) => target.address !== undefined && can(target.medium, 'archivesFailures');

export function routesOf(directory: Directory, rule: Rule, audience: Audience = {}): Route[] {
  const routes: Route[] = [];
  for (const action of rule.actions) {
    const key = mainRoute(action.name);
    const targets = targetsOf(directory, action, audience);
    const indexes = targets.filter(isIndex);
    if (action.everyFailure !== null || indexes.length === 0 || indexes.length === targets.length)
      routes.push({ key, action, everyFailure: action.everyFailure ?? indexes.length > 0, targets });
    else
      routes.push(
        { key, action, everyFailure: false, targets: targets.filter((target) => !isIndex(target)) },
        { key: `index:${action.name}`, action, everyFailure: true, targets: indexes },
      );
  }
  return routes;
}

/** Why a channel's `sendOn` leaves out this kind of event, if it does. */
export function filteredBy(target: RouteTarget, outcome: Outcome | null): string | null {
  if (target.address === undefined || target.sendOn === 'ALL' || target.sendOn === outcome) return null;
  return `The channel takes only ${target.sendOn === 'SUCCESS' ? 'successes' : 'failures'}.`;
}

/** Why no message with this outcome can arrive there, if none can. */
export const obstacleAt = (target: RouteTarget, outcome: Outcome | null) =>
  target.unreachable ?? filteredBy(target, outcome);
