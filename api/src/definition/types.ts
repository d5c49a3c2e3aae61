import type { JsonObject } from './json';
import type { KindFields } from './kinds/table';

export type { Json, JsonObject, Scope, TaskFacts } from './json';

/** A job as checked on saving: plain JSON with every default filled in, and durations in milliseconds. */
export interface JobDefinition {
  name: string;
  description?: string;
  /** Left out: the member who created the job. */
  owner?: string | null;
  tags: string[];
  schedule?: string;
  timezone: string;
  missed: 'all' | 'latest' | 'none';
  after: string[];
  overlap: 'allow' | 'queue' | 'skip' | 'replace';
  onFailure: 'continue' | 'stop';
  timeout?: number;
  params: JsonObject;
  /** Holds only when the job is first saved. */
  startPaused?: boolean;
  continuous: boolean;
  /** Such a job has one task, of kind `ping`, whose timeout is the grace. */
  heartbeat?: { grace: number };
  /** In the order written. */
  tasks: TaskDefinition[];
}

export type TaskDefinition = KindFields & {
  name: string;
  needs: string[];
  when: 'success' | 'failure' | 'always';
  if?: string;
  expect?: string;
  allowFailure: boolean;
  block?: 'on-success' | 'on-failure';
  /** For one attempt. A gate's own timeout is here too. */
  timeout?: number;
  queue: string;
  /** From -1000 to 1000. Higher goes first. */
  priority: number;
  retry: { times: number; delay: number; backoff: number; maxDelay: number };
};
