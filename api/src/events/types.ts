import type { Actor, Transaction } from '@belfry/db';
import type { Notice, RunHead, Task } from '../engine/types';

/** A run as one commit left it. */
export interface RunSnapshot
  extends Pick<
    RunHead,
    | 'id'
    | 'trigger'
    | 'state'
    | 'reason'
    | 'reasonCode'
    | 'scheduledFor'
    | 'countsUntil'
    | 'backfillId'
    | 'parentRunId'
    | 'createdAt'
    | 'startedAt'
    | 'endedAt'
  > {
  version: number;
  jobId: string;
  jobVersion: number;
  definitionId: string;
}

export interface TaskSnapshot extends Pick<Task, 'state' | 'reason' | 'startedAt' | 'endedAt'> {
  attemptCount: number;
}

/** How one commit left each of these tasks. */
export interface TaskChange extends TaskSnapshot {
  names: string[];
}

/** Subscribers get every event. Consumers, such as the notifier, get only the notable ones. */
export interface EventData {
  /** Notable if it has notices, or the run was created and has to wait. */
  run: { run: RunSnapshot; tasks: TaskChange[]; notices: Notice[] };
  /** Always notable. `script` names the script whose change this is. */
  job: {
    jobId: string;
    name: string;
    change: 'created' | 'updated' | 'script' | 'paused' | 'resumed' | 'deleted';
    script?: string;
    /** The owner before the change. */
    owner: string | null;
    by: Actor;
  };
  /** A notification record was written or changed. Never notable. `inboxOf` is the member whose inbox it has reached. */
  record: { id: string; inboxOf?: string };
  /** An incident's timeline has a new entry. Never notable. */
  incident: { id: string };
}

export type EventKind = keyof EventData;
export type NewEvent<K extends EventKind = EventKind> = {
  [Kind in K]: { kind: Kind; at: number; data: EventData[Kind] };
}[K];
export type LoggedEvent<K extends EventKind = EventKind> = NewEvent<K> & { workspaceId: string; position: number };

export interface Consumer {
  /** The key of its stored cursors. */
  name: string;
  /** Completes "Belfry has trouble with …". */
  about: string;
  /** If the events cost too much for one transaction, it returns how many it has finished. The others come again. */
  handle(tx: Transaction, workspaceId: string, events: LoggedEvent[]): Promise<number> | Promise<void>;
}

/** How far one transaction got. */
export interface Consumed {
  /** The cursor's new position. */
  position: number;
  /** Whether more events may wait. */
  more: boolean;
}
