import { storedShape } from '@belfry/db';
import type { RunMemory, TaskMemory } from '../engine/memory';
import type { RunInput } from '../engine/types';

export const RUN_INPUT = storedShape<RunInput>('run input');
export const RUN_MEMORY = storedShape<RunMemory>('run memory');
export const TASK_MEMORY = storedShape<TaskMemory>('task memory');
