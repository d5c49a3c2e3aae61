import type { ContactProtocol, NotificationType, RuleAction } from '@belfry/db';
import { Field, ID, InputType, Int, ObjectType } from 'type-graphql';
import { enumOf } from '../../graphql/enums';
import { connectionOf } from '../../graphql/paging';
import { Duration } from '../../graphql/scalars';
import type { ExecutionMode, Rule } from '../decide/types';
import { ContactProtocolEnum, MessageFormatEnum, NotificationTypeEnum } from '../delivery/enums';

export const ScopeEnum = enumOf('NotificationScope', ['ONE_JOB', 'ALL_JOBS']);
export const ExecutionModeEnum = enumOf('ExecutionMode', [
  'EXECUTE',
  'FORCE_EXECUTE',
  'SIMULATE',
  'FORCE_SIMULATE',
  'SKIP',
]);

const optional = (description?: string) => ({ nullable: true, description }) as const;

@InputType()
export class MessageInput {
  @Field(() => MessageFormatEnum, { defaultValue: 'TEXT' }) format!: 'TEXT' | 'JSON';
  @Field(() => String) content!: string;
}

@ObjectType()
class Message {
  @Field(() => MessageFormatEnum) format!: 'TEXT' | 'JSON';
  @Field(() => String) content!: string;
}

@InputType()
class OwnerTargetInput {
  @Field(() => [ContactProtocolEnum]) protocols!: ContactProtocol[];
  @Field(() => [String], optional("Up to 10 members' addresses.")) cc?: string[] | null;
}

@ObjectType()
class OwnerTarget {
  @Field(() => [ContactProtocolEnum]) protocols!: ContactProtocol[];
  @Field(() => [String]) cc!: string[];
}

@InputType('ActionFieldsInput')
@ObjectType()
abstract class ActionFields {
  @Field(() => String) name!: string;
  @Field(() => String, optional()) channel!: string | null;
  @Field(() => String, optional()) topic!: string | null;
  @Field(() => Duration, optional("Default: the rule's.")) throttle!: number | null;
  @Field(() => Boolean, optional('Left out, it is on for INDEX channels and off for the rest.'))
  everyFailure!: boolean | null;
  @Field(() => Duration, optional('How long an incident must go unacknowledged before this action joins in.'))
  escalateAfter!: number | null;
}

@InputType({ description: 'Names exactly one of channel, topic and owner.' })
class ActionInput extends ActionFields {
  @Field(() => OwnerTargetInput, optional()) owner?: OwnerTargetInput | null;
}

@ObjectType()
class Action extends ActionFields implements RuleAction {
  @Field(() => OwnerTarget, optional()) owner!: OwnerTarget | null;
}

@InputType('RuleFieldsInput')
@ObjectType()
abstract class RuleFields {
  @Field(() => String) name!: string;
  @Field(() => NotificationTypeEnum) type!: NotificationType;
  @Field(() => Int, optional('5 to 60. Required if, and only if, maxNotifications is above 1.'))
  minIntervalMinutes!: number | null;
  @Field(() => Duration, optional('How long after its last message a new failure starts a spent count again (4h).'))
  repeatAfter!: number | null;
  @Field(() => Duration, optional("For each action and job. Default: the workspace's.")) throttle!: number | null;
  @Field(() => Int, optional('ABNORMAL: how many failed runs in a row it waits for (1).')) afterFailures!:
    | number
    | null;
  @Field(() => String, optional('UNCOMPLETED: the deadline, as HH:MM local to each job.')) dueBy!: string | null;
  @Field(() => Duration, optional('UNCOMPLETED: how long a run may be going.')) longerThan!: number | null;
  @Field(() => Duration, optional('BUSY: how long something may wait (10m).')) waitingFor!: number | null;
}

@InputType()
export class NotificationRuleInput extends RuleFields {
  @Field(() => ScopeEnum) scope!: 'ONE_JOB' | 'ALL_JOBS';
  @Field(() => String, optional()) job?: string | null;
  @Field(() => Boolean, optional('Without it, a new rule is on and a saved one stays as it is.')) enabled?:
    | boolean
    | null;
  @Field(() => Int, { defaultValue: 1 }) maxNotifications!: number;
  @Field(() => Boolean, { defaultValue: false, description: 'With dueBy: notify as soon as the forecast is past it.' })
  warnEarly!: boolean;
  @Field(() => Boolean, { defaultValue: false }) ignoreTimeouts!: boolean;
  @Field(() => Boolean, { defaultValue: false }) ignoreOwn!: boolean;
  @Field(() => Boolean, { defaultValue: false }) sendResolved!: boolean;
  @Field(() => MessageInput, optional()) message?: MessageInput | null;
  @Field(() => [ActionInput]) actions!: ActionInput[];
}

@InputType()
export class ActionModeInput {
  @Field(() => String) action!: string;
  @Field(() => ExecutionModeEnum) mode!: ExecutionMode;
}

/** Resolvers return rows of `notification_rules` as they are. */
@ObjectType({ description: 'Says which events matter, and who is told of them.' })
export class NotificationRule extends RuleFields implements Rule {
  workspaceId!: string;
  jobId!: string | null;
  @Field(() => ID) id!: string;
  @Field(() => Int, { description: 'Switching the rule on or off leaves it as it is.' }) version!: number;
  @Field(() => Boolean) enabled!: boolean;
  @Field(() => Int) maxNotifications!: number;
  @Field(() => Boolean) warnEarly!: boolean;
  @Field(() => Boolean) ignoreTimeouts!: boolean;
  @Field(() => Boolean) ignoreOwn!: boolean;
  @Field(() => Boolean) sendResolved!: boolean;
  @Field(() => Message, optional()) message!: Message | null;
  @Field(() => [Action]) actions!: Action[];
}

@ObjectType()
export class NotificationRuleConnection extends connectionOf(() => NotificationRule) {}
