import { attemptState, type ReasonCode, runState, runTrigger, taskState } from '@belfry/db';
import { Field, ID, Int, ObjectType } from 'type-graphql';
import { KINDS_IN_WORDS } from '../definition/kinds/table';
import type { TaskDefinition } from '../definition/types';
import type { AttemptState, RunState, RunTrigger, TaskState } from '../engine/types';
import type { RunSnapshot, TaskSnapshot } from '../events/types';
import { enumOf } from '../graphql/enums';
import { connectionOf } from '../graphql/paging';
import { DateTime } from '../graphql/scalars';
import { Permit } from '../workspaces/access/access';

export const RunStateEnum = enumOf('RunState', runState.enumValues);
export const RunTriggerEnum = enumOf('RunTrigger', runTrigger.enumValues);
export const TaskStateEnum = enumOf('TaskState', taskState.enumValues);
const AttemptStateEnum = enumOf('AttemptState', attemptState.enumValues);

@ObjectType({ description: 'One execution of one version of a job.' })
export class Run implements RunSnapshot {
  workspaceId!: string;
  jobId!: string;
  definitionId!: string;
  parentRunId!: string | null;
  reasonCode!: ReasonCode | null;
  countsUntil!: number | null;

  @Permit('watch') @Field(() => ID) id!: string;
  @Field(() => Int, { description: '0 for a test of a draft.' }) jobVersion!: number;
  @Permit('watch')
  @Field(() => Int, { description: 'Of two copies of a run, the one with the higher version is the newer.' })
  version!: number;
  @Permit('watch') @Field(() => RunStateEnum) state!: RunState;
  @Field(() => String, { nullable: true, description: 'For people: the cause of a wait, a failure or a skip.' })
  reason!: string | null;
  @Permit('watch') @Field(() => RunTriggerEnum) trigger!: RunTrigger;
  @Field(() => ID, { nullable: true }) backfillId!: string | null;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) scheduledFor!: number | null;
  @Permit('watch') @Field(() => DateTime) createdAt!: number;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) startedAt!: number | null;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) endedAt!: number | null;
}

@ObjectType()
export class RunConnection extends connectionOf(() => Run) {}

@ObjectType({ description: 'One task within one run.' })
export class TaskRun implements TaskSnapshot {
  workspaceId!: string;
  runId!: string;
  definitionId!: string;
  definition!: TaskDefinition;
  reason!: string | null;

  @Permit('watch') @Field(() => ID) id!: string;
  @Permit('watch') @Field(() => String) name!: string;
  @Permit('watch') @Field(() => TaskStateEnum) state!: TaskState;
  @Permit('watch') @Field(() => [String]) needs!: string[];
  @Field(() => String, { description: KINDS_IN_WORDS }) kind!: string;
  @Field(() => String, { description: 'success, failure or always.' }) when!: string;
  @Field(() => String, { nullable: true, description: 'on-success or on-failure.' }) block!: string | null;
  @Field(() => Boolean) allowFailure!: boolean;
  @Field(() => Int, { description: 'Its attempts so far. A rerun does not reset the count.' })
  attemptCount!: number;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) startedAt!: number | null;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) endedAt!: number | null;
}

@ObjectType({ description: 'One try of a task.' })
export class Attempt {
  @Field(() => Int) number!: number;
  @Field(() => AttemptStateEnum) state!: AttemptState;
  @Field(() => String, { nullable: true }) reason!: string | null;
  @Field(() => ID, { nullable: true }) workerId!: string | null;
  @Field(() => DateTime) startedAt!: number;
  @Field(() => DateTime, { nullable: true }) endedAt!: number | null;
}

@ObjectType()
export class TaskStateCount {
  @Permit('watch') @Field(() => TaskStateEnum) state!: TaskState;
  @Permit('watch') @Field(() => Int) count!: number;
}
