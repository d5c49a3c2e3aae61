import type { Run } from '../../engine/run';
import type { Command, Step } from '../../engine/types';
import type { Audit, Outcome, StartRequest } from '../types';

export interface Answerable {
  workspaceId: string;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

export type Start = Answerable & { kind: 'start'; runId: string; createdAt: number; start: StartRequest };

/** What the commit loop can be asked for. */
export type Request =
  | Start
  | (Answerable & { kind: 'command'; runId: string; command: Command; audit?: Audit })
  | (Answerable & { kind: 'inspect'; runId: string; command?: Command; read(run: Run, wouldDo: Step | null): void });

export interface JobRef {
  workspaceId: string;
  jobId: string;
}

/** One workspace's part of a batch. Even an empty one lets the workspace's ready tasks start. */
export interface Share {
  workspaceId: string;
  requests: Request[];
  /** The jobs whose queued runs are up for admission. */
  jobIds: string[];
}

/** What one round tries to commit. */
export interface Batch {
  shares: Share[];
  /** How many ready tasks it may start. */
  mostClaims: number;
  /** Whether it is one workspace's, and commits apart from the shared rounds. */
  apart: boolean;
}

/** Rejects the shares' requests, and takes them out. */
export function rejectAll(shares: Share[], error: unknown) {
  for (const { requests } of shares) for (const request of requests.splice(0)) request.reject(error);
}

/** Holds each workspace's work until its round. */
export function createPending() {
  const waiting = new Map<string, { requests: Request[]; jobIds: Set<string> }>();

  function of(workspaceId: string) {
    const own = waiting.get(workspaceId) ?? { requests: [], jobIds: new Set() };
    waiting.set(workspaceId, own);
    return own;
  }

  return {
    isEmpty: () => waiting.size === 0,
    workspaceIds: () => [...waiting.keys()],
    /** Gives the workspace a round even if it has no request, so that its ready tasks can start. */
    addWorkspace: (workspaceId: string) => void of(workspaceId),
    addRequest: (request: Request) => void of(request.workspaceId).requests.push(request),
    addJob: ({ workspaceId, jobId }: JobRef) => void of(workspaceId).jobIds.add(jobId),

    /** Their requests go ahead of what their workspaces have asked for since. */
    putBack(shares: Share[]) {
      for (const { workspaceId, requests } of shares.toReversed()) of(workspaceId).requests.unshift(...requests);
      for (const { workspaceId, jobIds } of shares) for (const jobId of jobIds) of(workspaceId).jobIds.add(jobId);
    },

    /** Takes at most this many requests and jobs, evenly from the workspaces that have any, and from the first if they are too many. */
    take(workspaceIds: string[], most: number): Share[] {
      const asking = workspaceIds.filter((id) => of(id).requests.length + of(id).jobIds.size > 0);
      const each = Math.max(1, Math.floor(most / asking.length));
      const leftOut = new Set(asking.slice(most));
      return workspaceIds.flatMap((workspaceId) => {
        if (leftOut.has(workspaceId)) return [];
        const own = of(workspaceId);
        const jobIds = [...own.jobIds].slice(0, each);
        const share = { workspaceId, requests: own.requests.splice(0, each), jobIds };
        for (const jobId of jobIds) own.jobIds.delete(jobId);
        if (own.requests.length + own.jobIds.size === 0) waiting.delete(workspaceId);
        return share;
      });
    },
  };
}
