import type { Actor } from '@belfry/db';
import type { ExecutedKind } from '../definition/kinds/table';
import type { JsonObject, Scope, TaskDefinition } from '../definition/types';
import type { Command, Latest, RunInput, RunTrigger } from '../engine/types';
import type { RunSnapshot } from '../events/types';
import type { WorkspaceFacts } from '../workspaces/access/access';
import type { AuditNote } from '../workspaces/changes/targets';

export interface StartRequest {
  workspaceId: string;
  jobId: string;
  trigger: RunTrigger;
  /** A second request with the same job and key gets the first one's run. Prefix it with its kind, as in `slot:…`. */
  key?: string;
  /** These override the job's defaults. An unknown name is refused. */
  params?: JsonObject;
  scheduledFor?: number | null;
  /** The date that a caller gives a run, as YYYY-MM-DD. */
  date?: string | null;
  /** Default: those of `date` or `scheduledFor`, else of today. */
  dates?: Pick<RunInput, 'date' | 'previousDate'>;
  /** For a run that takes its period from a parent or upstream run. */
  countsUntil?: number | null;
  backfillId?: string;
  parent?: { runId: string } & NonNullable<RunInput['parent']>;
  startedBy?: Actor;
  /** Runs this, rather than the job's latest version. */
  draft?: Latest;
  /** Applied in the same commit in place of admission, such as `wait` or `drop`. */
  first?: Command | Command[];
  /** The audit entry to write. Its target is the new run. */
  audit?: Omit<Audit, 'target'>;
}

export type Audit = AuditNote & { actor: Actor };

export interface Outcome {
  /** As the commit left it. */
  run: RunSnapshot & { workspaceId: string };
  /** False for a command that changed nothing, and for a start whose key was already used. */
  changed: boolean;
}

export interface AttemptRef {
  workspaceId: string;
  runId: string;
  task: string;
  attempt: number;
}

export interface Assignment extends AttemptRef {
  definition: TaskDefinition & ExecutedKind;
  /** Without `secrets`. */
  scope: Scope;
  scripts: Record<string, number>;
  /** Whether a failure of this attempt would be retried. */
  retriesLeft: boolean;
}

/** A worker that this server can hand tasks to. It keeps count of its own slots. */
export interface AttachedWorker {
  id: string;
  /** Null for the built-in worker. */
  serves: { workspaceId: string; queues: string[] } | null;
  capabilities: ReadonlySet<string>;
  /** Sets a slot aside, if there is one. `execute` uses it up, or `unreserve` gives it back. */
  reserve(workspace: WorkspaceFacts, process: boolean): boolean;
  unreserve(workspaceId: string, process: boolean): void;
  /** Called once the attempt is durable. Free its slot first, then send `report`, so that one commit can fill it again. */
  execute(assignment: Assignment): void;
  stop(attempt: AttemptRef): void;
}
