import { ArgsType, Field, ID, Int, ObjectType, registerEnumType } from 'type-graphql';
import type { Json } from '../definition/types';
import type { Control, RunState, TaskState } from '../engine/types';
import { DateTime, JsonScalar } from '../graphql/scalars';
import { RunStateEnum, TaskStateEnum } from '../runs/run.type';

export const ControlTypeEnum = {
  PAUSE_RUN: 'pause',
  RESUME_RUN: 'resume',
  CANCEL_RUN: 'cancel',
  RETRY_FAILED: 'retryFailed',
  RERUN: 'rerun',
  RESUME_FROM_FORCED_SUCCESS: 'resumeFromForcedSuccess',
  FORCE_SUCCESS: 'forceSuccess',
  RETRY_TASK: 'retryTask',
  SKIP_TASK: 'skipTask',
  APPROVE_TASK: 'approveTask',
  REJECT_TASK: 'rejectTask',
} as const satisfies Record<string, Control['type']>;
registerEnumType(ControlTypeEnum, { name: 'ControlType', description: 'Each is named after its mutation.' });

const HoldEnum = { GATE: 'gate', SUCCESS: 'success', FORCED_SUCCESS: 'forced', FAILURE: 'failure' };
registerEnumType(HoldEnum, { name: 'HoldCause' });

const EXPECTED_STATE = 'It is a CONFLICT if the task is in another state by now.';
const USE_LATEST = 'Moves the run to the latest version of its job and scripts, matching tasks by name.';
const OUTPUT = 'What later tasks read. Default: the output of the failed attempt.';
const RESUME = 'In a finished run, also start what the task held up.';

@ArgsType()
export class RunArgs {
  @Field(() => ID) run!: string;
  @Field(() => String, { nullable: true, description: 'Why, for the audit log.' }) reason?: string | null;
}

@ArgsType()
export class RetryFailedArgs extends RunArgs {
  @Field(() => Boolean, { defaultValue: false, description: USE_LATEST }) useLatestVersion!: boolean;
}

@ArgsType()
export class RerunArgs extends RetryFailedArgs {
  @Field(() => String, { nullable: true, description: 'Only this task and what comes after it.' })
  fromTask?: string | null;
}

@ArgsType()
export class TaskArgs extends RunArgs {
  @Field(() => String) task!: string;
  @Field(() => TaskStateEnum, { nullable: true, description: EXPECTED_STATE }) expectedState?: TaskState | null;
}

@ArgsType()
export class ForceArgs extends TaskArgs {
  @Field(() => JsonScalar, { nullable: true, description: OUTPUT }) output?: Json;
  @Field(() => Boolean, { defaultValue: false, description: RESUME }) resume!: boolean;
}

/** The arguments of every control, in one. */
@ArgsType()
export class ControlArgs extends RunArgs {
  @Field(() => ControlTypeEnum) control!: Control['type'];
  @Field(() => String, { nullable: true, description: 'The task to act on, or to rerun from.' }) task?: string | null;
  @Field(() => TaskStateEnum, { nullable: true, description: EXPECTED_STATE }) expectedState?: TaskState | null;
  @Field(() => JsonScalar, { nullable: true, description: OUTPUT }) output?: Json;
  @Field(() => Boolean, { defaultValue: false, description: RESUME }) resume?: boolean;
  @Field(() => Boolean, { defaultValue: false, description: USE_LATEST }) useLatestVersion?: boolean;
}

@ObjectType()
class TaskChange {
  @Field(() => String) name!: string;
  @Field(() => TaskStateEnum, { nullable: true, description: 'Null for a task that the latest version adds.' })
  from!: TaskState | null;
  @Field(() => TaskStateEnum, { description: 'PENDING: it is decided again once its needs have ended.' })
  to!: TaskState;
  @Field(() => Boolean, { description: 'It starts at once, or as soon as a worker is free.' }) starts!: boolean;
}

@ObjectType({ description: 'What a control would do if it were used now.' })
export class ControlPreview {
  @Field(() => RunStateEnum) runState!: RunState;
  @Field(() => [TaskChange], { description: "In the definition's order." }) tasks!: TaskChange[];
}

@ObjectType({ description: 'A control that someone used on a run.' })
export class Intervention {
  @Field(() => DateTime) at!: number;
  @Field(() => String, { description: "A member's address or a token's name." }) actor!: string;
  @Field(() => String, { description: "The mutation's name." }) action!: string;
  @Field(() => String, { nullable: true }) task!: string | null;
  @Field(() => ID, { nullable: true, description: 'Set if it was used on a run below `task`, and not on this run.' })
  childRunId!: string | null;
  @Field(() => String, { nullable: true, description: 'The task of that child run.' }) childTask!: string | null;
  @Field(() => String, { nullable: true }) reason!: string | null;
}

@ObjectType({ description: 'Why a BLOCKED task waits for a person.' })
export class Hold {
  @Field(() => HoldEnum) after!: string;
  @Field(() => String, { description: "A gate's message, or what happened to the task." }) message!: string;
  @Field(() => [String], { description: 'If there are any, only they may decide.' }) approvers!: string[];
  @Field(() => DateTime, { nullable: true, description: 'When a gate rejects by itself.' }) expiresAt!: number | null;
}

@ObjectType()
export class ChildCounts {
  @Field(() => Int, { description: 'Including those that have not been started yet.' }) total!: number;
  @Field(() => Int) going!: number;
  @Field(() => Int) held!: number;
  @Field(() => Int) succeeded!: number;
  @Field(() => Int) failed!: number;
}
