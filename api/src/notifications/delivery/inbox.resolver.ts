import { records } from '@belfry/db';
import { and, count, eq, inArray, isNull, sql } from 'drizzle-orm';
import { Arg, Args, FieldResolver, ID, Int, Mutation, Resolver } from 'type-graphql';
import type { EventsApp } from '../../events/feature';
import { isId } from '../../graphql/input';
import { PageArgs } from '../../graphql/paging';
import { Stream } from '../../graphql/stream';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { NotificationConnection } from './notification';
import { NotificationEvent } from './record.resolver';
import { pageOfRecords } from './record-queries';

const MOST_COUNTED = 1000;

/** The literals let PostgreSQL see that the inbox's partial indexes apply. */
const inInbox = ({ workspace, actor }: Access) =>
  and(
    eq(records.workspaceId, workspace.id),
    actor.kind === 'member' ? eq(records.userId, actor.id) : sql`false`,
    sql`medium = 'INBOX' and status = 'SENT'`,
  );

const unread = (access: Access) => and(inInbox(access), isNull(records.readAt));

@Resolver(() => Workspace)
export class InboxResolver {
  constructor(private readonly app: Pick<EventsApp, 'clock' | 'events'>) {}

  @FieldResolver(() => NotificationConnection, { description: "The caller's own. A token's is empty." })
  inbox(@ParentAccess() access: Access, @Args(() => PageArgs) page: PageArgs) {
    return pageOfRecords(access, page, inInbox(access));
  }

  @FieldResolver(() => Int, { description: `How many in the caller's inbox are unread, up to ${MOST_COUNTED}.` })
  async unreadCount(@ParentAccess() access: Access) {
    const [row] = await access.read((tx) =>
      tx
        .select({ count: count() })
        .from(tx.select({ id: records.id }).from(records).where(unread(access)).limit(MOST_COUNTED).as('unread')),
    );
    return row?.count ?? 0;
  }

  @Permit('read')
  @Stream(() => NotificationEvent, { description: "What reaches the caller's inbox, from `after` (default: now)." })
  inboxReceived(@InWorkspace() access: Access, @Arg('after', () => String, { nullable: true }) after?: string | null) {
    return this.app.events.follow(access.workspace.id, 'record', after, ({ data }) => data.inboxOf === access.actor.id);
  }

  @Permit('read')
  @Mutation(() => Int, {
    description: "Marks these (default: all) in the caller's inbox as read, and returns how many were not.",
  })
  async markInboxRead(
    @InWorkspace() access: Access,
    @Arg('ids', () => [ID], { nullable: true }) ids?: string[] | null,
  ) {
    const marked = await access.change({ action: 'markInboxRead', target: `member:${access.actor.name}` }, (tx) =>
      tx
        .update(records)
        .set({ readAt: this.app.clock.now() })
        .where(and(unread(access), ids ? inArray(records.id, ids.filter(isId)) : undefined)),
    );
    return marked.count;
  }
}
