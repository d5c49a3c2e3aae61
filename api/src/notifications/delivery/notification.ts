import type { NotificationType, Outcome, RecordKind, RecordStatus } from '@belfry/db';
import { Field, ID, Int, ObjectType } from 'type-graphql';
import { connectionOf } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import { NotificationKindEnum, NotificationStatusEnum, NotificationTypeEnum, OutcomeEnum } from './enums';

/** Resolvers return rows of `records` as they are. */
@ObjectType({ description: 'A record: a message to one destination, or the reason for sending none.' })
export class Notification {
  workspaceId!: string;
  @Field(() => ID) id!: string;
  @Field(() => DateTime) createdAt!: number;
  @Field(() => NotificationKindEnum) kind!: RecordKind;
  @Field(() => NotificationTypeEnum) type!: NotificationType;
  @Field(() => OutcomeEnum, { nullable: true, description: 'Null for CANCEL and MODIFIED.' }) outcome!: Outcome | null;
  @Field(() => NotificationStatusEnum) status!: RecordStatus;
  @Field(() => String, { nullable: true }) reason!: string | null;
  @Field(() => Boolean, { description: 'Whether someone triggered the rule by hand.' }) manual!: boolean;
  @Field(() => String, { description: 'Names are as they were at the time.' }) ruleName!: string;
  @Field(() => String) actionName!: string;
  @Field(() => String) jobName!: string;
  @Field(() => String, { description: 'Where it was to go: a channel, or a member by some protocol.' })
  destination!: string;
  @Field(() => String, { nullable: true, description: 'A channel type, or INBOX.' }) medium!: string | null;
  @Field(() => ID, { nullable: true }) runId!: string | null;
  @Field(() => String, { nullable: true, description: "The task at fault, unless it is a child run's." }) failedTask!:
    | string
    | null;
  incidentId!: string | null;
  @Field(() => String, { nullable: true }) message!: string | null;
  @Field(() => Int) deliveryAttempts!: number;
  @Field(() => DateTime, { nullable: true }) sentAt!: number | null;
}

@ObjectType()
export class NotificationConnection extends connectionOf(() => Notification) {}
