export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type JsonObject = { [key: string]: Json };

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

export type TaskDefinition = TaskKind & {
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

/** The kinds that a worker executes. */
export type ExecutedKind =
  | { kind: 'shell'; command: string; env: Record<string, string>; cwd?: string }
  | { kind: 'script'; script: string; env: Record<string, string>; cwd?: string }
  | { kind: 'http'; url: string; method: string; headers: Record<string, string>; body?: Json; status?: number[] }
  | { kind: 'sql'; connection: string; query: string; params: Json[] };

export type TaskKind =
  | ExecutedKind
  | { kind: 'gate'; message?: string; approvers: string[] }
  | { kind: 'job'; job: string; params: JsonObject; forEach?: string | Json[]; parallelism: number }
  | { kind: 'wait'; duration: number }
  | { kind: 'ping' };

export interface TaskFacts {
  ok: boolean;
  failed: boolean;
  skipped: boolean;
  output: Json;
}

/** What expressions see. */
export interface Scope {
  params: JsonObject;
  run: { id: string; trigger: string; scheduledFor: string | null; date: string; previousDate: string };
  /** Only the ancestors that the task's expressions name, so that building it never costs the size of the graph. */
  tasks: Record<string, TaskFacts>;
  output?: Json;
  item?: Json;
  secrets?: Record<string, string>;
}
