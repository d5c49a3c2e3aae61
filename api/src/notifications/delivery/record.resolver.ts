import { Arg, Args, FieldResolver, ID, Mutation, ObjectType, Resolver, Root } from 'type-graphql';
import type { LoggedEvent } from '../../events/types';
import { DateTime } from '../../graphql/scalars';
import { Stream } from '../../graphql/stream';
import { runsById } from '../../runs/queries';
import { Run } from '../../runs/run.type';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { hasIncidents } from '../decide/rule';
import type { DeliveryApp } from './feature';
import { Notification, NotificationConnection } from './notification';
import { findRecords, RecordArgs, recordsById } from './record-queries';
import { resend } from './resend';
import type { RecordRow } from './types';

@ObjectType({ description: 'A record was written or has changed.' })
export class NotificationEvent {
  workspaceId!: string;
}

@Resolver(() => Workspace)
export class RecordResolver {
  constructor(private readonly app: Pick<DeliveryApp, 'clock' | 'delivery' | 'events'>) {}

  @FieldResolver(() => NotificationConnection)
  notifications(@ParentAccess() access: Access, @Args(() => RecordArgs) args: RecordArgs) {
    return findRecords(access, args);
  }

  @FieldResolver(() => Notification, { nullable: true })
  notification(@ParentAccess() access: Access, @Arg('id', () => ID) id: string) {
    return access.loader(recordsById).load(id);
  }

  @Permit('operate')
  @Mutation(() => Notification, { description: 'Sends a FAILED record again.' })
  resendNotification(@InWorkspace() access: Access, @Arg('id', () => ID) id: string) {
    return resend(this.app, access, id);
  }

  @Permit('read')
  @Stream(() => NotificationEvent, {
    description:
      'Every record as it is written, and again after each try at delivering it, from `after` (default: now).',
  })
  notificationRecorded(
    @InWorkspace() access: Access,
    @Arg('after', () => String, { nullable: true }) after?: string | null,
  ) {
    return this.app.events.follow(access.workspace.id, 'record', after);
  }
}

@Resolver(() => NotificationEvent)
export class NotificationEventResolver {
  @FieldResolver(() => String)
  cursor(@Root() event: LoggedEvent) {
    return String(event.position);
  }

  @FieldResolver(() => Notification, { description: 'As it is now, which may be later than this event.' })
  notification(@ParentAccess() access: Access, @Root() event: LoggedEvent<'record'>) {
    return access.loader(recordsById).load(event.data.id);
  }
}

@Resolver(() => Notification)
export class NotificationResolver {
  @FieldResolver(() => Run, { nullable: true })
  run(@ParentAccess() access: Access, @Root() { runId }: Notification) {
    return runId && access.loader(runsById).load(runId);
  }

  /** An alert without an incident stores its own id in that column, as the key for its resolve. The API hides it. */
  @FieldResolver(() => ID, { nullable: true })
  incidentId(@Root() { incidentId, manual, type }: Notification) {
    return hasIncidents(type) && !manual ? incidentId : null;
  }

  @FieldResolver(() => DateTime, {
    nullable: true,
    description: 'For a PENDING record, the latest that its next try is due.',
  })
  nextTryAt(@Root() record: RecordRow) {
    return record.dueAt;
  }

  @FieldResolver(() => Boolean, { description: 'Whether it is in an inbox, and its member has yet to read it.' })
  unread(@Root() { medium, status, readAt }: RecordRow) {
    return medium === 'INBOX' && status === 'SENT' && readAt === null;
  }
}
