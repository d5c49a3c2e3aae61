import { storedShape } from '@belfry/db';
import type { Children, RunMemory, TaskMemory } from '../engine/memory';
import type { RunInput } from '../engine/types';

export const RUN_INPUT = storedShape<RunInput>('run input');

type RunMemoryV1 = Omit<RunMemory, 'failure'> & {
  round?: number;
  turn?: number;
  unresumed?: string[];
  failure?: keyof typeof FAILURE_V2;
};
const FAILURE_V2 = { told: 'reported', toldOfTimeout: 'reportedTimeout', repaired: 'repaired' } as const;

export const RUN_MEMORY = storedShape<RunMemory>(
  'run memory',
  ({ round, turn, unresumed, failure, ...rest }: RunMemoryV1) => ({
    ...rest,
    repairs: round,
    parentAttempt: turn,
    awaitingResume: unresumed,
    failure: failure && FAILURE_V2[failure],
  }),
);

type ChildrenV1 = Children & { orders: number; obeyed: number; told?: boolean };
type TaskMemoryV1 = TaskMemory & { round?: number; overruledAfter?: number; children?: ChildrenV1 };

const childrenV2 = ({ orders, obeyed, told, ...rest }: ChildrenV1): Children => ({
  ...rest,
  controlsRequested: orders,
  controlsSent: obeyed,
  failureReported: told,
});

export const TASK_MEMORY = storedShape<TaskMemory>(
  'task memory',
  ({ round, overruledAfter, children, ...rest }: TaskMemoryV1) => ({
    ...rest,
    repairsAtStart: round,
    repairsAtOverride: overruledAfter,
    children: children && childrenV2(children),
  }),
);
