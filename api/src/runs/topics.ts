import { topic } from '../events/topic';
import type { QueueRef } from './dispatch/ready-tasks';
import type { Requirements } from './dispatch/requirements';
import type { AttemptRef } from './types';

/** For the server that holds the worker. */
export const STOP_ATTEMPT = topic<{ workerId: string; attempt: AttemptRef }>('stop attempt');

/** The sender has left ready tasks with these requirements in the queue, or has made room under its limit. */
export const WORK_WAITS = topic<QueueRef & { requirements: Requirements[] }>('work waits');
