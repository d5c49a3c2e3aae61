import { Field, ID, Int, ObjectType, registerEnumType } from 'type-graphql';
import { DateTime, Duration } from '../../graphql/scalars';

export const ServedBy = { BUILT_IN: 'BUILT_IN', OUTSIDE: 'OUTSIDE' } as const;
registerEnumType(ServedBy, { name: 'ServedBy' });

const WorkerState = {
  ONLINE: 'ONLINE',
  DRAINING: 'DRAINING',
  SILENT: 'SILENT',
  STOPPED: 'STOPPED',
  LOST: 'LOST',
} as const;
registerEnumType(WorkerState, {
  name: 'WorkerState',
  valuesConfig: {
    SILENT: { description: 'Out of touch, but still within its lease.' },
    LOST: { description: 'It was silent past its lease, and its attempts have failed.' },
  },
});

@ObjectType({ description: 'Where tasks wait for a worker.' })
export class Queue {
  @Field(() => String) name!: string;
  @Field(() => ServedBy) servedBy!: keyof typeof ServedBy;
  @Field(() => Int, { nullable: true, description: 'The most tasks that may run at once.' }) limit!: number | null;
  @Field(() => Int, { description: 'Of its settings. 0 if it has none.' }) version!: number;
  @Field(() => Int) running!: number;
  @Field(() => Int) waiting!: number;
  @Field(() => Int, { description: 'How many outside workers are online for it.' }) workers!: number;
  @Field(() => Boolean, { description: 'Whether tasks wait here that no worker can take.' }) missingWorker!: boolean;
  @Field(() => String, { description: 'What starts a worker for it, with TOKEN in place of a WORKER token.' })
  command!: string;
}

@ObjectType({ description: 'One start of `belfry worker`.' })
export class Worker {
  @Field(() => ID) id!: string;
  @Field(() => String) name!: string;
  @Field(() => WorkerState) state!: keyof typeof WorkerState;
  @Field(() => [String]) queues!: string[];
  @Field(() => [String], { description: 'What it can run, such as process, http and sql.' }) capabilities!: string[];
  @Field(() => Int) slots!: number;
  @Field(() => Int) running!: number;
  @Field(() => Duration) lease!: number;
  @Field(() => DateTime) startedAt!: number;
  @Field(() => DateTime) seenAt!: number;
}
