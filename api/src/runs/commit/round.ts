import type postgres from 'postgres';
import { createTally } from '../../definition/expressions/cost';
import type { JobsApp } from '../../jobs/feature';
import type { Secrets } from '../../workspaces/feature';
import type { Claim, Dispatcher } from '../dispatch/dispatcher';
import type { QueueRules } from '../dispatch/queue-rules';
import { type Batch, createBatch } from './batch';
import type { Loaded, RunCache } from './cache';
import type { JobRef, Request } from './requests';
import type { CommitId, Writes } from './statement';
import type { StoredRun } from './stored-run';

export interface Parts {
  app: JobsApp;
  connection: postgres.Sql;
  cache: RunCache;
  dispatcher: Dispatcher;
  queueRules(workspaceId: string): Promise<QueueRules | null>;
}

export interface Work {
  requests: Request[];
  /** Jobs whose waiting runs may now have their turn. */
  turns: JobRef[];
  /** Whether to start ready tasks too. */
  dispatch: boolean;
}

export interface WorkspaceTerms {
  /** Null while the workspace is being deleted: its runs can then be ended, but nothing starts. */
  queueRules: QueueRules | null;
  secrets: Secrets;
}

export type Answer = { request: Request } & ({ stored: StoredRun; changed: boolean } | { error: unknown });

/** One try at committing a batch. It is filled in as it goes, so that whatever stops it, it can be undone. */
export interface Round {
  id: CommitId;
  workspaces: Map<string, WorkspaceTerms>;
  /** Workspaces that could not be read, each with its error. */
  absent: Map<string, unknown>;
  loaded: Loaded;
  batch: Batch;
  /** Every slot that is set aside; and of those, by run and task, the ones whose task did start. */
  claims: Claim[];
  started: Map<string, Claim>;
  /** The runs whose turn was decided in this round. */
  decided: Set<string>;
  answers: Answer[];
  writes: Writes;
  tally: ReturnType<typeof createTally>;
  /** Left for the next round: their workspace has had its share of this one or is unready, or a turn's job was stale. */
  postponed: Pick<Work, 'requests' | 'turns'>;
  /** Whether the write may have reached the database. */
  sent: boolean;
}

/** The mask for its secrets is still being built, which no other workspace should wait for. */
export const isUnready = ({ workspaces, absent }: Round, workspaceId: string) =>
  !workspaces.has(workspaceId) && !absent.has(workspaceId);

export function newRound({ app, dispatcher }: Parts, id: CommitId): Round {
  const loaded: Loaded = new Map();
  const batch = createBatch(loaded, app.clock, dispatcher.ready);
  return {
    id,
    workspaces: new Map(),
    absent: new Map(),
    loaded,
    batch,
    claims: [],
    started: new Map(),
    decided: new Set(),
    answers: [],
    writes: { jobs: [], keys: [], runs: [], tasks: [], pruned: [], attempts: [], audit: [], events: [] },
    tally: createTally(),
    postponed: { requests: [], turns: [] },
    sent: false,
  };
}
