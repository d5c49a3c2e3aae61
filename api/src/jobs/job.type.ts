import { Field, ID, Int, ObjectType } from 'type-graphql';
import { KINDS_IN_WORDS } from '../definition/kinds/table';
import type { TaskDefinition } from '../definition/types';
import { connectionOf } from '../graphql/paging';
import { DateTime, Duration } from '../graphql/scalars';
import { Permit } from '../workspaces/access/access';

/** A row of `jobs` can be returned as it is. */
@ObjectType({ description: 'A named, versioned graph of tasks.' })
export class Job {
  workspaceId!: string;
  definitionId!: string;
  after!: string[];

  @Permit('watch') @Field(() => ID) id!: string;
  @Permit('watch') @Field(() => String) name!: string;
  @Field(() => Int) version!: number;
  @Field(() => String, { nullable: true }) description!: string | null;
  @Field(() => [String]) tags!: string[];
  @Field(() => String, { nullable: true, description: "A member's address." }) owner!: string | null;
  @Field(() => String, { nullable: true }) schedule!: string | null;
  @Field(() => String) timezone!: string;
  @Field(() => Boolean) continuous!: boolean;
  @Field(() => Duration, { nullable: true, description: 'Set for a heartbeat job: how late a ping may be.' })
  grace!: number | null;
  @Permit('watch') @Field(() => Boolean) paused!: boolean;
  @Permit('watch') @Field(() => DateTime, { nullable: true }) nextFireAt!: number | null;
  @Field(() => String, { nullable: true, description: 'Why its schedule was set aside. Saving the job clears it.' })
  scheduleError!: string | null;
  @Field(() => DateTime) createdAt!: number;
  @Field(() => DateTime) updatedAt!: number;
  @Field(() => DateTime, { nullable: true, description: 'Also set for a draft that was tested and never saved.' })
  deletedAt!: number | null;
}

@ObjectType()
export class JobConnection extends connectionOf(() => Job) {}

@ObjectType({ description: "A task as its job's definition has it." })
export class JobTask implements Pick<TaskDefinition, 'name' | 'needs' | 'kind' | 'block' | 'when'> {
  @Field(() => String) name!: string;
  @Field(() => [String]) needs!: string[];
  @Field(() => String, { description: KINDS_IN_WORDS })
  kind!: TaskDefinition['kind'];
  @Field(() => String, { nullable: true, description: 'on-success or on-failure.' }) block?: TaskDefinition['block'];
  @Field(() => String, { description: 'success, failure or always.' }) when!: TaskDefinition['when'];
}

@ObjectType()
export class JobVersion {
  workspaceId!: string;
  definitionId!: string;

  @Field(() => Int) version!: number;
  @Field(() => String) createdBy!: string;
  @Field(() => DateTime) createdAt!: number;
}

@ObjectType()
export class JobVersionConnection extends connectionOf(() => JobVersion) {}
