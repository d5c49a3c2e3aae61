import { storedShape } from '@belfry/db';
import type { JobDefinition } from '../definition/types';

export const DEFINITION = storedShape<JobDefinition>('definition');
