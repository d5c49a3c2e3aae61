import { auditEntries } from '@belfry/db';
import { and, desc, eq, lt, notLike } from 'drizzle-orm';
import { Arg, Args, Field, FieldResolver, ID, ObjectType, Resolver } from 'type-graphql';
import { connectionOf, type Page, PageArgs, paged } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import { type Access, ParentAccess } from '../access/access';
import { Workspace } from '../workspace.type';
import { GUARDED_TARGETS } from './targets';

@ObjectType()
class AuditEntry {
  @Field(() => ID) id!: string;
  @Field(() => DateTime) at!: number;
  @Field(() => String, { description: "A member's address or a token's name, as it was at the time." }) actor!: string;
  @Field(() => String, { description: '`member`, `token` or `system`.' }) actorKind!: string;
  @Field(() => String, { description: "The mutation's name." }) action!: string;
  @Field(() => String, { description: 'As `kind:name`, such as `job:nightly-load`.' }) target!: string;
  @Field(() => String, { nullable: true, description: "Such as a run's task, or the role given." }) part!:
    | string
    | null;
  @Field(() => String, { nullable: true }) reason!: string | null;
}

@ObjectType()
class AuditEntryConnection extends connectionOf(() => AuditEntry) {}

@Resolver(() => Workspace)
export class AuditResolver {
  @FieldResolver(() => AuditEntryConnection, {
    description: 'Entries about secrets and tokens are left out for a role that cannot list them.',
  })
  auditLog(
    @ParentAccess() access: Access,
    @Args(() => PageArgs) page: PageArgs,
    @Arg('target', () => String, { nullable: true }) target?: string | null,
  ): Promise<Page<AuditEntry>> {
    return paged<AuditEntry>(
      page,
      ({ id }) => id,
      async (after, limit) => {
        const wanted = and(
          eq(auditEntries.workspaceId, access.workspace.id),
          after ? lt(auditEntries.id, after) : undefined,
          target ? eq(auditEntries.target, target) : undefined,
          ...GUARDED_TARGETS.map(({ prefix, permission }) =>
            access.may(permission) ? undefined : notLike(auditEntries.target, `${prefix}%`),
          ),
        );
        const rows = await access.read((tx) =>
          tx.select().from(auditEntries).where(wanted).orderBy(desc(auditEntries.id)).limit(limit),
        );
        return rows.map((row) => ({ ...row, actor: row.actor.name, actorKind: row.actor.kind }));
      },
    );
  }
}
