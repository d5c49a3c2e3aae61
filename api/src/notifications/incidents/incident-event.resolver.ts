import { Arg, FieldResolver, ObjectType, Resolver, Root } from 'type-graphql';
import type { EventsApp } from '../../events/feature';
import type { LoggedEvent } from '../../events/types';
import { Stream } from '../../graphql/stream';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Incident } from './incident.type';
import { incidentsById } from './queries';

@ObjectType()
class IncidentEvent {}

@Resolver(() => IncidentEvent)
export class IncidentEventResolver {
  constructor(private readonly app: Pick<EventsApp, 'events'>) {}

  @Permit('read')
  @Stream(() => IncidentEvent, {
    description: 'Every incident as it opens, fails again, is acknowledged or closes, from `after` (default: now).',
  })
  incidentChanged(
    @InWorkspace() access: Access,
    @Arg('after', () => String, { nullable: true }) after?: string | null,
  ) {
    return this.app.events.follow(access.workspace.id, 'incident', after);
  }

  @FieldResolver(() => String)
  cursor(@Root() event: LoggedEvent) {
    return String(event.position);
  }

  @FieldResolver(() => Incident, { description: 'As it is now, which may be later than this event.' })
  incident(@ParentAccess() access: Access, @Root() event: LoggedEvent<'incident'>) {
    return access.loader(incidentsById).load(event.data.id);
  }
}
