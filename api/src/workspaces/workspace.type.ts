import { type Queryable, workspaceRole } from '@belfry/db';
import { Field, ID, Int, ObjectType } from 'type-graphql';
import { latestPosition } from '../events/read';
import { enumOf } from '../graphql/enums';
import { type Access, Permit, type Role } from './access/access';

export const RoleEnum = enumOf('Role', workspaceRole.enumValues);

@ObjectType()
export class Quotas {
  @Field(() => Int) jobs!: number;
  @Field(() => Int) unfinishedRuns!: number;
  @Field(() => Int, { description: "On each server's built-in worker." }) runningTasks!: number;
  @Field(() => Int) requestsPerSecond!: number;
  @Field(() => Int) subscriptions!: number;
  @Field(() => Int, { description: 'A megabyte is 1,048,576 bytes.' }) storageMegabytes!: number;
  @Field(() => Int, { description: 'Of the schedules that are not paused, each in its busiest hour.' })
  slotsPerHour!: number;
}

@ObjectType({ description: 'A tenant. Every name is scoped to one.' })
export class Workspace {
  workspaceId!: string;
  @Permit('signedIn') @Field(() => ID) id!: string;
  @Permit('signedIn') @Field(() => String) slug!: string;
  @Permit('signedIn') @Field(() => String) name!: string;
  @Permit('signedIn') @Field(() => RoleEnum, { description: "The caller's role here." }) role!: Role;
  @Permit('watch')
  @Field(() => String, {
    description: 'Marks the moment of this query. A subscription given it as `after` leaves no gap.',
  })
  eventCursor!: string;
  @Field(() => Boolean, {
    description: 'Whether the server itself runs its commands, and lets it reach private addresses.',
  })
  trusted!: boolean;
  @Field(() => Quotas, { nullable: true, description: 'Null for a trusted workspace.' }) quotas!: Quotas | null;
}

export const workspaceAt = ({ workspace, role }: Access, position: number): Workspace => ({
  ...workspace,
  workspaceId: workspace.id,
  role,
  eventCursor: String(position),
});

/** The cursor is read before any of its fields resolves, or a change could fall between a query and its subscription. */
export const workspaceOf = async (db: Queryable, access: Access) =>
  workspaceAt(access, await latestPosition(db, access.workspace.id));
