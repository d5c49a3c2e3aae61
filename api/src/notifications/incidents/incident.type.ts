import type { NotificationType } from '@belfry/db';
import { Field, ID, Int, ObjectType } from 'type-graphql';
import { enumOf } from '../../graphql/enums';
import { connectionOf } from '../../graphql/paging';
import { DateTime } from '../../graphql/scalars';
import type { AckState, Execution } from '../decide/alert-state';
import { NotificationTypeEnum } from '../delivery/enums';

const AckStateEnum = enumOf('AckState', ['AWAITS_SUCCESSFUL_EXECUTION', 'ACKABLE', 'ACKED']);
const EntryKindEnum = enumOf('IncidentEntryKind', ['OPENED', 'FAILED_AGAIN', 'RECOVERED', 'ACKNOWLEDGED', 'CLOSED']);

/** Resolvers return rows of `incidents` as they are. */
@ObjectType({
  description:
    'Trouble that a rule has found with a job, from its start to its end. Backfills and holds get separate ones.',
})
export class Incident {
  workspaceId!: string;
  jobId!: string;
  ruleId!: string;
  subject!: string;
  @Field(() => ID) id!: string;
  @Field(() => NotificationTypeEnum) type!: NotificationType;
  @Field(() => String) ruleName!: string;
  @Field(() => String, { description: 'The latest failure, in a sentence.' }) summary!: string;
  @Field(() => ID, { nullable: true, description: 'The run of the latest failure.' }) runId!: string | null;
  @Field(() => String, { nullable: true, description: 'The task at fault.' }) task!: string | null;
  @Field(() => Int) failureCount!: number;
  @Field(() => Boolean, { description: 'It stays open until its job has not failed for 30 minutes.' })
  flapping!: boolean;
  @Field(() => DateTime) openedAt!: number;
  @Field(() => DateTime, { nullable: true }) closedAt!: number | null;
}

@ObjectType()
export class IncidentConnection extends connectionOf(() => Incident) {}

@ObjectType()
export class IncidentEntry {
  @Field(() => ID) id!: string;
  @Field(() => DateTime) at!: number;
  @Field(() => EntryKindEnum) kind!: string;
  @Field(() => String) text!: string;
  @Field(() => ID, { nullable: true }) runId!: string | null;
  @Field(() => String, { nullable: true }) by!: string | null;
}

@ObjectType()
class ActionExecution implements Execution {
  @Field(() => DateTime) at!: number;
  @Field(() => Boolean) successful!: boolean;
  @Field(() => String, { nullable: true }) reason!: string | null;
}

@ObjectType()
class ActionThrottle {
  @Field(() => DateTime) at!: number;
  @Field(() => String) reason!: string;
}

@ObjectType({ description: 'Where one action stands for one job.' })
export class ActionStatus {
  @Field(() => String) action!: string;
  @Field(() => AckStateEnum) ackState!: AckState;
  @Field(() => Boolean, { description: 'If so, it is acknowledged only by name.' }) everyFailure!: boolean;
  @Field(() => String, { nullable: true }) acknowledgedBy!: string | null;
  @Field(() => DateTime, { nullable: true }) acknowledgedUntil!: number | null;
  @Field(() => ActionExecution, { nullable: true }) lastExecution!: ActionExecution | null;
  @Field(() => ActionExecution, { nullable: true }) lastSuccessfulExecution!: ActionExecution | null;
  @Field(() => ActionThrottle, { nullable: true }) lastThrottle!: ActionThrottle | null;
}
