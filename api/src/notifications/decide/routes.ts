import type { Outcome, RuleAction } from '@belfry/db';
import { can } from '../channels/catalogue';
import type { Destinations, Person } from '../delivery/types';
import type { Cause, JobFacts, Place, Rule } from './types';

/**
 * An action with its destinations. An action that leaves `everyFailure` to its default, and reaches INDEX channels as
 * well as others, is two routes, so that the index keeps receiving while the others are quiet.
 */
export interface Route {
  key: string;
  action: RuleAction;
  everyFailure: boolean;
  places: Place[];
}

/** The key of the route that gives an action its status. The prefix keeps names like `constructor` harmless. */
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

function byOwner(directory: Directory, owner: NonNullable<RuleAction['owner']>, audience: Audience): Place[] {
  const people = new Map<string, Person | undefined>();
  for (const person of responsibleFor(directory, audience)) people.set(person.email, person);
  const places: Place[] =
    people.size > 0
      ? []
      : [{ name: 'the owner', unreachable: 'The job has no owner, and the workspace has no admin.' }];
  const named = [audience.owner ?? directory.job.owner ?? [], owner.cc, audience.approvers ?? []].flat();
  for (const address of named.map((text) => text.toLowerCase()))
    if (!people.has(address)) people.set(address, directory.destinations.members.get(address));
  for (const [address, person] of people) {
    if (person) places.push(...owner.protocols.map((protocol) => person.reach[protocol]));
    else places.push({ name: address, unreachable: `${address} is not a member of the workspace.` });
  }
  return places;
}

function placesOf(directory: Directory, { channel, topic, owner }: RuleAction, audience: Audience): Place[] {
  const { channels, topics } = directory.destinations;
  if (owner) return byOwner(directory, owner, audience);
  if (channel !== null)
    return [channels.get(channel) ?? { name: channel, unreachable: 'The channel no longer exists.' }];
  const members = topics.get(topic ?? '');
  return members?.length ? members : [{ name: topic ?? '', unreachable: 'The topic has no channels.' }];
}

const isIndex = (place: Place) => place.address !== undefined && can(place.medium, 'archivesFailures');

export function routesOf(directory: Directory, rule: Rule, audience: Audience = {}): Route[] {
  const routes: Route[] = [];
  for (const action of rule.actions) {
    const key = mainRoute(action.name);
    const places = placesOf(directory, action, audience);
    const indexes = places.filter(isIndex);
    if (action.everyFailure !== null || indexes.length === 0 || indexes.length === places.length)
      routes.push({ key, action, everyFailure: action.everyFailure ?? indexes.length > 0, places });
    else
      routes.push(
        { key, action, everyFailure: false, places: places.filter((place) => !isIndex(place)) },
        { key: `index:${action.name}`, action, everyFailure: true, places: indexes },
      );
  }
  return routes;
}

/** Why a channel's strategy leaves out this kind of event, if it does. */
export function filteredBy(place: Place, outcome: Outcome | null): string | null {
  if (place.address === undefined || place.sendOn === 'ALL' || place.sendOn === outcome) return null;
  return `The channel takes only ${place.sendOn === 'SUCCESS' ? 'successes' : 'failures'}.`;
}

/** Why no message with this outcome can arrive there, if none can. */
export const obstacleAt = (place: Place, outcome: Outcome | null) => place.unreachable ?? filteredBy(place, outcome);
